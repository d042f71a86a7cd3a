package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/table"
)

// nearest returns the k nearest eligible records. The top k of the parts of a filter hold its own.
func (s search) nearest(ctx context.Context) ([]table.Hit, error) {
	parts := native.Parts(native.Scope(s.View), s.Where)
	var best []table.Hit
	var shortfall error
	for _, s.part = range parts {
		hits, err := s.nearestInPart(ctx)
		if len(parts) == 1 {
			return hits, err
		}
		if errors.Is(err, table.ErrIncomplete) {
			shortfall = err
		} else if err != nil {
			return nil, err
		}
		best = s.top(append(best, hits...))
	}
	return best, shortfall
}

func nearerFirst(a, b table.Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
}

// top returns the best k of hits that the quota allows, each once.
func (s search) top(hits []table.Hit) []table.Hit {
	slices.SortFunc(hits, nearerFirst)
	seen, quota := map[string]bool{}, policy.Quota{PerAuthor: s.perAuthor}
	hits = slices.DeleteFunc(hits, func(h table.Hit) bool {
		again := seen[h.Row.ID]
		seen[h.Row.ID] = true
		return again || !quota.Take(h.StampedAuthor())
	})
	return slices.Delete(hits, min(len(hits), s.k), len(hits))
}

func (s search) nearestInPart(ctx context.Context) ([]table.Hit, error) {
	s.named = s.NamedRows(s.part)
	if s.named == nil || s.byKeyword() {
		return s.fetchNearest(ctx)
	}
	found, err := s.Rows.Describe(ctx)
	if err != nil || !found.Exists {
		return nil, err
	}
	similarity, known := similarities[found.Distance]
	if !known {
		return s.fetchNearest(ctx)
	}
	hits, err := s.measureNamed(ctx, similarity)
	if err == nil && len(hits) == 0 {
		err = table.CheckVector(s.vector, found.Dimension)
	}
	return hits, err
}

// measureNamed reads the named rows, and ranks them here.
func (s search) measureNamed(ctx context.Context, similarity func(a, b []float32) float64) (best []table.Hit, _ error) {
	gate := s.Gate
	gate.Vectors = true
	for page, err := range gate.PagesAmong(ctx, s.named) {
		if err != nil {
			return nil, err
		}
		for _, hit := range gate.Hits(page) {
			if len(hit.Row.Vector) != len(s.vector) {
				continue
			}
			hit.Score = similarity(s.vector, hit.Row.Vector)
			if !s.Vectors {
				hit.Row.Vector = nil
			}
			if !s.isTooFar(hit.Score) {
				best = append(best, hit)
			}
		}
		best = s.top(best)
	}
	return best, nil
}

// similarities has the score of two vectors under each distance that a driver can describe.
var similarities = map[string]func(a, b []float32) float64{
	"cosine":    func(a, b []float32) float64 { return 1 - backend.Cosine(a, b) },
	"dot":       backend.Dot,
	"euclidean": func(a, b []float32) float64 { return 1 / (1 + math.Sqrt(backend.SquaredEuclidean(a, b))) },
	"manhattan": func(a, b []float32) float64 { return 1 / (1 + backend.Manhattan(a, b)) },
	"hamming":   func(a, b []float32) float64 { return 1 / (1 + backend.Hamming(a, b)) },
}
