package budget

import (
	"context"
	"errors"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/backend"
)

// Metered returns d, with each read of rows claimed for the request that makes it. It leaves
// alone the collections that are shared: one request reads those for all, which must not wait for it.
func Metered(d driver.Driver, shared func(collection string) bool) driver.Driver {
	return meteredDriver{d, shared}
}

type meteredDriver struct {
	driver.Driver
	shared func(collection string) bool
}

func (d meteredDriver) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	if err != nil || d.shared(name) {
		return c, info, err
	}
	return meteredCollection{backend.Passing{Collection: c}}, info, nil
}

func (d meteredDriver) Collections(ctx context.Context) ([]string, error) {
	if lister, ok := d.Driver.(driver.Lister); ok {
		return lister.Collections(ctx)
	}
	return nil, errors.ErrUnsupported
}

type meteredCollection struct{ backend.Passing }

func (m meteredCollection) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	page, err := meter(ctx, len(q.IDs), q.Vectors, func() (driver.Page, error) {
		rows, err := m.Passing.Get(ctx, q)
		return driver.Page{Rows: rows}, err
	})
	return page.Rows, err
}

func (m meteredCollection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return meter(ctx, q.Limit, q.Vectors, func() (driver.Page, error) { return m.Passing.Search(ctx, q) })
}

func (m meteredCollection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	return meter(ctx, q.Limit, q.Vectors, func() (driver.Page, error) { return m.Passing.Scan(ctx, q) })
}

func (m meteredCollection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	return meter(ctx, q.Limit, q.Vectors, func() (driver.Page, error) { return m.Passing.Ordered(ctx, q, o) })
}

// meter claims the most that rows can take, since their size is known only once they are in memory.
// After the read it keeps what they do take.
func meter(ctx context.Context, rows int, vectors bool, read func() (driver.Page, error)) (driver.Page, error) {
	c := claimOf(ctx)
	if c == nil {
		return read()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.hold(ctx, c.mostFor(rows, vectors)); err != nil {
		return driver.Page{}, err
	}
	page, err := read()
	var bytes int64
	for _, row := range page.Rows {
		bytes += int64(reply.Size(memgate.Hit{ID: row.ID, Metadata: row.Fields, Vector: row.Vector}))
	}
	c.read += bytes
	if err := c.hold(ctx, bytes); err != nil {
		return driver.Page{}, err
	}
	return page, err
}
