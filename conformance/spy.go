package conformance

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// A spy stands between a store and the driver, to watch calls or spoil them.
// It is for one goroutine.
type spy struct {
	driver.Driver
	calls, bytesRead, largestPage int
	rowsRead                      map[string]int // by collection
	filtered                      []int          // the rows in the answer to each search that had a filter

	fail        func(collection string) error
	leak        bool   // drop every filter
	beforeWrite func() // runs once, before the next conditional write
	eachRow     func(driver.Row)
	afterSearch func(*driver.Page)
}

func (r *run) spy() *spy { return &spy{Driver: r.h.Driver, rowsRead: map[string]int{}} }

func (s *spy) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := s.Driver.Open(ctx, name)
	return &watched{backend.Passing{Collection: c}, s, name}, info, err
}

type watched struct {
	backend.Passing
	spy  *spy
	name string
}

func (w *watched) read(q driver.Query, f func(driver.Query) (driver.Page, error)) (driver.Page, error) {
	w.spy.calls++
	if w.spy.fail != nil {
		if err := w.spy.fail(w.name); err != nil {
			return driver.Page{}, err
		}
	}
	if w.spy.leak {
		q.Filter = driver.Query{}.Filter
	}
	page, err := f(q)
	w.spy.rowsRead[w.name] += len(page.Rows)
	bytes := 0
	for _, row := range page.Rows {
		if w.spy.eachRow != nil {
			w.spy.eachRow(row)
		}
		bytes += backend.Size(row)
	}
	w.spy.bytesRead, w.spy.largestPage = w.spy.bytesRead+bytes, max(w.spy.largestPage, bytes)
	return page, err
}

func (w *watched) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	page, err := w.read(q, func(q driver.Query) (driver.Page, error) {
		rows, err := w.Collection.Get(ctx, q)
		return driver.Page{Rows: rows}, err
	})
	return page.Rows, err
}

func (w *watched) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	return w.read(q, func(q driver.Query) (driver.Page, error) { return w.Collection.Scan(ctx, q) })
}

func (w *watched) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	return w.read(q, func(q driver.Query) (driver.Page, error) { return w.Passing.Ordered(ctx, q, o) })
}

func (w *watched) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return w.search(q, func(q driver.Query) (driver.Page, error) { return w.Collection.Search(ctx, q) })
}

func (w *watched) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	return w.search(q, func(q driver.Query) (driver.Page, error) { return w.Passing.Rank(ctx, q, corpus) })
}

func (w *watched) search(q driver.Query, f func(driver.Query) (driver.Page, error)) (driver.Page, error) {
	page, err := w.read(q, f)
	if err != nil {
		return page, err
	}
	if !q.Filter.IsZero() {
		w.spy.filtered = append(w.spy.filtered, len(page.Rows))
	}
	if w.spy.afterSearch != nil {
		w.spy.afterSearch(&page)
	}
	return page, err
}

func (w *watched) Prepare(ctx context.Context, s driver.Schema) error {
	w.spy.calls++
	return w.Collection.Prepare(ctx, s)
}

func (w *watched) Swap(ctx context.Context, swaps []driver.Swap) error {
	w.spy.interrupt()
	return w.Passing.Swap(ctx, swaps)
}

func (w *watched) PatchIf(ctx context.Context, patches []driver.Patch) error {
	w.spy.interrupt()
	return w.Passing.PatchIf(ctx, patches)
}

func (w *watched) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	w.spy.interrupt()
	return w.Passing.PatchVectors(ctx, swaps)
}

func (s *spy) interrupt() {
	if f := s.beforeWrite; f != nil {
		s.beforeWrite = nil
		f()
	}
}
