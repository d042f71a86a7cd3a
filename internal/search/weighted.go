package search

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// weighted returns the top k by score times weight. Whatever beats a record on
// score at its own threshold beats it on weighted score too, so the top k of
// every threshold together hold the true top k.
func (s search) weighted(ctx context.Context) ([]table.Hit, error) {
	weigh := func(h table.Hit) float64 { return max(h.Score, 0) * h.Trust.Weight() }
	var best []table.Hit
	var shortfall error
	for more := true; more; {
		hits, err := s.nearest(ctx)
		if errors.Is(err, table.ErrIncomplete) {
			shortfall = err
		} else if err != nil {
			return nil, err
		}
		lowest := trust.System
		for _, h := range hits {
			lowest = lowest.Min(h.Trust)
			if !slices.ContainsFunc(best, func(b table.Hit) bool { return b.ID == h.ID }) {
				best = append(best, h)
			}
		}
		slices.SortStableFunc(best, func(a, b table.Hit) int {
			return cmp.Or(cmp.Compare(weigh(b), weigh(a)), cmp.Compare(b.Score, a.Score))
		})
		quota := policy.Quota{PerAuthor: s.perAuthor}
		best = slices.DeleteFunc(best, func(h table.Hit) bool { return !quota.Take(h.StampedAuthor()) })
		best = best[:min(len(best), s.k)]

		// No record yet unseen scores above the last hit, or weighs more than 1. Under
		// a quota one may, having been passed over for a nearer one by its author.
		if err == nil && s.perAuthor == 0 && (len(hits) < s.k || weigh(best[s.k-1]) > max(hits[s.k-1].Score, 0)) {
			break
		}
		// Thresholds up to the lowest hit's would return the same hits.
		if err != nil {
			lowest = s.MinTrust
		}
		s.MinTrust, more = heavierThan(lowest)
	}
	return best, shortfall
}

// heavierThan returns the lowest level that weighs more than l.
func heavierThan(l trust.Level) (trust.Level, bool) {
	for _, next := range slices.Backward(trust.Levels()) {
		if next.Weight() > l.Weight() {
			return next, true
		}
	}
	return "", false
}
