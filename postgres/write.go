package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
)

// putTries is how often Put starts again because another writer has added one of
// its ids. It is bounded because a row that a policy hides looks like that for ever.
const putTries = 100

// A change is what a write does to the rows that it has locked.
type change struct {
	inserts, updates []stored
	deletes          []string
}

// write locks the rows with the items' ids, lets decide add to a change for
// each item, and makes that change. row is nil if there is none. An item with no id
// has no row to lock.
//
// It cannot deadlock with another. It locks in the order of the ids, then
// inserts in one order, which waits for no row that is only locked. What it
// then updates and deletes it has locked, so those wait for nothing.
func write[T any](ctx context.Context, c *collection, items []T, idOf func(T) string, decide func(t *table, item T, row *stored, ch *change) error) error {
	t, err := c.table(ctx)
	if err != nil {
		return err
	}
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = idOf(item)
	}
	plan := func(t *table, locked []stored) (ch change, err error) {
		rows := map[string]*stored{}
		for i, s := range locked {
			rows[s.id] = &locked[i]
		}
		for i := 0; err == nil && i < len(items); i++ {
			err = decide(t, items[i], rows[ids[i]], &ch)
		}
		return ch, err
	}
	if t != nil {
		err = c.forget(c.transact(ctx, func(tx pgx.Tx) error { return c.change(ctx, tx, t, ids, plan) }))
		if code(err) != undefinedTable {
			return err
		}
	}
	ch, err := plan(&table{}, nil)
	if len(ch.inserts) > 0 {
		return errors.New("the collection has been dropped: write again to create it")
	}
	return err
}

func (c *collection) change(ctx context.Context, tx pgx.Tx, t *table, ids []string, plan func(*table, []stored) (change, error)) error {
	if !t.unique { // no index can tell that another writer is adding the same id
		if err := takeTurns(ctx, tx, t.nameFor(c.name)); err != nil {
			return err
		}
	}
	args := c.args()
	locked, err := t.lock(ctx, tx, ids, args)
	if err != nil {
		return err
	}
	ch, err := plan(t, locked)
	for _, rows := range [][]stored{ch.inserts, ch.updates} {
		if err == nil && len(rows) > 0 && rows[0].vector != nil {
			err = t.checkDimension(ctx, tx, rows[0].vector)
		}
	}
	if err == nil && len(ch.inserts) > 0 {
		err = c.insert(ctx, tx, t, ch.inserts)
	}
	if err == nil && len(ch.updates) > 0 {
		names, values, from := t.source(ch.updates, nil, args)
		sql := fmt.Sprintf("UPDATE %s t SET (%s) = ROW(%s) FROM %s WHERE t.%s = u.id::%s AND %s", t.relation, names, values, from, quote(t.ID), t.idType, t.shows())
		err = t.changeAll(ctx, tx, "UPDATE", len(ch.updates), sql, binary, args)
	}
	if err == nil && len(ch.deletes) > 0 {
		deletes := slices.Compact(slices.Sorted(slices.Values(ch.deletes)))
		err = t.changeAll(ctx, tx, "DELETE", len(deletes), "DELETE FROM "+t.relation+" t WHERE "+t.among(deletes, args)+" AND "+t.owns(), pgx.QueryExecModeExec, args)
	}
	if len(locked) < len(ids) && (err == nil && len(ch.inserts) == 0 || errors.Is(err, driver.ErrChanged)) {
		return cmp.Or(t.checkLockable(ctx, tx, ids, args), err)
	}
	return err
}

func (t *table) lock(ctx context.Context, tx pgx.Tx, ids []string, args pgx.NamedArgs) ([]stored, error) {
	if !slices.ContainsFunc(ids, func(id string) bool { return id != "" }) {
		return nil, nil
	}
	return t.fetch(ctx, tx, parts{fields: true}, t.relation+" t WHERE "+t.named(ids, args)+" AND "+t.shows()+" ORDER BY t."+quote(t.ID)+" FOR UPDATE OF t", args)
}

// binary is the mode that sends vectors as bytes, for a second round trip. A
// pooler keeps the two together only inside a transaction.
const binary = pgx.QueryExecModeDescribeExec

// source returns the columns to write, their values, and the rows u that those
// come from. It includes the vector if the rows have one, and the others that they restore.
func (t *table) source(rows []stored, others []column, args pgx.NamedArgs) (names, values, from string) {
	var vectors []float32
	texts := make([][]*string, 1+len(t.columns)+len(others))
	for _, s := range rows {
		vectors = append(vectors, s.vector...)
		for i, text := range slices.Concat([]*string{s.metadata}, s.values, s.others[:len(others)]) {
			texts[i] = append(texts[i], text)
		}
	}
	args["id"] = keysOf(rows)
	args["vectors"] = vectors
	var set, to []string
	arrays := "@id::text[]"
	aliases := "id"
	for i, c := range slices.Concat([]column{{Name: t.Metadata, Type: t.jsonType}}, t.columns, others) {
		alias := fmt.Sprint("c", i)
		args[alias] = texts[i]
		arrays += ", @" + alias + "::text[]"
		aliases += ", " + alias
		set = append(set, quote(c.Name))
		to = append(to, "u."+alias+"::"+c.Type)
	}
	if n := len(rows[0].vector); n > 0 {
		set = append(set, quote(t.Vector))
		to = append(to, fmt.Sprintf("(@vectors::real[])[(u.n - 1) * %d + 1 : u.n * %[1]d]::%s", n, t.vectorType))
	}
	return strings.Join(set, ", "), strings.Join(to, ", "), "unnest(" + arrays + ") WITH ORDINALITY u (" + aliases + ", n)"
}

// put adds a whole row to the change.
func (ch *change) put(t *table, row driver.Row, old *stored) error {
	s, err := t.encode(row)
	if old == nil {
		return cmp.Or(err, add(&ch.inserts, s))
	}
	if err == nil {
		s, err = s.moveTo(old.key)
	}
	return cmp.Or(err, add(&ch.updates, s))
}

// add appends a row with a vector to rows, whose vectors are sent as one list.
func add(rows *[]stored, s stored) error {
	*rows = append(*rows, s)
	switch first := (*rows)[0].vector; {
	case len(s.vector) == 0:
		return invalid("row %q has no vector", s.id)
	case len(s.vector) != len(first):
		return invalid("the vectors have dimensions %d and %d", len(first), len(s.vector))
	}
	return nil
}

// is reports whether row has the fields was, or is missing if was is nil.
func (t *table) is(row *stored, was map[string]any) bool {
	return row == nil && was == nil || row != nil && reflect.DeepEqual(t.fields(*row), was)
}

func rowID(row driver.Row) string { return row.ID }
func swapID(s driver.Swap) string { return s.Row.ID }

// Put stores rows in one transaction.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	err := driver.ErrChanged
	for try := 0; try < putTries && errors.Is(err, driver.ErrChanged); try++ {
		// A lock takes the grant to update, which a role that only adds links should not have.
		idOf := rowID
		if try == 0 && !slices.ContainsFunc(rows, func(row driver.Row) bool { return !row.Fresh }) {
			idOf = func(driver.Row) string { return "" }
		}
		err = write(ctx, c, rows, idOf, func(t *table, row driver.Row, old *stored, ch *change) error { return ch.put(t, row, old) })
	}
	return err
}

// Swap puts and deletes rows in one transaction, if they are all as they were read.
func (c *collection) Swap(ctx context.Context, swaps []driver.Swap) error {
	return write(ctx, c, swaps, swapID, func(t *table, s driver.Swap, old *stored, ch *change) error {
		switch {
		case !t.is(old, s.Was):
			return driver.ErrChanged
		case !s.Delete:
			return ch.put(t, s.Row, old)
		case old != nil:
			ch.deletes = append(ch.deletes, old.key)
		}
		return nil
	})
}

// Delete removes rows in one transaction.
func (c *collection) Delete(ctx context.Context, ids []string) error {
	return write(ctx, c, ids, func(id string) string { return id }, func(_ *table, _ string, old *stored, ch *change) error {
		if old != nil {
			ch.deletes = append(ch.deletes, old.key)
		}
		return nil
	})
}

// Patch sets fields of the rows that exist, in one transaction.
func (c *collection) Patch(ctx context.Context, rows []driver.Row) error {
	return write(ctx, c, rows, rowID, func(t *table, row driver.Row, old *stored, ch *change) error {
		return ch.patch(t, driver.Patch{ID: row.ID, Fields: row.Fields}, old)
	})
}

// PatchIf sets fields of the rows that are as they were read, in one transaction.
func (c *collection) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return write(ctx, c, patches, func(p driver.Patch) string { return p.ID }, func(t *table, p driver.Patch, old *stored, ch *change) error {
		if !t.is(old, p.Was) {
			return nil
		}
		return ch.patch(t, p, old)
	})
}

func (ch *change) patch(t *table, p driver.Patch, old *stored) error {
	if old == nil {
		return nil
	}
	err := t.apply(p, old)
	ch.updates = append(ch.updates, *old)
	return err
}

// PatchVectors replaces vectors in one transaction, if their rows are all as they were read.
func (c *collection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	return write(ctx, c, swaps, swapID, func(t *table, s driver.Swap, old *stored, ch *change) error {
		if old == nil || !t.is(old, s.Was) {
			return driver.ErrChanged
		}
		old.vector = s.Row.Vector
		return add(&ch.updates, *old)
	})
}
