// Package words turns text into the terms that a keyword search compares.
//
// A term is the stem of a word, an identifier with its punctuation, or one or
// two characters of a script that needs no spaces. It has no space in it.
package words

import (
	"slices"
	"strings"
	"unicode/utf8"

	porter "github.com/blevesearch/go-porterstemmer"
)

// Version changes whenever [Splitter.Terms] does, since its results are stored.
const Version = 2

const (
	maxTermBytes  = 256
	maxStemBytes  = 64 // as in FTS5's stemmer
	maxStems      = 50_000
	maxQueryTerms = 1024
	// syllableWeight is low, as a character of a longer run is seldom the word that was meant.
	syllableWeight = 0.25
	// humpWeight is low, so that a query for "iPhone" is hardly one for "phone".
	humpWeight = 0.25
	// stopWeight lets a stop word order the records that have nothing else.
	stopWeight = 0.1
	// pairMark keeps a pair of words apart from a whole identifier, so that the exact name comes first.
	pairMark = "~"
)

// A Splitter splits one text at a time. The zero value is ready to use.
type Splitter struct {
	stems  map[string]string
	pieces []piece
	text   string
	emit   func(term string, weight float64, parts int)
}

// Terms returns the terms of a record's text, repeats included, with a space between each two.
func (s *Splitter) Terms(text string) string {
	var terms strings.Builder
	terms.Grow(len(text))
	s.split(text, func(term string, _ float64, _ int) {
		if terms.Len() > 0 {
			terms.WriteByte(' ')
		}
		terms.WriteString(term)
	})
	return terms.String()
}

// A Term is one thing that a query asks for.
type Term struct {
	Text   string
	Weight float64
	// Within lists the query's identifiers that this term is a part of.
	Within []string
}

// Query returns the first 1,024 different terms of a query, in order.
func Query(text string) []Term {
	var (
		terms []Term
		met   []int // the position in terms of each term so far
	)
	positions := map[string]int{}
	new(Splitter).split(text, func(term string, weight float64, parts int) {
		if weight == 0 || len(terms) == maxQueryTerms {
			return
		}
		for _, i := range met[len(met)-parts:] {
			part := &terms[i]
			neighbour := strings.HasPrefix(term, pairMark) && strings.HasPrefix(part.Text, pairMark)
			if !neighbour && part.Text != term && !slices.Contains(part.Within, term) {
				part.Within = append(part.Within, term)
			}
		}
		i, known := positions[term]
		if !known {
			i = len(terms)
			positions[term] = i
			terms = append(terms, Term{Text: term})
		}
		if stopTerms[term] {
			weight *= stopWeight
		}
		terms[i].Weight = max(terms[i].Weight, weight)
		met = append(met, i)
	})
	return terms
}

// split calls emit for each term, with its weight in a query, and with how many
// of the terms just before it are its parts.
func (s *Splitter) split(text string, emit func(term string, weight float64, parts int)) {
	s.text = fold(strings.ToValidUTF8(text, " "))
	s.emit = emit
	s.pieces = appendPieces(s.pieces[:0], s.text)
	for rest := s.pieces; len(rest) > 0; {
		n := 1
		switch rest[0].kind {
		case word, joiner:
			n = leading(rest, word, joiner)
			s.compound(rest[:n])
		case syllable, letter:
			n = leading(rest, syllable, letter)
			s.characters(rest[:n])
		}
		rest = rest[n:]
	}
	for part := range humps(text) {
		if part = fold(part); part != "" && len(part) <= maxStemBytes && !strings.Contains(part, " ") {
			emit(s.stem(part), humpWeight, 0)
		}
	}
}

// leading counts the pieces at the start that are of kind a or b.
func leading(pieces []piece, a, b kind) (n int) {
	for n < len(pieces) && (pieces[n].kind == a || pieces[n].kind == b) {
		n++
	}
	return n
}

// characters emits each character and each pair of neighbours. That finds a
// word wherever it starts, with no dictionary.
func (s *Splitter) characters(run []piece) {
	for i, p := range run {
		var weight float64
		if len(run) == 1 {
			weight = 1
		} else if p.kind == syllable {
			weight = syllableWeight
		}
		s.emit(s.term(p.from, p.to), weight, 0)
		if i > 0 {
			s.emit(s.term(run[i-1].from, p.to), 1, 0)
		}
	}
}

// compound emits the words of a run of words and joiners, each pair of
// neighbours, and the whole. The pairs find "billing-api" in "billing-api-v2".
func (s *Splitter) compound(run []piece) {
	var (
		words, terms int
		beforeLast   int // the terms before those of last
		first, last  piece
	)
	emit := func(term string, parts int) {
		s.emit(term, 1, parts)
		terms++
	}
	for i, p := range run {
		if p.kind != word {
			continue
		}
		before := terms
		emit(s.stem(s.term(p.from, p.to)), 0)
		if s.isVersion(p) {
			p.from++
			emit(s.term(p.from, p.to), 0)
		}
		if signed := s.withSigns(p, i == 1); signed != p {
			p = signed
			emit(s.term(p.from, p.to), terms-before)
		}
		words++
		if words == 1 {
			first = p
		} else {
			emit(pairMark+s.term(last.from, p.to), terms-beforeLast)
		}
		last, beforeLast = p, before
	}
	if words > 1 {
		emit(s.term(first.from, last.to), terms)
	}
}

// isVersion reports whether p is the "v2" of "v2.4", which is the same as "2.4".
func (s *Splitter) isVersion(p piece) bool {
	number, ok := strings.CutPrefix(s.text[p.from:p.to], "v")
	rest := s.text[p.to:]
	return ok && number != "" && strings.Trim(number, digits) == "" &&
		len(rest) > 1 && rest[0] == '.' && strings.IndexByte(digits, rest[1]) >= 0
}

const digits = "0123456789"

// withSigns widens a word to the signs that belong to it, as in "c++", "c#" and
// ".net". second says that only one piece of its run comes before it.
func (s *Splitter) withSigns(p piece, second bool) piece {
	if second && s.text[p.from-1] == '.' {
		p.from--
	}
	rest := s.text[p.to:]
	if strings.HasPrefix(rest, "++") {
		p.to += 2
	} else if strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "+") {
		if next, _ := utf8.DecodeRuneInString(rest[1:]); kindOf(next, false) != word {
			p.to++
		}
	}
	return p
}

// term returns a part of the text, cut short if it is very long.
func (s *Splitter) term(from, to int) string {
	if to-from > maxTermBytes {
		for to = from + maxTermBytes; !utf8.RuneStart(s.text[to]); {
			to--
		}
	}
	return s.text[from:to]
}

func (s *Splitter) stem(w string) string {
	if end := w[len(w)-1]; len(w) < 3 || len(w) > maxStemBytes || end < 'a' || end > 'z' {
		return w
	}
	stem, known := s.stems[w]
	if !known {
		if s.stems == nil || len(s.stems) == maxStems {
			s.stems = map[string]string{}
		}
		stem = string(porter.StemWithoutLowerCasing([]rune(w)))
		s.stems[strings.Clone(w)] = stem
	}
	return stem
}
