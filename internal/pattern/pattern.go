// Package pattern matches regular expressions as Chroma does. Its \d, \s, \w and \b know all of
// Unicode, and those of package regexp only ASCII.
package pattern

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode"
)

// A Pattern is safe for concurrent use.
type Pattern struct {
	Text    string
	program *syntax.Prog
}

// Compile reads a regular expression.
func Compile(text string) (*Pattern, error) {
	if _, err := syntax.Parse(text, syntax.Perl); err != nil { // so that the error has the user's own text
		return nil, err
	}
	parsed, err := syntax.Parse(widen(text), syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	return &Pattern{text, program}, err
}

// Steps returns the most work that a match takes for each character.
func (p *Pattern) Steps() int { return len(p.program.Inst) }

// classes has what goes between brackets in place of each escape.
var classes = map[byte]string{'d': `\p{Nd}`, 's': `\t-\r\x{85}\p{Z}`, 'w': `\pL\pM\p{Nd}\p{Nl}\p{Pc}`}

func isWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc)
}

// widen replaces the escapes for classes in a valid expression.
func widen(text string) string {
	var out strings.Builder
	opened := -1 // where the first item of the open brackets is
	for i := 0; i < len(text); i++ {
		token := text[i : i+1]
		switch rest := text[i:]; {
		case rest[0] == '\\':
			token = rest[:2]
		case opened < 0 && rest[0] == '[':
			opened = i + 1
			if rest[1] == '^' {
				opened++
			}
		case opened >= 0 && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			token = rest[:strings.Index(rest, ":]")+2]
		case rest[0] == ']' && i > opened:
			opened = -1
		}
		i += len(token) - 1
		if token == `\Q` { // all is literal up to \E
			literal, _, _ := strings.Cut(text[i+1:], `\E`)
			token, i = token+literal, i+len(literal)
		}
		out.WriteString(widened(token, opened >= 0))
	}
	return out.String()
}

func widened(token string, inBrackets bool) string {
	if len(token) != 2 || token[0] != '\\' {
		return token
	}
	class, negated := classes[token[1]], classes[token[1]+'a'-'A']
	switch {
	case class != "" && inBrackets:
		return class
	case class != "":
		return "[" + class + "]"
	case negated == "":
		return token
	case !inBrackets:
		return "[^" + negated + "]"
	}
	complement, _ := syntax.Parse("[^"+negated+"]", syntax.Perl) // the classes are valid
	var ranges strings.Builder
	for i := 0; i < len(complement.Rune); i += 2 {
		fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, complement.Rune[i], complement.Rune[i+1])
	}
	return ranges.String()
}
