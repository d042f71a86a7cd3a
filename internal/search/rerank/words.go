package rerank

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
)

// BM25's usual parameters.
const saturation, lengthEffect = 1.2, 0.75

// wordScores returns each item's BM25 score, with the statistics of these items alone.
func wordScores(items []Item, query string) []float64 {
	asked := termSet(query)
	counts, lengths := make([]map[string]float64, len(items)), make([]float64, len(items))
	holders, total := map[string]float64{}, 0.0
	for i, item := range items {
		counts[i] = map[string]float64{}
		eachTerm(item.Text, func(term string) {
			lengths[i]++
			if asked[term] {
				counts[i][term]++
			}
		})
		total += lengths[i]
		for term := range counts[i] {
			holders[term]++
		}
	}
	n := float64(len(items))
	scores := make([]float64, len(items))
	for i := range items {
		for _, term := range slices.Sorted(maps.Keys(counts[i])) { // so that a sum rounds alike each time
			count, damping := counts[i][term], saturation*(1-lengthEffect+lengthEffect*lengths[i]*n/total)
			scores[i] += math.Log((n+1)/(holders[term]+0.5)) * count / (count + damping)
		}
	}
	return scores
}

func termSet(text string) map[string]bool {
	set := map[string]bool{}
	eachTerm(text, func(term string) { set[term] = true })
	return set
}

const (
	joiners = "-_./:@#+"
	// stemLetters is how much of a word stands for all its forms, in any language.
	stemLetters = 5
)

// unspaced are the scripts whose words no space divides.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func isUnspaced(r rune) bool { return r > unicode.MaxLatin1 && unicode.In(r, unspaced...) }
func isJoiner(r rune) bool   { return strings.ContainsRune(joiners, r) }

// eachTerm emits each word and its stem, each identifier whole, and each character and pair of an unspaced script.
func eachTerm(text string, emit func(string)) {
	text = strings.ToLower(text)
	ends := func(r rune) bool {
		return isUnspaced(r) || !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) && !isJoiner(r)
	}
	for run := range strings.FieldsFuncSeq(text, ends) {
		if whole := strings.TrimFunc(run, isJoiner); strings.ContainsAny(whole, joiners) {
			emit(whole)
		}
		for word := range strings.FieldsFuncSeq(run, isJoiner) {
			emit(word)
			if stem := []rune(strings.TrimSuffix(word, "s")); len(stem) > 2 && !strings.ContainsFunc(word, unicode.IsNumber) {
				emit(string(stem[:min(len(stem), stemLetters)]) + "*")
			}
		}
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isUnspaced(r) }) {
		var previous string
		for _, r := range run {
			emit(string(r))
			if previous != "" {
				emit(previous + string(r))
			}
			previous = string(r)
		}
	}
}
