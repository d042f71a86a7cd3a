// Package rerank orders a pool of records by their words, and by how unlike each other they are.
// It does no I/O, and knows of nothing outside the pool.
package rerank

import (
	"math"
	"slices"

	"github.com/memgate/memgate/internal/backend"
)

// An Item is one of a pool, which is in the order of a search by vector.
type Item struct {
	Text      string
	Vector    []float32
	Relevance float64
}

// rankOffset is the constant of reciprocal rank fusion. The usual 60 would bury the one
// record that has an exact identifier under those that are middling in both orders.
const rankOffset = 2

// Fuse gives each item a relevance of at most 1, from its rank in the pool and its rank by words.
func Fuse(items []Item, query string) {
	share := func(rank int) float64 { return (rankOffset + 1) / float64(rankOffset+rank) / 2 }
	scores := wordScores(items, query)
	sorted := slices.Sorted(slices.Values(scores))
	for i, score := range scores {
		items[i].Relevance = share(i + 1)
		if score > 0 {
			below, _ := slices.BinarySearch(sorted, score) // so equal scores share the worst of their ranks
			items[i].Relevance += wordsLead * share(len(items)-below)
		}
		items[i].Relevance /= wordsLead
	}
}

// wordsLead puts the first by words before the first by vector, if neither has anything else.
const wordsLead = 1.25

// Choose returns the places of up to k items, by maximal marginal relevance. With a diversity
// of 0 that is by relevance alone. take says whether the item that is next may be had.
func Choose(items []Item, k int, diversity float64, take func(i int) bool) (chosen []int) {
	scale := 1.0 // a dot product has no bound
	for _, item := range items {
		scale = max(scale, math.Abs(item.Relevance))
	}
	alike := likeness(items)
	used, nearest := make([]bool, len(items)), make([]float64, len(items))
	value := func(i int) float64 { return (1-diversity)*items[i].Relevance/scale - diversity*nearest[i] }
	for left := len(items); left > 0 && len(chosen) < k; left-- {
		best := slices.Index(used, false)
		for i := best + 1; i < len(items); i++ {
			if !used[i] && (value(i) > value(best) || value(i) == value(best) && items[i].Relevance > items[best].Relevance) {
				best = i
			}
		}
		used[best] = true
		if !take(best) {
			continue
		}
		chosen = append(chosen, best)
		for i := 0; diversity > 0 && i < len(items); i++ {
			if !used[i] {
				nearest[i] = max(nearest[i], alike(i, best))
			}
		}
	}
	return chosen
}

// likeness returns the cosine of two items' vectors or, if they have none, of their sets of terms.
func likeness(items []Item) func(a, b int) float64 {
	sets := make([]map[string]bool, len(items))
	termsOf := func(i int) map[string]bool {
		if sets[i] == nil {
			sets[i] = termSet(items[i].Text)
		}
		return sets[i]
	}
	return func(a, b int) float64 {
		if x, y := items[a].Vector, items[b].Vector; len(x) > 0 && len(x) == len(y) {
			return 1 - backend.Cosine(x, y)
		}
		x, y, shared := termsOf(a), termsOf(b), 0.0
		for term := range x {
			if y[term] {
				shared++
			}
		}
		return shared / math.Sqrt(float64(max(len(x)*len(y), 1)))
	}
}
