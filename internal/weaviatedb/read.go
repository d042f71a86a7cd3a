package weaviatedb

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// A request is one query.
type request struct {
	driver.Query
	after   *string      // pages by id, which cannot be combined with a filter
	order   driver.Order // zero for none
	onlyIDs bool         // selects no properties
}

// query returns what to send for r, or nil if nothing can match.
func (s *shape) query(r request) (_ *Query, guessed bool) {
	where, extent, guessed := s.translate(r.Filter)
	if extent == filter.None {
		return nil, guessed
	}
	q := &Query{Class: s.Class, Tenant: s.Tenant, Limit: r.Limit, After: r.after, Near: r.Vector, VectorName: s.vectorName, WithVector: r.Vectors}
	q.SortBy, q.Descending = r.order.Key, r.order.Descending
	if extent == filter.Some {
		q.Where = where
	}
	if r.IDs != nil {
		q.Where = byID(r.IDs)
		q.Limit = len(r.IDs)
		if extent == filter.Some {
			q.Where = and(q.Where, where)
		}
	}
	if !r.onlyIDs {
		q.Columns = s.columns
	}
	return q, guessed
}

// query runs r, and again if the schema turns out to have changed. The shape is
// nil if the class or the tenant is missing.
func (c *collection) query(ctx context.Context, r request) (rows []driver.Row, s *shape, err error) {
	s, err = c.shape(ctx)
	if s == nil {
		return nil, nil, err
	}
	err = backend.Retry(ctx, backend.Briefly, func() (again bool, err error) {
		found, doubtful, failed := c.ask(ctx, s, r)
		if noTenant(failed) {
			s = nil
			return false, nil
		}
		// The server rebuilds its GraphQL schema a moment after a change. Over gRPC, the class has gone.
		lagging := says(failed, "Cannot query field", "no such prop", "no graphql provider", "could not find class")
		if failed != nil && !lagging || failed == nil && !doubtful && (s.prepared() || r.onlyIDs) {
			rows = found
			return false, typed(failed)
		}
		used := s
		s, err = c.reload(ctx)
		if s == nil {
			return false, err
		}
		if failed == nil && s.Class == used.Class && selection(s.columns) == selection(used.columns) {
			rows = found
			return false, nil
		}
		return true, errors.Join(errors.New("the class's schema keeps changing"), failed)
	})
	return rows, s, err
}

// ask reports whether the answer depends on s being current.
func (c *collection) ask(ctx context.Context, s *shape, r request) (_ []driver.Row, doubtful bool, _ error) {
	q, guessed := s.query(r)
	if q == nil {
		return nil, guessed, nil
	}
	objects, err := c.server.Query(ctx, *q)
	if err != nil {
		return nil, false, err
	}
	rows, wider, err := s.decode(objects)
	return rows, guessed || wider, err
}

// Get returns the objects named by q.IDs. On a replicated class it leaves the filter to the caller.
func (c *collection) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	rows, err := c.get(ctx, q)
	if s := c.known.Load(); err == nil && q.Rest && s.hasRest() {
		err = c.readRest(ctx, s, rows)
	}
	return rows, err
}

func (c *collection) get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	s, err := c.shape(ctx)
	if s == nil || len(q.IDs) == 0 {
		return nil, err
	}
	if s.replicated {
		return c.confirm(ctx, s, named(q.IDs), q.Vectors)
	}
	rows, s, err := c.query(ctx, request{Query: driver.Query{IDs: q.IDs, Filter: q.Filter, Vectors: q.Vectors}})
	if errors.Is(err, ErrTooLarge) && len(q.IDs) > 1 {
		return c.getHalves(ctx, q)
	}
	if s == nil || err != nil {
		return nil, err
	}
	missed, err := c.recheck(ctx, s, q, rows)
	if err == nil {
		rows, err = c.confirm(ctx, s, rows, q.Vectors)
	}
	return append(rows, missed...), err
}

func (c *collection) getHalves(ctx context.Context, q driver.Query) (rows []driver.Row, _ error) {
	for q.IDs = range slices.Chunk(q.IDs, (len(q.IDs)+1)/2) {
		half, err := c.get(ctx, q)
		if err != nil {
			return nil, err
		}
		rows = append(rows, half...)
	}
	return rows, nil
}

// Scan pages through ids and then gets the rows that the filter selects. A
// filter with a sort would do, but costs the whole class for every page.
func (c *collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	s, err := c.shape(ctx)
	if s == nil {
		return driver.Page{Done: true}, err
	}
	if q.Lookup != nil && q.Cursor == "" && !s.replicated { // if one page has them all, none needs a cursor
		if rows, _, err := c.query(ctx, request{Query: q}); !errors.Is(err, ErrTooLarge) && len(rows) < q.Limit {
			return driver.Page{Rows: rows, Done: true}, err
		}
	}
	onlyIDs := s.replicated || !q.Filter.IsZero()
	r := request{Query: driver.Query{Limit: q.Limit, Vectors: q.Vectors && !onlyIDs}, after: &q.Cursor, onlyIDs: onlyIDs}
	rows, s, err := c.query(ctx, r)
	if errors.Is(err, ErrTooLarge) {
		r.onlyIDs = true
		r.Vectors = false
		rows, s, err = c.query(ctx, r)
	}
	if len(rows) == 0 {
		return driver.Page{Done: true}, err
	}
	page := driver.Page{Done: len(rows) < q.Limit, Cursor: rows[len(rows)-1].ID}
	if r.onlyIDs {
		q.IDs = idsOf(rows)
		page.Rows, err = c.Get(ctx, q)
	} else {
		page.Rows, err = c.confirm(ctx, s, rows, q.Vectors)
	}
	return page, err
}
