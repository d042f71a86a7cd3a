package words

import "strings"

// stopTerms are those of the English words that frame a question. In a small store
// they can be as rare as the word that it asks about.
var stopTerms = func() map[string]bool {
	const words = `a an the this that of in on at to for from with by about and or
		is are was were be am do does did have has had i me my we our you your he she his her it its they their
		who what which when where why how`
	var s Splitter
	terms := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		terms[s.stem(word)] = true
	}
	return terms
}()
