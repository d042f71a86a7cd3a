package search

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/search/rerank"
	"github.com/memgate/memgate/internal/table"
)

// poolSize is how many of the nearest eligible records a hybrid or a diverse search chooses from.
const poolSize = 100

// fromPool ranks a pool of eligible records again. Nothing else bears on the order, so no hidden record can.
func (s search) fromPool(ctx context.Context, q Query) ([]table.Hit, error) {
	pool, shortfall := s.pool(ctx, q)
	if len(pool) == 0 {
		return nil, shortfall
	}
	items := make([]rerank.Item, len(pool))
	for i, h := range pool {
		items[i] = rerank.Item{Text: h.Text, Vector: h.Row.Vector, Relevance: h.Score}
	}
	if q.Hybrid {
		rerank.Fuse(items, q.Text)
	}
	for i := 0; q.Weighted && i < len(items); i++ {
		items[i].Relevance = max(items[i].Relevance, 0) * pool[i].Trust.Weight()
	}
	quota := policy.Quota{PerAuthor: s.perAuthor}
	var hits []table.Hit
	for _, i := range rerank.Choose(items, s.k, q.Diversity, func(i int) bool { return quota.Take(pool[i].StampedAuthor()) }) {
		if !s.Vectors {
			pool[i].Row.Vector = nil
		}
		hits = append(hits, pool[i])
	}
	return hits, shortfall
}

// pool returns the candidates, nearest first. With [table.ErrIncomplete] it returns those that it found.
func (s search) pool(ctx context.Context, q Query) (pool []table.Hit, shortfall error) {
	s.Vectors = s.Vectors || q.Diversity > 0
	wide := s
	wide.k, wide.perAuthor = min(max(poolSize, 2*s.k), maxLimit), 0
	sources := []func(context.Context) ([]table.Hit, error){wide.nearest}
	if q.Hybrid && s.Keywords() {
		sources = append(sources, func(ctx context.Context) ([]table.Hit, error) { return wide.withWords(ctx, q.Text) })
	}
	// One author, or the lower levels, may fill that pool.
	s.k = min(2*s.k, wide.k)
	if q.Weighted {
		sources = append(sources, s.weighted)
	} else if s.perAuthor > 0 {
		sources = append(sources, s.nearest)
	}
	seen := map[string]bool{}
	for _, source := range sources {
		hits, err := source(ctx)
		if errors.Is(err, table.ErrIncomplete) {
			shortfall = err
		} else if err != nil {
			return nil, err
		}
		for _, h := range hits {
			if !seen[h.Row.ID] {
				seen[h.Row.ID] = true
				pool = append(pool, h)
			}
		}
		if len(pool) < wide.k && shortfall == nil { // it has every eligible record
			break
		}
	}
	slices.SortFunc(pool, nearerFirst)
	return pool, shortfall
}

// withWords returns the hits of a search by keyword, with the scores of their vectors.
func (s search) withWords(ctx context.Context, text string) ([]table.Hit, error) {
	found, err := s.Rows.Describe(ctx)
	similarity, known := similarities[found.Distance]
	if err != nil || !known {
		return nil, err
	}
	byWords := s.forWords(text)
	byWords.Vectors, byWords.minScore = true, 0
	hits, err := byWords.nearest(ctx)
	hits = slices.DeleteFunc(hits, func(h table.Hit) bool { return len(h.Row.Vector) != len(s.vector) })
	for i, h := range hits {
		hits[i].Score = similarity(s.vector, h.Row.Vector)
	}
	return slices.DeleteFunc(hits, func(h table.Hit) bool { return s.isTooFar(h.Score) }), err
}
