package weaviatedb

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// A space is a distance, as Weaviate reports it.
type space struct {
	name     string // as a Description has it
	metric   driver.Metric
	distance func(a, b []float32) float64
}

var spaces = map[string]space{
	"cosine":     {"cosine", driver.OneMinus, backend.Cosine},
	"dot":        {"dot", driver.Negated, func(a, b []float32) float64 { return -backend.Dot(a, b) }},
	"l2-squared": {"euclidean", driver.SquaredDistance, backend.SquaredEuclidean},
	"manhattan":  {"manhattan", driver.Distance, backend.Manhattan},
	"hamming":    {"hamming", driver.Distance, backend.Hamming},
}

// Search returns the objects nearest to q.Vector among those that the native filter selects.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.search(ctx, request{Query: q})
	if !errors.Is(err, ErrTooLarge) {
		return page, err
	}
	page, err = c.Rank(ctx, q, filter.Expr{})
	if err != nil {
		return page, err
	}
	rows, err := c.Get(ctx, driver.Query{IDs: idsOf(page.Rows), Filter: q.Filter, Vectors: q.Vectors}) // which splits its request
	measures := map[string]float64{}
	for _, row := range page.Rows {
		measures[row.ID] = row.Measure
	}
	for i, row := range rows {
		rows[i].Measure = measures[row.ID]
	}
	slices.SortFunc(rows, func(a, b driver.Row) int { return cmp.Compare(a.Measure, b.Measure) })
	page.Rows = rows
	return page, err
}

// Rank is Search without the objects' properties and vectors. On a replicated
// class one replica answers, and the Get that reads the rows asks a quorum.
func (c *collection) Rank(ctx context.Context, q driver.Query, _ filter.Expr) (driver.Page, error) {
	q.Vectors = false
	page, err := c.search(ctx, request{Query: q, onlyIDs: true})
	for i := range page.Rows {
		page.Rows[i].Fields = nil
	}
	return page, err
}

func (c *collection) search(ctx context.Context, r request) (driver.Page, error) {
	rows, s, err := c.query(ctx, r)
	if s == nil || err != nil {
		return driver.Page{Done: true}, err
	}
	short := len(rows) < r.Limit
	if !r.onlyIDs {
		rows, err = c.confirm(ctx, s, rows, r.Vectors)
		if err != nil {
			return driver.Page{}, err
		}
	}
	page := driver.Page{Rows: rows, Metric: s.space.metric}
	if !short {
		return page, nil
	}
	page, _, err = c.exact(ctx, s, r).Complete(ctx, r.Query, page)
	return page, err
}

// exact returns the reads that answer r without the vector index.
func (c *collection) exact(ctx context.Context, s *shape, r request) backend.Exact {
	bare := func(q driver.Query) ([]driver.Row, error) {
		rows, _, err := c.query(ctx, request{Query: q, onlyIDs: true})
		return rows, err
	}
	exact := backend.Exact{
		IDs: func(limit int) ([]string, error) {
			rows, err := bare(driver.Query{Filter: r.Filter, Limit: limit})
			if says(err, "query maximum results exceeded") {
				err = backend.Invalid("%w", err)
			}
			return idsOf(rows), err
		},
		Vectors:  func(ids []string) ([]driver.Row, error) { return bare(driver.Query{IDs: ids, Vectors: true}) },
		Distance: s.space.distance,
	}
	if !r.onlyIDs {
		exact.Rows = func(ids []string) ([]driver.Row, error) {
			return c.Get(ctx, driver.Query{IDs: ids, Filter: r.Filter, Vectors: r.Vectors})
		}
	}
	return exact
}

func idsOf(rows []driver.Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}
