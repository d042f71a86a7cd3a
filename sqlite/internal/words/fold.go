package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// fold gives one spelling to texts that differ only in case, composition,
// width, invisible characters, the accents and strokes of Latin letters, or the
// vowel points of Arabic and Hebrew.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	// Symbols go first, since NFKD would turn the sign in "Redis™" into letters.
	text = strings.Map(func(r rune) rune {
		if r == zeroWidthSpace || unicode.Is(unicode.So, r) {
			return ' '
		}
		return r
	}, text)
	var base rune
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
		case r == tatweel:
			return -1
		case r == hyphen:
			r = '-'
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		case unicode.IsMark(r):
			// In other scripts a mark is always written, and makes another word.
			if base < utf8.RuneSelf || unicode.In(base, unicode.Latin, unicode.Arabic, unicode.Hebrew) {
				return -1
			}
			return r
		}
		base = r
		return r
	}, unstroked.Replace(cases.Fold().String(norm.NFKD.String(text)))))
}

const (
	zeroWidthSpace = '\u200b'
	hyphen         = '\u2010'
	tatweel        = '\u0640' // which only stretches an Arabic word
)

// unstroked has the Latin letters that NFKD leaves whole.
var unstroked = strings.NewReplacer("ł", "l", "ø", "o", "đ", "d", "ð", "d", "ħ", "h", "ŧ", "t", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th")
