// Package backend wraps a driver's collection with the chores that every
// caller needs: batches of any length, paging, and errors that have a type.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
)

const defaultBatch = 1000

// Slack is how far short of its limit a search must fall to prove that there is
// no more, on a backend where concurrent writes knock rows out of a result.
const Slack = 128

// Collection is an open collection.
type Collection struct {
	Info driver.Info
	raw  driver.Collection
}

// Open opens a collection of d.
func Open(ctx context.Context, d driver.Driver, name string) (*Collection, error) {
	raw, info, err := d.Open(ctx, name)
	if err != nil {
		return nil, Typed(ctx, err)
	}
	info.MaxBatch = cmp.Or(max(info.MaxBatch, 0), defaultBatch)
	return &Collection{Info: info, raw: raw}, nil
}

// Typed makes err the context's error if that has ended, since clients hide
// it, and otherwise ErrUnavailable unless it is ErrInvalid.
func Typed(ctx context.Context, err error) error {
	switch ended := ctxErr(ctx); {
	case err == nil:
		return nil
	case ended != nil:
		return ended
	case errors.Is(err, driver.ErrInvalid), errors.Is(err, driver.ErrUnavailable):
		return err
	}
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, err)
}

// ctxErr also reports a deadline that has passed but not yet fired: a server
// that was told the deadline can give up first.
func ctxErr(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// FullName is the driver's, or else returns name.
func (c *Collection) FullName(name string) string {
	if c.Info.FullName == nil {
		return name
	}
	return c.Info.FullName(name)
}

// Close closes the driver's collection, if it can be closed.
func (c *Collection) Close() error { return Passing{c.raw}.Close() }

// Prepare is the driver's Prepare.
func (c *Collection) Prepare(ctx context.Context, s driver.Schema) error {
	return Typed(ctx, c.raw.Prepare(ctx, s))
}

// Search is the driver's Search.
func (c *Collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.raw.Search(ctx, q)
	return page, Typed(ctx, err)
}

// Get fetches any number of ids.
func (c *Collection) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	var all []driver.Row
	for ids := range slices.Chunk(q.IDs, c.Info.MaxBatch) {
		q.IDs = ids
		rows, err := c.raw.Get(ctx, q)
		if err != nil {
			return nil, Typed(ctx, err)
		}
		all = append(all, rows...)
	}
	return all, nil
}

// Sample returns the first page of a scan that has any rows.
func (c *Collection) Sample(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	for rows, err := range c.Pages(ctx, q) {
		if err != nil || len(rows) > 0 {
			return rows, err
		}
	}
	return nil, nil
}

// Pages streams what q selects: by id if it has any, and else by a scan.
func (c *Collection) Pages(ctx context.Context, q driver.Query) iter.Seq2[[]driver.Row, error] {
	return func(yield func([]driver.Row, error) bool) {
		q.Limit = cmp.Or(q.Limit, c.Info.MaxBatch)
		if q.IDs != nil {
			for ids := range slices.Chunk(q.IDs, q.Limit) {
				q.IDs = ids
				if rows, err := c.Get(ctx, q); !yield(rows, err) || err != nil {
					return
				}
			}
			return
		}
		for {
			page, err := c.raw.Scan(ctx, q)
			if err == nil && !page.Done && (page.Cursor == "" || page.Cursor == q.Cursor) {
				err = errors.New("the scan is neither done nor advancing")
			}
			if err != nil {
				yield(nil, Typed(ctx, err))
				return
			}
			if !yield(page.Rows, nil) || page.Done {
				return
			}
			q.Cursor = page.Cursor
		}
	}
}
