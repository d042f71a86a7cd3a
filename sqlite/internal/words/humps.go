package words

import (
	"iter"
	"strings"
	"unicode"
)

// humps yields the parts of each camelCase word in text, such as "HTTP", "Retry" and "Policy".
func humps(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsUpper(r) && !unicode.IsLower(r) }) {
			start := 0
			for end := range humpEnds(word) {
				if !yield(word[start:end]) {
					return
				}
				start = end
			}
			if start > 0 && !yield(word[start:]) {
				return
			}
		}
	}
}

// humpEnds yields the offset of each capital that follows a small letter, or that ends a run of capitals and starts a word.
func humpEnds(word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		capitals, last := 0, 0
		for i, r := range word {
			upper := unicode.IsUpper(r)
			plural := word[i:] == "s" // as in "URLs"
			if upper && i > 0 && capitals == 0 && !yield(i) || !upper && capitals > 1 && !plural && !yield(last) {
				return
			}
			capitals++
			if !upper {
				capitals = 0
			}
			last = i
		}
	}
}
