package conformance

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
)

// prepared returns a new collection that can hold the fields a, b and n.
func (r *run) prepared() *backend.Collection {
	c := r.raw(r.collection())
	r.prepare(c)
	r.prepare(c)
	return c
}

func (r *run) prepare(c *backend.Collection) {
	r.must(c.Prepare(r.ctx, driver.Schema{Dimension: dimension, Text: c.Info.Layout.Text, Fields: []driver.Field{
		{Name: "a", Index: true}, {Name: "b"}, {Name: "n", Kind: driver.Int, Index: true},
	}}))
}

func rowID(i int) string { return uuid.Named(fmt.Sprint("row ", i)) }

func (r *run) row(i int, fields map[string]any) driver.Row {
	return driver.Row{ID: rowID(i), Fields: fields, Vector: r.vector()}
}

// holds checks the one row that c has among the first ten ids.
func (r *run) holds(c *backend.Collection, want driver.Row) {
	ids := make([]string, 10)
	for i := range ids {
		ids[i] = rowID(i)
	}
	rows, err := c.Get(r.ctx, driver.Query{IDs: ids, Vectors: true})
	r.must(err)
	r.check(len(rows) == 1, "Get returned %d rows, want 1", len(rows))
	for _, row := range rows {
		same(r, "the row's fields", row.Fields, want.Fields)
		r.check(row.ID == want.ID && near(row.Vector, want.Vector), "got row %s %v, want %s %v", row.ID, row.Vector, want.ID, want.Vector)
		clear(row.Fields) // they are the caller's
		clear(row.Vector)
	}
}

func missingReadsAsEmpty(r *run) {
	name := r.collection()
	early := r.raw(name)
	r.must(early.Delete(r.ctx, []string{rowID(0)}))
	r.must(early.Patch(r.ctx, []driver.Row{{ID: rowID(0), Fields: map[string]any{"a": "x"}}}))
	r.expect(r.open(name, memgate.Options{}), ranks{})

	other := r.raw(name)
	r.prepare(other)
	row := r.row(0, map[string]any{"a": "x"})
	r.must(other.Put(r.ctx, []driver.Row{row}))
	r.holds(early, row)
}

func putReplaces(r *run) {
	c := r.prepared()
	first := r.row(0, map[string]any{"a": "old", "b": "old", "n": int64(1), c.Info.Layout.Text: "old"})
	r.must(c.Put(r.ctx, []driver.Row{first, r.row(1, map[string]any{"a": "x"})}))
	second := r.row(0, map[string]any{"a": "new"})
	given := driver.Row{ID: second.ID, Fields: maps.Clone(second.Fields), Vector: slices.Clone(second.Vector)}
	r.must(c.Put(r.ctx, []driver.Row{given}))
	same(r, "what Put was given", given, second)
	clear(given.Fields)
	clear(given.Vector)
	r.must(c.Delete(r.ctx, []string{rowID(1), rowID(2)}))
	r.holds(c, second)
	r.holds(c, second)
}

func patchKeepsTheRest(r *run) {
	c := r.prepared()
	row := r.row(0, map[string]any{"a": "old", "b": "old", c.Info.Layout.Text: "kept"})
	r.must(c.Put(r.ctx, []driver.Row{row}))
	change := map[string]any{"a": "new", "b": nil, "n": int64(3)}
	r.must(c.Patch(r.ctx, []driver.Row{{ID: rowID(1), Fields: change}, {ID: row.ID, Fields: change}}))
	row.Fields = map[string]any{"a": "new", "n": int64(3), c.Info.Layout.Text: "kept"}
	r.holds(c, row)
}

func nearestFirst(r *run) {
	c := r.prepared()
	var rows []driver.Row
	for _, i := range random(0).Perm(20) {
		rows = append(rows, driver.Row{ID: rowID(i), Fields: map[string]any{"n": int64(i)}, Vector: at(0.1*float64(i+1), i)})
	}
	r.must(c.Put(r.ctx, rows))
	page, err := c.Search(r.ctx, driver.Query{Vector: query, Limit: 5})
	r.must(err)
	r.check(len(page.Rows) == 5 && !page.Done, "5 of 20 rows: got %d, and Done is %v", len(page.Rows), page.Done)
	for i, row := range page.Rows {
		r.check(row.ID == rowID(i), "place %d holds row %v", i, row.Fields["n"])
	}
	page, err = c.Search(r.ctx, driver.Query{Vector: query, Limit: 1000})
	r.must(err)
	r.check(len(page.Rows) == 20 && page.Done, "1000 of 20 rows: got %d, and Done is %v", len(page.Rows), page.Done)

	s, _ := r.store()
	v := at(1, 1)
	r.put(s, "", memgate.Record{ID: "a", Vector: v})
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query})
	r.must(err)
	manhattan := 0.0
	for i := range v {
		manhattan += math.Abs(float64(v[i] - query[i]))
	}
	scores := []float64{math.Cos(1), 1 / (1 + 2*math.Sin(0.5)), 1 / (1 + manhattan)}
	r.check(len(hits) == 1 && slices.ContainsFunc(scores, func(s float64) bool { return math.Abs(s-hits[0].Score) < 1e-3 }),
		"got %+v, want one hit with a score among %.3f", hits, scores)
}

func scanReturnsEachOnce(r *run) {
	c := r.prepared()
	var rows []driver.Row
	for i := range 60 {
		rows = append(rows, r.row(i, map[string]any{"a": "wanted"}))
	}
	r.must(c.Put(r.ctx, rows))
	seen := map[string]int{}
	for page, err := range c.Pages(r.ctx, driver.Query{Filter: filter.Eq("a", "wanted"), Limit: 7}) {
		r.must(err)
		r.check(len(page) <= 7, "a page of 7 has %d rows", len(page))
		for _, row := range page {
			switch seen[row.ID]++; len(seen) % 3 {
			case 0:
				r.must(c.Delete(r.ctx, []string{row.ID}))
			case 1:
				r.must(c.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: map[string]any{"a": "done"}}}))
			default:
				r.must(c.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: map[string]any{"b": "seen"}}}))
			}
			r.check(seen[row.ID] == 1, "the scan returned %s again", row.ID)
		}
	}
	r.check(len(seen) == len(rows), "the scan returned %d of %d rows", len(seen), len(rows))
}

func driverDimension(r *run) {
	c := r.prepared()
	row := r.row(0, map[string]any{"a": "x"})
	r.must(c.Put(r.ctx, []driver.Row{row}))
	short := driver.Row{ID: row.ID, Fields: map[string]any{"a": "y"}, Vector: []float32{1, 0}}
	r.refused("Put of a short vector", c.Put(r.ctx, []driver.Row{short}), driver.ErrInvalid)
	_, err := c.Search(r.ctx, driver.Query{Vector: short.Vector, Limit: 1})
	r.refused("Search for a short vector", err, driver.ErrInvalid)
	r.holds(c, row)
}
