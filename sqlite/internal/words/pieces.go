package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	uax29 "github.com/clipperhouse/uax29/v2/words"
)

type kind int

const (
	gap      kind = iota
	word          // letters and digits, in a script that puts spaces round its words
	joiner        // punctuation that can be part of an identifier
	syllable      // a character that can be a word by itself: Han or Hangul
	letter        // a character, with its marks, of another script that needs no spaces
)

// A piece is text[from:to], all of one kind.
type piece struct {
	kind     kind
	from, to int
}

// appendPieces cuts text at Unicode's word breaks (UAX #29), and then wherever
// the kind changes, since those leave "user_id" and "Redis를" whole.
func appendPieces(pieces []piece, text string) []piece {
	for segments := uax29.FromString(text); segments.Next(); {
		segment := segments.Value()
		start := segments.Start()
		for i, r := range segment {
			from := start + i
			to := from + utf8.RuneLen(r)
			k := kindOf(r, i > 0 && to < segments.End())
			if i > 0 {
				last := &pieces[len(pieces)-1]
				sameRun := k == last.kind && k < syllable
				if sameRun || r >= utf8.RuneSelf && unicode.IsMark(r) {
					last.to = to
					continue
				}
			}
			pieces = append(pieces, piece{k, from, to})
		}
	}
	return pieces
}

// kindOf classifies r. inside says that there is no word break on either side
// of it, as with the comma of "1,000".
func kindOf(r rune, inside bool) kind {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return word
	case r == ' ', r == '\'', r == '’':
		return gap
	case strings.ContainsRune(`-_./\:@+#&=`, r), inside && unicode.IsPunct(r):
		return joiner
	case !unicode.In(r, unicode.L, unicode.N, unicode.Co):
		return gap
	case unicode.In(r, unicode.Han, unicode.Hangul):
		return syllable
	case r == 'ー', unicode.In(r, unspaced...):
		return letter
	}
	return word
}

var unspaced = []*unicode.RangeTable{
	unicode.Hiragana, unicode.Katakana, unicode.Bopomofo, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	unicode.Tai_Le, unicode.New_Tai_Lue, unicode.Tai_Tham, unicode.Tai_Viet, unicode.Javanese, unicode.Balinese, unicode.Yi,
}
