package chromadb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// A space is a distance, as Chroma reports it.
type space struct {
	name     string // as a Description has it
	metric   driver.Metric
	distance func(a, b []float32) float64
}

var spaces = map[string]space{
	"cosine": {"cosine", driver.OneMinus, backend.Cosine},
	"ip":     {"dot", driver.OneMinus, func(a, b []float32) float64 { return 1 - backend.Dot(a, b) }},
	"l2":     {"euclidean", driver.SquaredDistance, backend.SquaredEuclidean},
}

// Search returns the rows nearest to q.Vector among those that the native filter selects.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.search(ctx, q, true)
}

// Rank is Search without the rows' metadata, documents and vectors.
func (c *collection) Rank(ctx context.Context, q driver.Query, _ filter.Expr) (driver.Page, error) {
	return c.search(ctx, q, false)
}

func (c *collection) search(ctx context.Context, q driver.Query, whole bool) (driver.Page, error) {
	page := driver.Page{Done: true}
	err := c.ifExists(ctx, func(d *description) (err error) {
		space, known := spaces[d.space()]
		if !known {
			return fmt.Errorf("the collection has the unknown space %q", d.space())
		}
		r := read{Vectors: [][]float32{q.Vector}, Results: q.Limit}
		if c.db.Cloud {
			r.Results = min(r.Results, MaxCloudRows) // the page is then short, and is completed as any other
		}
		page.Metric = space.metric
		if some, err := c.narrow(ctx, &r, d, q); !some {
			return err
		}
		page, err = c.nearest(ctx, d, r, q, space, whole)
		page.Rows = slices.DeleteFunc(page.Rows, func(row driver.Row) bool { return math.IsInf(row.Measure, 1) })
		return err
	})
	return page, err
}

// nearest asks the graph, and does without it where its answer is in doubt.
func (c *collection) nearest(ctx context.Context, d *description, r read, q driver.Query, space space, whole bool) (page driver.Page, err error) {
	// The look for copies is over long before a filtered query is.
	var near crowd
	var looking sync.WaitGroup
	var lookErr error
	if r.Where != nil || r.Text != nil {
		looking.Go(func() { near, lookErr = c.crowdAt(ctx, d, q.Vector) })
	}
	page.Metric = space.metric
	page.Rows, err = c.query(ctx, d, r, whole)
	looking.Wait()
	err = cmp.Or(err, lookErr)
	// A row deleted during the query keeps its place, as a remnant.
	cut := near.cuts(page.Rows)
	if err != nil || len(page.Rows) >= q.Limit && !cut {
		return page, err
	}
	if len(page.Rows) == r.Results && !cut {
		// Cloud's quota has cut the page. One request shows if there are too many rows to compare.
		if last, err := c.ids(ctx, d, read{Where: r.Where, Offset: backend.MaxExact - 1, Limit: 1}); err != nil || len(last) > 0 {
			return page, err
		}
	}

	exact := backend.Exact{
		IDs: func(limit int) ([]string, error) {
			return c.ids(ctx, d, read{Where: r.Where, Text: r.Text, Limit: limit})
		},
		Vectors:  func(ids []string) ([]driver.Row, error) { return c.vectors(ctx, d, ids) },
		Distance: space.distance,
	}
	if whole {
		exact.Rows = func(ids []string) ([]driver.Row, error) { return c.get(ctx, d, read{IDs: ids}, q) }
	}
	page, compared, err := exact.Complete(ctx, q, page)
	if err != nil || compared || !cut {
		return page, err
	}
	unmoved, err := c.unmoved(ctx, d, near)
	if unmoved {
		page.Rows = nil // these cut the graph too badly to believe it, so the search is incomplete
	}
	return page, err
}

// query asks the graph. A row whose stored vector has a NaN is infinitely far.
func (c *collection) query(ctx context.Context, d *description, r read, whole bool) (rows []driver.Row, err error) {
	if !whole {
		r.Include = nil
	}
	r.Include = append(r.Include, "distances")
	var reply struct {
		IDs        [1][]string         `json:"ids"`
		Documents  [1][]string         `json:"documents"`
		Metadatas  [1][]map[string]any `json:"metadatas"`
		Embeddings [1][][]float32      `json:"embeddings"`
		Distances  [1][]*float64       `json:"distances"`
	}
	if err := c.fetch(ctx, d, "query", r, &reply); err != nil {
		return nil, err
	}
	ids, distances := reply.IDs[0], reply.Distances[0]
	if ids == nil || len(distances) != len(ids) {
		return nil, errRagged
	}
	if whole {
		rows, err = columns{IDs: ids, Documents: reply.Documents[0], Metadatas: reply.Metadatas[0], Embeddings: reply.Embeddings[0]}.rows()
		if err != nil {
			return nil, err
		}
	} else {
		rows = make([]driver.Row, len(ids))
	}
	for i, distance := range distances {
		rows[i].ID = ids[i]
		rows[i].Measure = math.Inf(1)
		if distance != nil {
			rows[i].Measure = *distance
		}
	}
	return rows, nil
}

// ids returns the ids of the rows that r selects, in the order that they were added.
func (c *collection) ids(ctx context.Context, d *description, r read) ([]string, error) {
	if c.db.Cloud && r.Limit > MaxCloudRows {
		return c.idsInPages(ctx, d, r)
	}
	r.Include = []string{}
	var reply columns
	if err := c.ask(ctx, d, "get", r, &reply); err != nil {
		return nil, err
	}
	if reply.IDs == nil {
		return nil, errRagged
	}
	return reply.IDs, nil
}

// vectors returns the rows' vectors. One row with none fails a whole request,
// so it halves such a request until it can leave that row out.
func (c *collection) vectors(ctx context.Context, d *description, ids []string) ([]driver.Row, error) {
	var reply columns
	err := c.ask(ctx, d, "get", read{IDs: ids, Include: []string{"embeddings"}}, &reply)
	switch {
	case noVector(err) && len(ids) == 1:
		return nil, nil
	case noVector(err):
		first, err := c.vectors(ctx, d, ids[:len(ids)/2])
		if err != nil {
			return nil, err
		}
		second, err := c.vectors(ctx, d, ids[len(ids)/2:])
		return append(first, second...), err
	case err != nil:
		return nil, err
	case reply.IDs == nil || len(reply.Embeddings) != len(reply.IDs):
		return nil, errRagged
	}
	rows := make([]driver.Row, len(reply.IDs))
	for i, id := range reply.IDs {
		rows[i] = driver.Row{ID: id, Vector: reply.Embeddings[i]}
	}
	return rows, nil
}
