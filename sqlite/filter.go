package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// A selection is a filter made ready for the columns. It belongs to one search.
type selection struct {
	tests []*test
	// slots returns, for each slot, exactly whether the filter matches it.
	slots selector
}

type selector func(*contents) []bool

func newSelection(e filter.Expr, under string) (s selection) {
	add := func(t *test) selector {
		s.tests = append(s.tests, t)
		return t.slots
	}
	slots, extent := filter.Translate(e, filter.Translator[selector]{
		Leaf: func(l filter.Leaf) (selector, filter.Extent) {
			t := &test{path: path{under, l.Key}}
			if l.Op == filter.OpIn && !slices.ContainsFunc(l.Values, func(v any) bool { _, ok := v.(string); return !ok }) {
				t.lookup = &l
			} else {
				t.passes = l.Expr()
			}
			return add(t), filter.Some
		},
		Deep: func(l filter.Leaf) (selector, filter.Extent) {
			passes := filter.Deep(l.Expr())
			own := add(&test{path: path{under, l.Key}, passes: passes})
			if parent, _, nested := strings.Cut(l.Key, "."); nested {
				return join(true)(own, add(&test{path: path{under, parent}, passes: passes})), filter.Some
			}
			return own, filter.Some
		},
		And: join(false),
		Or:  join(true),
	})
	if extent != filter.Some {
		return selection{slots: func(x *contents) []bool { return slices.Repeat([]bool{extent == filter.All}, len(x.rows)) }}
	}
	s.slots = slots
	return s
}

// join combines parts, of which one with the value decisive settles the result.
func join(decisive bool) func(...selector) selector {
	return func(parts ...selector) selector {
		return func(x *contents) []bool {
			joined := parts[0](x)
			for _, part := range parts[1:] {
				for slot, v := range part(x) {
					if v == decisive {
						joined[slot] = v
					}
				}
			}
			return joined
		}
	}
}

// A test is one leaf of a filter, on one column.
type test struct {
	path
	passes filter.Expr
	// lookup, in place of passes, is a list of strings. One of authors can be very long, and an Expr would build a set of it.
	lookup *filter.Leaf

	of       *column
	verdicts []bool // on the first of that column's values
}

// judge tests those of a column's values that are new to it. It needs no lock, since values only grow.
func (t *test) judge(col *column, values []any) {
	if t.lookup != nil {
		return
	}
	if t.of != col {
		t.of, t.verdicts = col, make([]bool, 0, len(values))
	}
	fields := map[string]any{}
	for _, v := range values[len(t.verdicts):] {
		fields[t.key] = v
		t.verdicts = append(t.verdicts, t.passes.Match(fields))
	}
}

func (t *test) slots(x *contents) []bool {
	col := x.column(t.path)
	if t.lookup == nil {
		t.judge(col, col.values)
		return col.spread(t.verdicts, len(x.rows))
	}
	verdicts := slices.Repeat([]bool{t.lookup.Not}, len(col.values))
	for _, v := range t.lookup.Values {
		if code, known := col.codes[v]; known {
			verdicts[code] = !t.lookup.Not
		}
	}
	return col.spread(verdicts, len(x.rows))
}

// contains returns what a WHERE clause needs for q.Contains, and args with its values.
func contains(q driver.Query, args []any) (test string, _ []any) {
	for i := 0; q.TextField == textField && i < len(q.Contains); i++ {
		for _, text := range q.Contains[i] {
			args = append(args, []byte(text))
		}
		test += " AND (0" + strings.Repeat(" OR instr(CAST(text AS BLOB), ?)", len(q.Contains[i])) + ")"
	}
	return test, args
}

// readFor is read for a statement that has q's test on the text or its hints, and so may pass over every row.
// Those take turns for half of the connections, which leaves the rest to the other reads.
func (c *collection) readFor(ctx context.Context, q driver.Query, f work) error {
	if len(q.Contains) > 0 || q.Lookup == nil && hints(q.Filter) != "" {
		select {
		case c.db.sifting <- struct{}{}:
			defer func() { <-c.db.sifting }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.read(ctx, f)
}

// containing returns the n of each row that q.Contains selects, or nil for all. The index in memory has no text.
func (c *collection) containing(ctx context.Context, q driver.Query) (map[int64]bool, error) {
	test, args := contains(q, []any{c.name})
	if test == "" {
		return nil, nil
	}
	found := map[int64]bool{}
	return found, c.readFor(ctx, q, func(ctx context.Context, tx *sql.Tx) error {
		return eachEncoded(ctx, tx, false, `WHERE collection = ?`+test, args, func(n int64, _ string, _ encoded, _ []byte) { found[n] = true })
	})
}

// Explain returns q's filter as it is, since this backend evaluates it in memory.
func (c *collection) Explain(_ context.Context, q driver.Query) (string, error) {
	return fmt.Sprint(q.Filter), nil
}
