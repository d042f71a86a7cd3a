package sqlite

import (
	"math"
	"strings"

	"github.com/memgate/memgate/sqlite/internal/words"
)

// BM25's usual parameters.
const (
	saturation   = 1.2  // k1
	lengthEffect = 0.75 // b
)

// keywords lists the texts that hold each term. Texts are numbered apart from
// slots, so that removing a row need not touch the lists.
type keywords struct {
	lists map[string]*[]posting
	slots []int  // by the text's number; -1 once its row has gone
	texts []text // by slot
}

type posting struct{ text, count uint32 }

// text is zero for a row with no terms.
type text struct{ number, length int }

// grow makes room for the slots that have been added.
func (k *keywords) grow(slots int) {
	k.texts = append(k.texts, make([]text, slots-len(k.texts))...)
}

func (k *keywords) add(slot int, terms string) {
	if terms == "" {
		return
	}
	t := text{number: len(k.slots)}
	number := uint32(t.number) //nolint:gosec // memory runs out long before this overflows
	for term := range strings.SplitSeq(terms, " ") {
		t.length++
		list := k.lists[term]
		if list == nil {
			k.lists[strings.Clone(term)] = &[]posting{{number, 1}}
			continue
		}
		last := &(*list)[len(*list)-1]
		if last.text == number {
			last.count++
		} else {
			*list = append(*list, posting{number, 1})
		}
	}
	k.slots = append(k.slots, slot)
	k.texts[slot] = t
}

// remove moves the last slot into the one that it frees.
func (k *keywords) remove(slot int) {
	if moved := k.texts[len(k.texts)-1]; moved.length > 0 {
		k.slots[moved.number] = slot
	}
	if gone := k.texts[slot]; gone.length > 0 {
		k.slots[gone.number] = -1
	}
	k.texts = swapRemove(k.texts, slot)
}

// each calls f with every slot that holds term, and how often it does.
func (k *keywords) each(term string, f func(slot int, count float64)) {
	if list := k.lists[term]; list != nil {
		for _, p := range *list {
			if slot := k.slots[p.text]; slot >= 0 {
				f(slot, float64(p.count))
			}
		}
	}
}

// scores returns each slot's BM25 score, scaled to lie between 0 and 1. Only
// the slots in corpus count towards the statistics.
func (k *keywords) scores(terms []words.Term, corpus []bool) []float64 {
	var texts, length int
	for slot, t := range k.texts {
		if corpus[slot] && t.length > 0 {
			texts++
			length += t.length
		}
	}
	texts = max(texts, 1)
	meanLength := float64(max(length, 1)) / float64(texts)

	scores := make([]float64, len(k.texts))
	scored := make([]int, len(k.texts)) // the last term that each slot was scored for, from 1
	var full float64                    // the score of a text of mean length that has each term once
	for i, term := range terms {
		weight := term.Weight * k.rarity(term.Text, corpus, texts)
		full += weight
		// A text with a whole identifier gets the most that its parts can give, so
		// no text that has only the parts comes before it.
		for _, whole := range term.Within {
			k.each(whole, func(slot int, _ float64) {
				if scored[slot] != i+1 {
					scored[slot] = i + 1
					scores[slot] += weight * (saturation + 1)
				}
			})
		}
		k.each(term.Text, func(slot int, count float64) {
			if scored[slot] != i+1 {
				damping := saturation * (1 - lengthEffect + lengthEffect*float64(k.texts[slot].length)/meanLength)
				scores[slot] += weight * (saturation + 1) * count / (count + damping)
			}
		})
	}
	for slot, score := range scores {
		if score > 0 {
			scores[slot] = score / (score + full/2)
		}
	}
	return scores
}

// rarity is the inverse document frequency, in the form that stays positive for
// a term that most texts have. A term that none has counts as if one had it, or
// it would swamp the others in a small store.
func (k *keywords) rarity(term string, corpus []bool, texts int) float64 {
	var holders float64
	k.each(term, func(slot int, _ float64) {
		if corpus[slot] {
			holders++
		}
	})
	return math.Log((float64(texts) + 1) / (max(holders, 1) + 0.5))
}
