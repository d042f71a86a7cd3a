package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/value"
)

// path is a key that a filter has asked about.
type path struct{ under, key string }

// A column holds one key of every row. A test is made once for each different
// value, however many rows have it.
type column struct {
	values []any
	codes  map[any]int // positions in values, for those that can be map keys
	slots  []int       // each slot's position in values
}

func newColumn() *column { return &column{codes: map[any]int{}} }

func (c *column) add(v any) {
	shared := v == nil || value.IsScalar(v)
	code, known := 0, false
	if shared {
		code, known = c.codes[v]
	}
	if !known {
		code = len(c.values)
		c.values = append(c.values, v)
		if shared {
			c.codes[v] = code
		}
	}
	c.slots = append(c.slots, code)
}

// test returns, for each slot, whether l matches it.
func (c *column) test(l filter.Leaf) []bool {
	return c.bySlot(c.testValues(l))
}

func (c *column) bySlot(byCode []bool) []bool {
	bySlot := make([]bool, len(c.slots))
	for slot, code := range c.slots {
		bySlot[slot] = byCode[code]
	}
	return bySlot
}

func (c *column) testValues(l filter.Leaf) []bool {
	if l.Op == filter.OpIn && !slices.ContainsFunc(l.Values, func(v any) bool { _, ok := v.(string); return !ok }) {
		// A list of authors can be very long, and l.Expr would build a set of it.
		byCode := slices.Repeat([]bool{l.Not}, len(c.values))
		for _, v := range l.Values {
			if code, known := c.codes[v]; known {
				byCode[code] = !l.Not
			}
		}
		return byCode
	}
	return c.match(l.Expr(), l.Key)
}

// match returns, for each of the column's values, whether e matches a row that has it under key.
func (c *column) match(e filter.Expr, key string) []bool {
	byCode := make([]bool, len(c.values))
	fields := map[string]any{}
	for code, v := range c.values {
		fields[key] = v
		byCode[code] = e.Match(fields)
	}
	return byCode
}

// paths returns the columns that e needs.
func paths(e filter.Expr, under string) (all []path) {
	filter.Translate(e, filter.Translator[bool]{
		Leaf: func(l filter.Leaf) (bool, filter.Extent) {
			all = append(all, path{under, l.Key})
			return true, filter.Some
		},
		Deep: func(l filter.Leaf) (bool, filter.Extent) {
			all = append(all, path{under, l.Key}, path{under, parent(l.Key)})
			return true, filter.Some
		},
		And: func(...bool) bool { return true },
		Or:  func(...bool) bool { return true },
	})
	return all
}

// parent returns the object that a deep test on key looks into, or key if there is none.
func parent(key string) string {
	key, _, _ = strings.Cut(key, ".")
	return key
}

// selected returns, for each slot, exactly whether e matches it.
func (x *contents) selected(e filter.Expr, under string) []bool {
	// One part with the value decisive settles the result.
	join := func(decisive bool) func(...[]bool) []bool {
		return func(parts ...[]bool) []bool {
			for _, part := range parts[1:] {
				for slot, v := range part {
					if v == decisive {
						parts[0][slot] = v
					}
				}
			}
			return parts[0]
		}
	}
	slots, extent := filter.Translate(e, filter.Translator[[]bool]{
		Leaf: func(l filter.Leaf) ([]bool, filter.Extent) {
			return x.columns[path{under, l.Key}].test(l), filter.Some
		},
		Deep: func(l filter.Leaf) ([]bool, filter.Extent) {
			test := func(key string) []bool {
				c := x.columns[path{under, key}]
				return c.bySlot(c.match(filter.Deep(l.Expr()), key))
			}
			return join(true)(test(l.Key), test(parent(l.Key))), filter.Some
		},
		And: join(false),
		Or:  join(true),
	})
	if extent != filter.Some {
		return slices.Repeat([]bool{extent == filter.All}, len(x.rows))
	}
	return slots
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

// containing returns the n of each row that q.Contains selects, or nil for all. The index in memory has no text.
func (c *collection) containing(ctx context.Context, q driver.Query) (map[int64]bool, error) {
	test, args := contains(q, []any{c.name})
	if test == "" {
		return nil, nil
	}
	found := map[int64]bool{}
	return found, c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return eachEncoded(ctx, tx, false, `WHERE collection = ?`+test, args, func(n int64, _ string, _ encoded, _ []byte) { found[n] = true })
	})
}

// Explain returns q's filter as it is, since this backend evaluates it in memory.
func (c *collection) Explain(_ context.Context, q driver.Query) (string, error) {
	return fmt.Sprint(q.Filter), nil
}
