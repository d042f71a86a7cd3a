package chromadb

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// read is the body of a get or a query.
type read struct {
	IDs     []string    `json:"ids,omitempty"`
	Where   where       `json:"where,omitempty"`
	Text    where       `json:"where_document,omitempty"`
	Include []string    `json:"include"`
	Limit   int         `json:"limit,omitempty"`
	Offset  int         `json:"offset,omitempty"`
	Vectors [][]float32 `json:"query_embeddings,omitempty"`
	Results int         `json:"n_results,omitempty"`
}

// narrow adds q's filter and columns to r. It reports false if nothing can match.
func (c *collection) narrow(ctx context.Context, r *read, d *description, q driver.Query) (bool, error) {
	r.Include = append(r.Include, "metadatas", "documents")
	if q.Vectors {
		r.Include = append(r.Include, "embeddings")
	}
	if q.Rest {
		r.Include = append(r.Include, "uris")
	}
	native, extent, err := c.translate(ctx, d, q.Filter)
	r.Where, r.Text = native, c.contains(q)
	return err == nil && extent != filter.None, err
}

// fetch sends r, and again while it meets a write that is half applied.
func (c *collection) fetch(ctx context.Context, d *description, op string, r read, reply any) error {
	return backend.Retry(ctx, backend.Briefly, func() (bool, error) {
		err := c.ask(ctx, d, op, r, reply)
		return noVector(err), err
	})
}

// ask sends r, and again until a new collection has its graph.
func (c *collection) ask(ctx context.Context, d *description, op string, r read, reply any) error {
	return backend.Retry(ctx, backend.WhileCreated, func() (bool, error) {
		err := c.post(ctx, d, op, r, reply)
		return noGraph(err), err
	})
}

func (c *collection) get(ctx context.Context, d *description, r read, q driver.Query) ([]driver.Row, error) {
	if some, err := c.narrow(ctx, &r, d, q); !some {
		return nil, err
	}
	r.Where = c.besideIDs(d, r.Where)
	var reply columns
	if err := c.fetch(ctx, d, "get", r, &reply); err != nil {
		return nil, err
	}
	return reply.rows()
}

// Get returns the rows named by q.IDs that the native filter selects.
func (c *collection) Get(ctx context.Context, q driver.Query) (rows []driver.Row, err error) {
	if len(q.IDs) == 0 {
		return nil, nil // Chroma would take it for all
	}
	err = c.ifExists(ctx, func(d *description) (err error) {
		rows, err = c.get(ctx, d, read{IDs: q.IDs}, q)
		return err
	})
	return rows, err
}
