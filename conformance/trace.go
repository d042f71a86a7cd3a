package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// A trace is a driver that remembers its last calls, for a failure's message. It
// keeps one for each method and collection, so that a long scan hides no others.
type trace struct {
	driver.Driver
	// settings stands for the database's own collection of settings. While it is empty, that is denied.
	settings string
	mu       sync.Mutex
	calls    []tracedCall
}

const tracedCalls = 5

type tracedCall struct {
	name        string
	given, gave fmt.Stringer // gave is nil for a write
	err         error
}

func (t *trace) add(c tracedCall) error {
	if errors.Is(c.err, errors.ErrUnsupported) {
		return c.err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = append(slices.DeleteFunc(t.calls, func(old tracedCall) bool { return old.name == c.name }), c)
	t.calls = t.calls[max(len(t.calls)-tracedCalls, 0):]
	return c.err
}

func (t *trace) String() (lines string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.calls {
		outcome := "no error"
		if c.err != nil {
			outcome = fmt.Sprintf("the error %.300s", c.err)
		} else if c.gave != nil {
			outcome = c.gave.String()
		}
		lines += fmt.Sprintf("\n  %s(%s)\n    returned %s", c.name, c.given, outcome)
	}
	return lines
}

// Open returns a collection whose calls are traced.
func (t *trace) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	if name == driver.SettingsCollection {
		name = t.settings
	}
	if name == "" {
		return nil, driver.Info{}, driver.ErrDenied
	}
	c, info, err := t.Driver.Open(ctx, name)
	if err != nil {
		return nil, info, t.add(tracedCall{name: "Open", given: phrase(func() string { return name }), err: err})
	}
	return traced{backend.Passing{Collection: c}, t, name}, info, nil
}

// Collections passes the call on, if the driver is a [driver.Lister].
func (t *trace) Collections(ctx context.Context) ([]string, error) {
	if lister, ok := t.Driver.(driver.Lister); ok {
		return lister.Collections(ctx)
	}
	return nil, errors.ErrUnsupported
}

// A phrase is put into words only if a case fails.
type phrase func() string

func (p phrase) String() string { return p() }

// briefRows describes rows by their number and the first of them, as it is now.
func briefRows(rows []driver.Row) phrase {
	if len(rows) == 0 {
		return func() string { return "no rows" }
	}
	n, id, fields := len(rows), rows[0].ID, maps.Clone(rows[0].Fields)
	return func() string {
		first := fmt.Sprintf("%.64q %.400s", id, withTypes(fields))
		if n == 1 {
			return "the row " + first
		}
		return fmt.Sprintf("%d rows, the first %s", n, first)
	}
}

func briefFilter(e filter.Expr) string {
	longest := 0
	filter.Translate(e, filter.Translator[bool]{And: func(...bool) bool { return true }, Or: func(...bool) bool { return true },
		Leaf: func(l filter.Leaf) (bool, filter.Extent) {
			longest = max(longest, len(l.Values))
			return true, filter.Some
		}})
	if text := e.String(); len(text) > 400 {
		return fmt.Sprintf("%.400s... (its longest list has %d values)", text, longest)
	}
	return e.String()
}

type traced struct {
	backend.Passing
	trace      *trace
	collection string
}

func (c traced) read(method string, q driver.Query, page driver.Page, err error) (driver.Page, error) {
	ids, rows := len(q.IDs), briefRows(page.Rows)
	return page, c.trace.add(tracedCall{c.collection + "." + method,
		phrase(func() string {
			size := fmt.Sprint("limit ", q.Limit)
			if method == "Get" {
				size = fmt.Sprint(ids, " ids")
			}
			return size + ", where " + briefFilter(q.Filter)
		}),
		phrase(func() string {
			if page.Done {
				return "Done, and " + rows()
			}
			return rows()
		}), err})
}

func (c traced) write(method string, given phrase, err error) error {
	return c.trace.add(tracedCall{name: c.collection + "." + method, given: given, err: err})
}

func counted(n int, what string) phrase { return func() string { return fmt.Sprint(n, " ", what) } }

func (c traced) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	rows, err := c.Collection.Get(ctx, q)
	return rows, errOf(c.read("Get", q, driver.Page{Rows: rows}, err))
}

func (c traced) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.Collection.Scan(ctx, q)
	return c.read("Scan", q, page, err)
}

func (c traced) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	page, err := c.Passing.Ordered(ctx, q, o)
	return c.read("Ordered", q, page, err)
}

func (c traced) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.Collection.Search(ctx, q)
	return c.read("Search", q, page, err)
}

func (c traced) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	page, err := c.Passing.Rank(ctx, q, corpus)
	return c.read("Rank", q, page, err)
}

func (c traced) Prepare(ctx context.Context, s driver.Schema) error {
	if err := c.Collection.Prepare(ctx, s); err != nil {
		return c.write("Prepare", func() string { return fmt.Sprintf("%.400s", fmt.Sprintf("%+v", s)) }, err)
	}
	return nil // it comes before every write, and says nothing
}

func (c traced) Put(ctx context.Context, rows []driver.Row) error {
	return c.write("Put", briefRows(rows), c.Collection.Put(ctx, rows))
}

func (c traced) Patch(ctx context.Context, rows []driver.Row) error {
	return c.write("Patch", briefRows(rows), c.Collection.Patch(ctx, rows))
}

func (c traced) Delete(ctx context.Context, ids []string) error {
	return c.write("Delete", counted(len(ids), "ids"), c.Collection.Delete(ctx, ids))
}

func (c traced) Swap(ctx context.Context, swaps []driver.Swap) error {
	return c.write("Swap", counted(len(swaps), "swaps"), c.Passing.Swap(ctx, swaps))
}

func (c traced) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return c.write("PatchIf", counted(len(patches), "patches"), c.Passing.PatchIf(ctx, patches))
}

func (c traced) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	return c.write("PatchVectors", counted(len(swaps), "swaps"), c.Passing.PatchVectors(ctx, swaps))
}
