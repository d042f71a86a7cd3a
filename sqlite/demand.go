package sqlite

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/memgate/memgate/driver"
)

// This file decides which columns are in memory, and reads them.

const (
	// maxColumns bounds the memory that filters on ever new keys can take. Running searches can hold more.
	maxColumns = 128
	// rowsPerRead bounds how long a read that passes over many rows holds a connection.
	rowsPerRead = 1000
)

// demand is what the searches ask of the columns.
type demand struct {
	clock atomic.Int64 // orders their uses

	mu   sync.Mutex
	held map[path]int // by how many tests of the searches that are running
}

// hold asks for the columns of tests, and keeps them in memory until release is called.
func (d *demand) hold(tests []*test) (release func()) {
	d.count(tests, 1)
	return func() { d.count(tests, -1) }
}

func (d *demand) count(tests []*test, by int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held == nil {
		d.held = map[path]int{}
	}
	for _, t := range tests {
		d.held[t.path] += by
		if d.held[t.path] == 0 {
			delete(d.held, t.path)
		}
	}
}

func (d *demand) now() map[path]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.held)
}

// addColumns reads the columns that any search is waiting for, in one pass over the rows.
// So a search waits for at most two passes, however many others want new columns.
func (c *collection) addColumns(ctx context.Context) error {
	fresh := c.index.beginColumns()
	defer c.index.endColumns()
	for q := (driver.Query{Limit: rowsPerRead}); len(fresh.columns) > 0; {
		page, err := c.scanFile(ctx, q)
		if err != nil {
			return err
		}
		for _, row := range page.Rows {
			fresh.add(row.ID, row.Fields)
		}
		if page.Done {
			break
		}
		q.Cursor = page.Cursor
	}
	c.index.adopt(fresh)
	return nil
}

// newColumns are being read, with the rows in slots of their own.
type newColumns struct {
	columns columns
	slots   map[string]int // by id
	count   int            // of the slots
}

// add gives a row a slot, in place of any that it has.
func (n *newColumns) add(id string, fields map[string]any) {
	for p, v := range eachField(fields) {
		n.columns.set(p, n.count, v)
	}
	n.slots[id] = n.count
	n.count++
}

// beginColumns returns the missing columns, empty, and starts to note the rows that change while those are read.
func (x *index) beginColumns() *newColumns {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.meanwhile = map[string]map[string]any{}
	fresh := &newColumns{columns: columns{}, slots: map[string]int{}}
	for p := range x.demand.now() {
		if x.column(p) == nil {
			fresh.columns[p] = newColumn()
		}
	}
	return fresh
}

func (x *index) endColumns() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.meanwhile = nil
}

// adopt adds fresh columns, unless the contents have been replaced since beginColumns.
func (x *index) adopt(fresh *newColumns) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.meanwhile == nil {
		return
	}
	for id, fields := range x.meanwhile {
		fresh.add(id, fields)
	}
	slots := slices.Repeat([]int{-1}, fresh.count)
	for slot, id := range x.ids {
		if from, read := fresh.slots[id]; read {
			slots[from] = slot
		}
	}
	for p, col := range fresh.columns {
		col.renumber(slots)
		x.columns[p] = col
	}
	x.evict()
}

// evict drops the columns past maxColumns that have gone unused for longest. It keeps those that are held, and the gate's.
func (x *index) evict() {
	held := x.demand.now()
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(x.columns)), func(p path) bool {
		return held[p] > 0 || p.key == "trust" || strings.HasPrefix(p.key, driver.Prefix)
	})
	slices.SortFunc(idle, func(a, b path) int { return cmp.Compare(x.columns[b].used.Load(), x.columns[a].used.Load()) })
	for _, p := range idle[min(len(idle), maxColumns):] {
		delete(x.columns, p)
	}
}
