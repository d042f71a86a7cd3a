package weaviatedb

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// confirm reads again, one by one, the rows that a query cannot be trusted
// with, and drops those that are gone. On a replicated class that is all of
// them: one replica answers a query, whatever consistency it asks for.
func (c *collection) confirm(ctx context.Context, s *shape, rows []driver.Row, vectors bool) ([]driver.Row, error) {
	if !s.replicated && len(s.ints) == 0 {
		return rows, nil
	}
	return c.readEach(ctx, s, rows, vectors, func(row driver.Row) bool { return s.replicated || s.mayLackIntegers(row) })
}

// maxRechecked is the most absent ids that a Get asks for one by one. More are
// taken for a batch of new records.
const maxRechecked = 32

// recheck returns the rows that a query by id has missed. A query goes through an
// index, which lacks an object for a moment while it is changed. A write would
// take its id for a free one.
func (c *collection) recheck(ctx context.Context, s *shape, q driver.Query, found []driver.Row) ([]driver.Row, error) {
	if absent := len(q.IDs) - len(found); absent == 0 || absent > maxRechecked || !q.Filter.IsZero() {
		return nil, nil
	}
	present := map[string]bool{}
	for _, row := range found {
		present[row.ID] = true
	}
	absent := slices.DeleteFunc(named(q.IDs), func(row driver.Row) bool { return present[row.ID] })
	return c.readEach(ctx, s, absent, q.Vectors, func(driver.Row) bool { return true })
}

// readEach reads those of rows that pick chooses from the objects themselves, and drops the missing.
func (c *collection) readEach(ctx context.Context, s *shape, rows []driver.Row, vectors bool, pick func(driver.Row) bool) ([]driver.Row, error) {
	err := forEach(ctx, rows, func(row *driver.Row) error {
		if !pick(*row) {
			return nil
		}
		o, err := c.server.Get(ctx, s.Place, row.ID, vectors)
		if notFound(err) || noTenant(err) {
			row.ID = ""
			return nil
		} else if err != nil {
			return err
		}
		if o.ID != row.ID {
			return ErrMalformed
		}
		row.Fields, _ = s.fields(o.Properties)
		row.Vector = nil
		if vectors {
			row.Vector = s.vector(o)
		}
		return nil
	})
	return slices.DeleteFunc(rows, func(row driver.Row) bool { return row.ID == "" }), err
}

func named(ids []string) []driver.Row {
	rows := make([]driver.Row, len(ids))
	for i, id := range ids {
		rows[i].ID = id
	}
	return rows
}

// forEach makes a few requests at a time, for the calls that take only one
// object. It stops at the first error.
func forEach(ctx context.Context, rows []driver.Row, f func(*driver.Row) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2) // as many connections as net/http keeps idle
	for i := range rows {
		group.Go(func() error {
			return backend.Retry(ctx, backend.Briefly, func() (bool, error) {
				err := f(&rows[i])
				// A quorum read fails if it meets a write that is still reaching the last replica.
				return says(err, "read repair error"), err
			})
		})
	}
	return group.Wait()
}
