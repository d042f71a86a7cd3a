package memgate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

const defaultLimit = 10

// A search is a reading with something to be near.
type search struct {
	reading
	vector []float32
	text   string
	k      int
}

// Search implements [TrustAwareStore].
func (h handle) Search(ctx context.Context, q Query) ([]Hit, error) {
	var hits []Hit
	s, err := h.newSearch(ctx, q)
	switch {
	case err != nil:
	case q.Weighted:
		hits, err = s.weighted(ctx)
	default:
		hits, err = s.nearest(ctx)
	}
	h.remember(hits...)
	return hits, h.wrap("search", err)
}

func (h handle) newSearch(ctx context.Context, q Query) (s search, err error) {
	sel := Selection{MinTrust: q.MinTrust, Where: q.Where, Vectors: q.Vectors}
	if err := cmp.Or(h.checkSelection(ctx, sel), checkText("the query's text", q.Text, maxTextBytes)); err != nil {
		return s, err
	}
	if s.k = cmp.Or(q.Limit, defaultLimit); s.k < 0 || s.k > maxLimit {
		return s, invalid("Limit is %d, and must be from 1 to %d", q.Limit, maxLimit)
	}
	switch {
	case len(q.Vector) > 0:
		s.vector = q.Vector
	case q.Text == "":
		return s, invalid("the query has neither text nor a vector")
	case h.opts.Embedder != nil:
		if s.vector, err = h.opts.Embedder.EmbedQuery(ctx, q.Text); err != nil {
			return s, backend.Typed(ctx, fmt.Errorf("embedder: %w", err))
		}
	case h.keywords():
		s.text = q.Text
	default:
		return s, errNoVector
	}
	if s.text == "" {
		if err := checkVector(s.vector, int(h.dimension.Load())); err != nil {
			return s, fmt.Errorf("the query: %w", err)
		}
	}
	// The tiers are read last, so that a slow embedder does not age them.
	s.reading, err = h.newReading(ctx, sel)
	return s, err
}

var errNoVector = invalid("there is no vector, and no Options.Embedder to make one")

// keywords reports whether the backend can do without vectors.
func (c *core) keywords() bool {
	return c.rows.Info.Keywords && c.codec.Layout.Text == c.rows.Info.Layout.Text
}

// nearest fetches more and more rows until k of them are eligible.
func (s search) nearest(ctx context.Context) ([]Hit, error) {
	if hits, enough, err := s.unfiltered(ctx); enough || err != nil {
		return hits, err
	}
	q := s.query(false)
	for q.Limit = s.k; ; q.Limit = min(q.Limit, maxFetch) {
		hits, page, err := s.fetch(ctx, q)
		switch {
		case err != nil:
			return nil, err
		case len(hits) == s.k || page.Done:
			return hits, nil
		case q.Limit == maxFetch:
			return hits, fmt.Errorf("%w: only %d of the nearest %d rows are eligible", ErrIncomplete, len(hits), maxFetch)
		case len(page.Rows) < q.Limit:
			// Probably the end. Leave the room that a backend needs to be sure.
			q.Limit = 4*q.Limit + 2*backend.Slack
		default:
			q.Limit *= 4
		}
		q.Filter = s.query(true).Filter
	}
}

// fetch makes one search, and returns up to k eligible hits from it.
func (s search) fetch(ctx context.Context, q driver.Query) ([]Hit, driver.Page, error) {
	q.Vector, q.Text = s.vector, s.text
	page, err := s.rows.Search(ctx, q)
	if err != nil {
		return nil, page, err
	}
	rows, err := s.withoutRemnants(ctx, page.Rows)
	if err == nil {
		err = s.confirm(ctx, rows)
	}
	if err != nil {
		return nil, page, err
	}
	hits := make([]Hit, 0, min(s.k, len(rows)))
	seen := make(map[string]bool, cap(hits))
	for _, row := range rows {
		if len(hits) == s.k {
			break
		}
		if e, ok := s.admit(row); ok && !seen[row.ID] {
			seen[row.ID] = true
			hit := s.hit(e)
			hit.Score = score(page.Metric, row.Measure)
			hits = append(hits, hit)
		}
	}
	return hits, page, nil
}

// withoutRemnants reads again the rows that have no fields. A row deleted
// during a search can come back like that, and would pass for legacy.
func (s search) withoutRemnants(ctx context.Context, rows []driver.Row) ([]driver.Row, error) {
	var bare []string
	for _, row := range rows {
		if len(row.Fields) == 0 {
			bare = append(bare, row.ID)
		}
	}
	if len(bare) == 0 {
		return rows, nil
	}
	again, err := s.load(ctx, bare)
	// One that has fields now is being rewritten, and its distance is another's.
	return slices.DeleteFunc(slices.Clone(rows), func(row driver.Row) bool {
		e, exists := again[row.ID]
		return len(row.Fields) == 0 && (!exists || len(e.Row.Fields) > 0)
	}), err
}

func score(metric driver.Metric, measure float64) float64 {
	switch metric {
	case driver.OneMinus:
		return 1 - measure
	case driver.Negated:
		return -measure
	case driver.Distance:
		return 1 / (1 + max(measure, 0))
	case driver.SquaredDistance:
		return 1 / (1 + math.Sqrt(max(measure, 0)))
	default:
		return measure
	}
}
