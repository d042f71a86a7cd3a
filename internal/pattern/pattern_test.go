package pattern

import (
	"regexp"
	"strings"
	"testing"
)

func TestClassesKnowUnicode(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{`^\w+ \w+$`, "café noir", true},
		{`\bмир\b`, "Привет мир", true},
		{`\bcaf\b`, "café", false},
		{`caf\B`, "café", true},
		{`^\d$`, "٣", true},
		{`a\sb`, "a\u00a0b", true},
		{`\W`, "é", false},
		{`[\Wx]`, "é", false},
		{`^[^\W\d]+$`, "été", true},
		{`[]\w]`, "é", true},
		{`\\w`, `\w`, true},
	} {
		p, err := Compile(c.pattern)
		if err != nil || p.Matches(c.text) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzOnASCIIItIsPackageRegexp(f *testing.F) {
	for _, pattern := range []string{``, `a|b*c`, `(?i)^A.C$`, `(?m)^b$`, `(?s)a.b`, `\bb\b`, `[[:alpha:]\d]+\]`, `[^]\s]{2,3}`, `\Q\w[\E\w`, `(a*)*$`, `[\D]c`, `(`} {
		for _, text := range []string{"", "abc", "a\nb", "a b]", `\w[x`} {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		want, invalid := regexp.Compile(pattern)
		p, err := Compile(pattern)
		switch {
		case invalid != nil && err == nil:
			t.Fatalf("it took what regexp does not: %v", invalid)
		case err != nil, strings.ContainsFunc(text, func(r rune) bool { return r > 127 || r == '\v' }):
		case p.Matches(text) != want.MatchString(text):
			t.Fatalf("got %v", p.Matches(text))
		}
	})
}
