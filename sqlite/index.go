package sqlite

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"sync"

	"github.com/memgate/memgate/driver"
)

// maxColumns bounds the memory that filters on ever new keys can take.
const maxColumns = 64

// index is what a search needs of every row, kept in memory. Each search first
// brings it up to date from the change log.
type index struct {
	mu sync.RWMutex
	contents
}

// contents holds each row in a slot. The zero value is an index not yet loaded.
type contents struct {
	change    int64 // the last one applied
	dimension int
	slots     map[int64]int // by the row's n
	rows      []int64       // each slot's n
	vectors   [][]float32   // of length one, or zero; nil for a row with none
	columns   map[path]*column
}

// current runs f on an index that is up to date and has columns for paths.
func (c *collection) current(ctx context.Context, tx *sql.Tx, paths []path, f func(*contents) error) error {
	var first, last int64
	err := tx.QueryRowContext(ctx, `SELECT coalesce((SELECT min(change) FROM memgate_changes), 0),
		coalesce((SELECT max(change) FROM memgate_changes), 0)`).Scan(&first, &last)
	if err != nil {
		return err
	}
	x := &c.index
	x.mu.RLock()
	if x.has(paths) && x.change >= last {
		defer x.mu.RUnlock()
		return f(&x.contents)
	}
	x.mu.RUnlock()

	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case !x.has(paths) || x.change < first-1 || x.stale():
		err = c.reload(ctx, tx, paths, last)
	case x.change < last:
		err = c.catchUp(ctx, tx, last)
	}
	if err != nil {
		x.contents = contents{}
		return err
	}
	return f(&x.contents)
}

func (x *contents) has(paths []path) bool {
	return x.slots != nil && !slices.ContainsFunc(paths, func(p path) bool { return x.columns[p] == nil })
}

// stale reports whether a column is mostly values that no row has any more.
func (x *contents) stale() bool {
	for _, col := range x.columns {
		if len(col.values) > 2*len(x.rows)+1000 {
			return true
		}
	}
	return false
}

func (c *collection) reload(ctx context.Context, tx *sql.Tx, paths []path, change int64) (err error) {
	x := &c.index.contents
	columns := map[path]*column{}
	for _, p := range paths {
		columns[p] = newColumn()
	}
	for p := range x.columns {
		if len(columns) < maxColumns {
			columns[p] = newColumn()
		}
	}
	*x = contents{change: change, slots: map[int64]int{}, columns: columns}
	if x.dimension, err = c.dimension(ctx, tx); err != nil {
		return err
	}
	return each(ctx, tx, true, `WHERE collection = ?`, []any{c.name}, x.add)
}

func (c *collection) catchUp(ctx context.Context, tx *sql.Tx, change int64) (err error) {
	x := &c.index.contents
	if x.dimension, err = c.dimension(ctx, tx); err != nil {
		return err
	}
	const changed = `SELECT n FROM memgate_changes WHERE change > ?`
	rows, err := tx.QueryContext(ctx, changed, x.change)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var n int64
		if err := rows.Scan(&n); err != nil {
			return err
		}
		x.remove(n)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	// The plus keeps SQLite from walking the whole collection.
	err = each(ctx, tx, true, `WHERE n IN (`+changed+`) AND +collection = ?`, []any{x.change, c.name}, x.add)
	x.change = change
	return err
}

func (x *contents) add(n int64, row driver.Row) {
	if len(row.Vector) != x.dimension {
		row.Vector = nil
	}
	x.slots[n] = len(x.rows)
	x.rows, x.vectors = append(x.rows, n), append(x.vectors, normalise(row.Vector))
	for p, col := range x.columns {
		col.add(filtered(row, p.under)[p.key])
	}
}

// remove moves the last slot into the one that it frees.
func (x *contents) remove(n int64) {
	slot, exists := x.slots[n]
	if !exists {
		return
	}
	x.slots[x.rows[len(x.rows)-1]] = slot
	delete(x.slots, n)
	x.rows, x.vectors = cut(x.rows, slot), cut(x.vectors, slot)
	for _, col := range x.columns {
		col.slots = cut(col.slots, slot)
	}
}

func cut[T any](s []T, i int) []T {
	last := len(s) - 1
	s[i] = s[last]
	return slices.Delete(s, last, len(s))
}

// normalise scales v to length one, in place. A vector with no direction becomes zero.
func normalise(v []float32) []float32 {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		clear(v)
		return v
	}
	scale := 1 / math.Sqrt(squares)
	for i, x := range v {
		v[i] = float32(float64(x) * scale)
	}
	return v
}
