package words_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/memgate/memgate/sqlite/internal/words"
)

// golden pins version 2, whose terms are in users' files. A change here needs a new words.Version.
var golden = map[string]string{
	"Refunds are APPROVED at the Café.": "refund ar approv at the cafe",
	"Straße İstanbul Ｗｉｄｅ ﬁle Redis™":   "strass istanbul wide file redi",
	"Vie\u0323\u0302t Việt co\u00adop":  "viet viet coop",
	"the user's, a,b 1,000":             "the user s a b 1 000 ~1,000 1,000",
	"billing-api user_id":               "bill api ~billing-api billing-api user id ~user_id user_id",
	"HTTPRetryPolicy getURLs":           "httpretrypolici geturl http retri polici get url",
	"Łodzi Tromsø":                      "lodzi tromso",
	"المَكْتَبَة סֵפֶר":                 "المكتبة ספר",
	"(v2.4.1).":                         "v2 2 4 ~2.4 1 ~4.1 2.4.1",
	"C++, C# and .NET":                  "c c++ c c# and net .net",
	"C/C++ a+b":                         "c c c++ ~c/c++ c/c++ a b ~a+b a+b",
	"用Redis做缓存。":                        "用 redi 做 缓 做缓 存 缓存",
	"ｻｰﾊﾞｰ":                             "サ ー サー バ ーバ ー バー",
	"Redis를 쓴다":                         "redi 를 쓴 다 쓴다",
	"คืนนี้":                            "คื น คืน นี้ นนี้",
	"दिन दान":                           "दिन दान",
	"ΟΔΌΣ οδός Йод":                     "οδόσ οδόσ йод",
	"?! \x00 \xff ++ 🙂":                 "",
	strings.Repeat("я", 200):            strings.Repeat("я", 128),
}

func TestTermsOfVersion2(t *testing.T) {
	var s words.Splitter
	for text, want := range golden {
		if got := s.Terms(text); got != want {
			t.Errorf("%q has the terms %q, want %q", text, got, want)
		}
	}
}

// The stemmer slices by hand, and is most likely to go wrong where a word is all suffix.
func TestEveryShortWordHasAStem(t *testing.T) {
	parts := strings.Fields("a b e i l s y at bl iz ed eed ing ies sses ion ational ement ness ful ative alize ll é")
	var s words.Splitter
	for _, a := range append(parts, "") {
		for _, b := range append(parts, "") {
			for _, c := range parts {
				if s.Terms(a+b+c) == "" {
					t.Errorf("%q has no term", a+b+c)
				}
			}
		}
	}
}

func FuzzATextHasTheTermsThatItAsksFor(f *testing.F) {
	for text := range golden {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored := new(words.Splitter).Terms(text)
		terms := strings.Split(stored, " ")
		if !utf8.ValidString(stored) || stored != "" && slices.Contains(terms, "") {
			t.Errorf("malformed terms %q", stored)
		}
		for _, term := range words.Query(text) {
			if !slices.Contains(terms, term.Text) {
				t.Errorf("%q is not among %q", term.Text, stored)
			}
		}
	})
}
