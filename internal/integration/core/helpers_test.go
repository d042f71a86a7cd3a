package core_test

import (
	"context"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// altered is a driver with another Info, or with a hook before each read and write.
type altered struct {
	driver.Driver
	info func(*driver.Info)
	// before may change q, which is empty for a write.
	before func(collection, call string, q *driver.Query) error
}

func (a *altered) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := a.Driver.Open(ctx, name)
	if a.info != nil {
		a.info(&info)
	}
	return hooked{c, func(call string, q *driver.Query) error {
		if a.before == nil || name == driver.SettingsCollection {
			return nil
		}
		return a.before(name, call, q)
	}}, info, err
}

type hooked struct {
	driver.Collection
	before func(string, *driver.Query) error
}

func (h hooked) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	if err := h.before("Get", &q); err != nil {
		return nil, err
	}
	return h.Collection.Get(ctx, q)
}

func (h hooked) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	if err := h.before("Search", &q); err != nil {
		return driver.Page{}, err
	}
	return h.Collection.Search(ctx, q)
}

func (h hooked) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	if err := h.before("Scan", &q); err != nil {
		return driver.Page{}, err
	}
	return h.Collection.Scan(ctx, q)
}

func (h hooked) Patch(ctx context.Context, rows []driver.Row) error {
	if err := h.before("Patch", &driver.Query{}); err != nil {
		return err
	}
	return h.Collection.Patch(ctx, rows)
}

func open(tb testing.TB, d driver.Driver, opts *memgate.Options) *memgate.Store {
	tb.Helper()
	s, err := memgate.Open(tb.Context(), d, "memories", opts)
	must.Succeed(tb, err)
	tb.Cleanup(func() { must.Succeed(tb, s.Close()) })
	return s
}

func get(tb testing.TB, s memgate.TrustAwareStore, id string) memgate.Hit {
	tb.Helper()
	hits, err := s.Get(tb.Context(), memgate.Selection{}, id)
	if err != nil || len(hits) != 1 {
		tb.Fatalf("Get(%q) = %v, %v", id, hits, err)
	}
	return hits[0]
}

func write(tb testing.TB, s memgate.TrustAwareStore, author, id string, label trust.Level, sources ...memgate.Hit) {
	tb.Helper()
	ctx := tb.Context()
	if author != "" {
		ctx = memgate.WithAuthor(ctx, author)
	}
	_, err := s.Put(ctx, memgate.Record{ID: id, Text: id, Vector: []float32{1, 0}, Trust: label, Sources: sources})
	must.Succeed(tb, err)
}

func levels(tb testing.TB, s memgate.TrustAwareStore) map[string]trust.Level {
	tb.Helper()
	all := map[string]trust.Level{}
	for h, err := range s.List(tb.Context(), memgate.Selection{}) {
		must.Succeed(tb, err)
		all[h.ID] = h.Trust
	}
	return all
}

func (h hooked) Put(ctx context.Context, rows []driver.Row) error {
	if err := h.before("Put", &driver.Query{}); err != nil {
		return err
	}
	return h.Collection.Put(ctx, rows)
}
