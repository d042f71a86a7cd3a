package sqlite

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
)

// contents is what a search needs of every row, kept in memory with each row
// in a slot. The zero value is an index not yet loaded.
type contents struct {
	shape
	change     int64         // the last one applied
	slots      map[int64]int // by the row's n
	rows       []int64       // each slot's n
	ids        []string      // each slot's id
	vectors    [][]float32   // prepared for the distance; nil for a row with none
	vectorless int           // how many of them are nil
	columns    columns
	keys       keySet
	meanwhile  map[string]map[string]any    // by id, the fields of the rows that are added while columns are read; else nil
	keywords   *keywords                    // nil until the first search by keyword
	note       func(driver.Row) driver.Note // nil until the first search with a judge
	notes      []driver.Note
}

// needs are the parts of an index that are loaded only when a search uses them.
type needs struct {
	tests    []*test
	keywords bool
	note     func(driver.Row) driver.Note
}

// changeLogRange returns the first and the last change that the log holds, or zeros.
func changeLogRange(ctx context.Context, tx *sql.Tx) (first, last int64, err error) {
	err = tx.QueryRowContext(ctx, `SELECT coalesce((SELECT min(change) FROM memgate_changes), 0),
		coalesce((SELECT max(change) FROM memgate_changes), 0)`).Scan(&first, &last)
	return first, last, err
}

// has leaves out the columns, which can be added without reading the rest again.
func (x *contents) has(need needs) bool {
	return x.slots != nil && (x.keywords != nil || !need.keywords) && (x.note != nil || need.note == nil)
}

// stale reports whether the keywords are mostly of rows that have gone.
func (x *contents) stale() bool { return x.keywords != nil && x.outgrown(len(x.keywords.slots)) }

// outgrown reports whether a list of this length, to which each row adds at most once, is mostly of rows that have gone.
func (x *contents) outgrown(length int) bool { return length > 2*len(x.rows)+1000 }

// blank returns empty contents with the parts that x has and those that are needed.
func (x *contents) blank(need needs) *contents {
	next := &contents{slots: map[int64]int{}, columns: columns{}, keys: keySet{}}
	for _, t := range need.tests {
		next.columns[t.path] = newColumn()
	}
	for p, col := range x.columns {
		next.columns[p] = newColumn()
		next.columns[p].used.Store(col.used.Load())
	}
	next.note = x.note
	if need.note != nil {
		next.note = need.note
	}
	if need.keywords || x.keywords != nil {
		next.keywords = &keywords{lists: map[string]*[]posting{}}
	}
	return next
}

// fill reads the whole collection into blank contents, as of the change that tx sees.
func (c *collection) fill(ctx context.Context, tx *sql.Tx, x *contents, change int64) (err error) {
	x.change = change
	x.shape, err = c.shape(ctx, tx)
	if err != nil {
		return err
	}
	const clause = `WHERE collection = ?`
	args := []any{c.name}
	err = eachRow(ctx, tx, true, clause, args, x.add)
	if err != nil || x.keywords == nil {
		return err
	}
	x.keywords.grow(len(x.rows))
	return eachTerms(ctx, tx, clause, args, x.addTerms)
}

// update is a stretch of the change log. It is read whole before it is
// applied, so a read that is cut short leaves the index as it was.
type update struct {
	from, to int64
	shape    shape
	changed  []int64
	rows     map[int64]driver.Row // those of changed that are in the collection
	terms    map[int64]string     // nil unless they were asked for
}

func (c *collection) readUpdate(ctx context.Context, tx *sql.Tx, from, to int64, terms bool) (u update, err error) {
	u = update{from: from, to: to, rows: map[int64]driver.Row{}}
	u.shape, err = c.shape(ctx, tx)
	if err != nil {
		return u, err
	}
	const changed = `SELECT DISTINCT n FROM memgate_changes WHERE change > ?`
	rows, err := tx.QueryContext(ctx, changed, from)
	if err != nil {
		return u, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var n int64
		if err := rows.Scan(&n); err != nil {
			return u, err
		}
		u.changed = append(u.changed, n)
	}
	if err := rows.Err(); err != nil {
		return u, err
	}
	// The plus keeps SQLite from walking the whole collection.
	const clause = `WHERE n IN (` + changed + `) AND +collection = ?`
	args := []any{from, c.name}
	err = eachRow(ctx, tx, true, clause, args, func(n int64, row driver.Row) { u.rows[n] = row })
	if err != nil || !terms {
		return u, err
	}
	u.terms = map[int64]string{}
	return u, eachTerms(ctx, tx, clause, args, func(n int64, terms string) { u.terms[n] = terms })
}

// apply brings x to the end of u, if x is somewhere within it.
func (x *contents) apply(u update) {
	if x.slots == nil || x.change < u.from || x.change >= u.to {
		return
	}
	x.change, x.shape = u.to, u.shape
	for _, n := range u.changed {
		x.remove(n)
		row, exists := u.rows[n]
		if !exists {
			continue
		}
		x.add(n, row)
		if x.keywords != nil {
			x.keywords.grow(len(x.rows))
			x.addTerms(n, u.terms[n])
		}
	}
	maps.DeleteFunc(x.columns, func(_ path, col *column) bool { return x.outgrown(len(col.values)) })
}

func (x *contents) addTerms(n int64, terms string) { x.keywords.add(x.slots[n], terms) }

func (x *contents) add(n int64, row driver.Row) {
	if len(row.Vector) != x.dimension || x.dimension == 0 {
		row.Vector = nil
		x.vectorless++
	}
	if x.note != nil {
		x.notes = append(x.notes, x.note(row))
	}
	if x.meanwhile != nil {
		x.meanwhile[row.ID] = row.Fields
	}
	for p, v := range eachField(row.Fields) {
		x.keys.add(p)
		x.columns.set(p, len(x.rows), v)
	}
	x.slots[n] = len(x.rows)
	x.rows = append(x.rows, n)
	x.ids = append(x.ids, row.ID)
	x.vectors = append(x.vectors, x.distance.prepare(row.Vector))
}

// remove moves the last slot into the one that it frees.
func (x *contents) remove(n int64) {
	slot, exists := x.slots[n]
	if !exists {
		return
	}
	if x.vectors[slot] == nil {
		x.vectorless--
	}
	x.slots[x.rows[len(x.rows)-1]] = slot
	delete(x.slots, n)
	x.rows = swapRemove(x.rows, slot)
	x.ids = swapRemove(x.ids, slot)
	x.vectors = swapRemove(x.vectors, slot)
	if x.note != nil {
		x.notes = swapRemove(x.notes, slot)
	}
	if x.keywords != nil {
		x.keywords.remove(slot)
	}
	for _, col := range x.columns {
		col.move(len(x.rows), slot)
	}
}

// swapRemove removes s[i] by moving the last element into its place.
func swapRemove[T any](s []T, i int) []T {
	last := len(s) - 1
	s[i] = s[last]
	return slices.Delete(s, last, len(s))
}
