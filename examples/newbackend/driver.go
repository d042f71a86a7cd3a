// Package newbackend is a complete small driver, which keeps rows in memory.
// docs/contributing/new-backend.md walks through it.
package newbackend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// Database stands in for a vendor's client. The zero value is empty.
type Database struct {
	mu     sync.Mutex
	tables map[string]map[string]driver.Row
}

type collection struct {
	db   *Database
	name string
}

// Open implements driver.Driver.
func (db *Database) Open(_ context.Context, name string) (driver.Collection, driver.Info, error) {
	return collection{db, name}, driver.Info{Name: "example", Layout: driver.Layout{Text: "text"}}, nil
}

// Drop removes a collection.
func (db *Database) Drop(_ context.Context, name string) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	delete(db.tables, name)
	return nil
}

// lock returns the collection's rows, which are nil while it is missing.
func (c collection) lock() (rows map[string]driver.Row, unlock func()) {
	c.db.mu.Lock()
	return c.db.tables[c.name], c.db.mu.Unlock
}

func (c collection) Prepare(context.Context, driver.Schema) error {
	table, unlock := c.lock()
	defer unlock()
	if c.db.tables == nil {
		c.db.tables = map[string]map[string]driver.Row{}
	}
	if table == nil {
		c.db.tables[c.name] = map[string]driver.Row{}
	}
	return nil
}

func checkDimension(table map[string]driver.Row, v []float32) error {
	for _, row := range table {
		if len(row.Vector) == len(v) {
			break
		}
		return fmt.Errorf("%w: the vector has dimension %d, not %d", driver.ErrInvalid, len(v), len(row.Vector))
	}
	return nil
}

func (c collection) Put(_ context.Context, rows []driver.Row) error {
	table, unlock := c.lock()
	defer unlock()
	for _, row := range rows {
		if err := checkDimension(table, row.Vector); err != nil {
			return err
		}
		table[row.ID] = clone(row, true)
	}
	return nil
}

func (c collection) Patch(_ context.Context, patches []driver.Row) error {
	table, unlock := c.lock()
	defer unlock()
	for _, patch := range patches {
		if row, exists := table[patch.ID]; exists {
			for key, v := range patch.Fields {
				if v == nil {
					delete(row.Fields, key)
				} else {
					row.Fields[key] = cloneValue(v)
				}
			}
		}
	}
	return nil
}

func (c collection) Delete(_ context.Context, ids []string) error {
	table, unlock := c.lock()
	defer unlock()
	for _, id := range ids {
		delete(table, id)
	}
	return nil
}

// A condition is this database's native filter.
type condition func(fields map[string]any) bool

// translate shows the shape that a real driver has. Here every leaf is exact;
// one that your database cannot say is declined with filter.All.
func translate(e filter.Expr) condition {
	native, extent := filter.Translate(e, filter.Translator[condition]{
		Leaf: func(l filter.Leaf) (condition, filter.Extent) { return l.Expr().Match, filter.Some },
		And: func(parts ...condition) condition {
			return func(f map[string]any) bool {
				return !slices.ContainsFunc(parts, func(p condition) bool { return !p(f) })
			}
		},
		Or: func(parts ...condition) condition {
			return func(f map[string]any) bool { return slices.ContainsFunc(parts, func(p condition) bool { return p(f) }) }
		},
	})
	if extent != filter.Some {
		return func(map[string]any) bool { return extent == filter.All }
	}
	return native
}

// page returns copies of the first q.Limit rows that q's filter selects.
func page(rows []driver.Row, q driver.Query) driver.Page {
	selects, p := translate(q.Filter), driver.Page{Done: true, Metric: driver.SquaredDistance}
	for _, row := range rows {
		if !selects(row.Fields) {
			continue
		}
		if len(p.Rows) == q.Limit {
			p.Done = false
			break
		}
		p.Rows, p.Cursor = append(p.Rows, clone(row, q.Vectors)), row.ID
	}
	return p
}

func (c collection) Get(_ context.Context, q driver.Query) ([]driver.Row, error) {
	table, unlock := c.lock()
	defer unlock()
	var rows []driver.Row
	for _, id := range q.IDs {
		if row, exists := table[id]; exists {
			rows = append(rows, row)
		}
	}
	q.Limit = len(rows)
	return page(rows, q).Rows, nil
}

func (c collection) Scan(_ context.Context, q driver.Query) (driver.Page, error) {
	table, unlock := c.lock()
	defer unlock()
	rows := slices.SortedFunc(maps.Values(table), func(a, b driver.Row) int { return cmp.Compare(a.ID, b.ID) })
	return page(slices.DeleteFunc(rows, func(row driver.Row) bool { return row.ID <= q.Cursor }), q), nil
}

func (c collection) Search(_ context.Context, q driver.Query) (driver.Page, error) {
	table, unlock := c.lock()
	defer unlock()
	if err := checkDimension(table, q.Vector); err != nil {
		return driver.Page{}, err
	}
	rows := slices.Collect(maps.Values(table))
	for i, row := range rows {
		for j, x := range row.Vector {
			rows[i].Measure += float64((x - q.Vector[j]) * (x - q.Vector[j]))
		}
	}
	slices.SortFunc(rows, func(a, b driver.Row) int { return cmp.Compare(a.Measure, b.Measure) })
	return page(rows, q), nil
}

// clone does what a network would: nothing is shared with the caller.
func clone(row driver.Row, withVector bool) driver.Row {
	row.Fields, row.Vector = cloneValue(row.Fields).(map[string]any), slices.Clone(row.Vector)
	if !withVector {
		row.Vector = nil
	}
	return row
}

func cloneValue(v any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = cloneValue(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = cloneValue(item)
		}
		return object
	}
	return v
}
