package conformance_test

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/sqlite"
)

type (
	collection = backend.Passing
	rows       = []driver.Row

	// A write or a read stands in for a method. It is given the sound collection.
	write[T any] func(context.Context, collection, T) error
	read[T any]  func(context.Context, collection, driver.Query) (T, error)
)

// broken is a sound driver, but for the fields that are set.
type broken struct {
	driver.Driver
	collection

	open          func(context.Context, collection, *driver.Info) error
	prepare       write[driver.Schema]
	put, patch    write[rows]
	delete        write[[]string]
	swap, vectors write[[]driver.Swap]
	patchIf       write[[]driver.Patch]
	get           read[rows]
	scan, search  read[driver.Page]
	rank          func(ctx context.Context, c collection, q driver.Query, corpus filter.Expr) (driver.Page, error)
	explain       read[string]

	query     func(*driver.Query)           // spoils every read
	leaf      func(filter.Leaf) filter.Expr // rewrites the leaves of every filter
	page      func(*driver.Page)            // spoils every page
	described func(*driver.Description)
	unlisted  bool
}

// brokenHarness seeds and drops beneath the fault.
func brokenHarness(b broken) conformance.Harness {
	h := harness.Through(sqlite.New(":memory:"))
	b.Driver = h.Driver
	h.Driver = b
	return h
}

func (b broken) Open(ctx context.Context, name string) (_ driver.Collection, info driver.Info, err error) {
	b.Collection, info, err = b.Driver.Open(ctx, name)
	if err == nil && b.open != nil {
		err = b.open(ctx, b.collection, &info)
	}
	return b, info, err
}

func (b broken) Collections(ctx context.Context) ([]string, error) {
	if b.unlisted {
		return nil, nil
	}
	return b.Driver.(driver.Lister).Collections(ctx)
}

func (f write[T]) or(ctx context.Context, b broken, sound func(context.Context, T) error, v T) error {
	if f == nil {
		return sound(ctx, v)
	}
	return f(ctx, b.collection, v)
}

func (f read[T]) or(ctx context.Context, b broken, sound func(context.Context, driver.Query) (T, error), q driver.Query) (answer T, err error) {
	if b.leaf != nil && !q.Filter.IsZero() {
		q.Filter, _ = filter.Translate(q.Filter, filter.Translator[filter.Expr]{And: filter.And, Or: filter.Or,
			Leaf: func(l filter.Leaf) (filter.Expr, filter.Extent) { return b.leaf(l), filter.Some }})
		q.Filter = filter.And(q.Filter)
	}
	if b.query != nil {
		b.query(&q)
	}
	if f == nil {
		answer, err = sound(ctx, q)
	} else {
		answer, err = f(ctx, b.collection, q)
	}
	if page, is := any(&answer).(*driver.Page); is && b.page != nil {
		b.page(page)
	}
	return answer, err
}

func (b broken) Prepare(ctx context.Context, s driver.Schema) error {
	return b.prepare.or(ctx, b, b.collection.Prepare, s)
}

func (b broken) Put(ctx context.Context, r rows) error { return b.put.or(ctx, b, b.collection.Put, r) }

func (b broken) Patch(ctx context.Context, r rows) error {
	return b.patch.or(ctx, b, b.collection.Patch, r)
}

func (b broken) Delete(ctx context.Context, ids []string) error {
	return b.delete.or(ctx, b, b.collection.Delete, ids)
}

// Swap is missing where Put or Delete is broken, and PatchIf where Patch is, so that a store meets the fault.
func (b broken) Swap(ctx context.Context, s []driver.Swap) error {
	if b.put != nil || b.delete != nil {
		return errors.ErrUnsupported
	}
	return b.swap.or(ctx, b, b.collection.Swap, s)
}

func (b broken) PatchIf(ctx context.Context, p []driver.Patch) error {
	if b.patch != nil {
		return errors.ErrUnsupported
	}
	return b.patchIf.or(ctx, b, b.collection.PatchIf, p)
}

func (b broken) PatchVectors(ctx context.Context, s []driver.Swap) error {
	return b.vectors.or(ctx, b, b.collection.PatchVectors, s)
}

func (b broken) Get(ctx context.Context, q driver.Query) (rows, error) {
	return b.get.or(ctx, b, b.collection.Get, q)
}

func (b broken) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	return b.scan.or(ctx, b, b.collection.Scan, q)
}

func (b broken) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return b.search.or(ctx, b, b.collection.Search, q)
}

func (b broken) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	if b.rank == nil {
		return driver.Page{}, errors.ErrUnsupported // a store would use it to go round a broken Search
	}
	return b.rank(ctx, b.collection, q, corpus)
}

func (b broken) Explain(ctx context.Context, q driver.Query) (string, error) {
	return b.explain.or(ctx, b, b.collection.Explain, q)
}

func (b broken) Describe(ctx context.Context) (driver.Description, error) {
	d, err := b.collection.Describe(ctx)
	if b.described != nil {
		b.described(&d)
	}
	return d, err
}

// given returns the write that passes on what change makes of its argument.
func given[T any](method func(collection, context.Context, T) error, change func(T) T) write[T] {
	return func(ctx context.Context, c collection, v T) error { return method(c, ctx, change(v)) }
}

// each is given, for a change to a copy of every item.
func each[T any](method func(collection, context.Context, []T) error, change func(*T)) write[[]T] {
	return given(method, func(items []T) []T {
		items = slices.Clone(items)
		for i := range items {
			change(&items[i])
		}
		return items
	})
}

func first512[T any](items []T) []T { return items[:min(len(items), 512)] }

func silently[T any](method func(collection, context.Context, T) error) write[T] {
	return func(ctx context.Context, c collection, v T) error {
		_ = method(c, ctx, v)
		return nil
	}
}

func orNothing[T any](method func(collection, context.Context, driver.Query) (T, error), nothing T) read[T] {
	return func(ctx context.Context, c collection, q driver.Query) (T, error) {
		if answer, err := method(c, ctx, q); err == nil {
			return answer, nil
		}
		return nothing, nil
	}
}

// when replaces the leaves that test picks.
func when(test func(filter.Leaf) bool, instead filter.Expr) func(filter.Leaf) filter.Expr {
	return func(l filter.Leaf) filter.Expr {
		if test(l) {
			return instead
		}
		return l.Expr()
	}
}

// storing changes each field on its way in. A nil result drops it.
func storing(change func(key string, v any) any) write[rows] {
	return each(collection.Put, func(row *driver.Row) { row.Fields = changed(row.Fields, change) })
}

func changed(fields map[string]any, change func(key string, v any) any) map[string]any {
	result := map[string]any{}
	for key, v := range fields {
		v = change(key, v)
		if v != nil {
			result[key] = v
		}
	}
	return result
}
