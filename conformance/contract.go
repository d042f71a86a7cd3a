package conformance

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

func missingReadsAsEmpty(r *run) {
	name := r.collection()
	early := r.raw(name)
	r.must(early.Delete(r.ctx, []string{rowID(0)}))
	r.must(early.Patch(r.ctx, []driver.Row{{ID: rowID(0), Fields: map[string]any{"a": "x"}}}))
	r.expect(r.open(name, memgate.Options{}), ranks{})

	other := r.raw(name)
	r.must(other.Prepare(r.ctx, driver.Schema{Text: other.Info.Layout.Text}))
	r.prepare(other)
	row := r.row(0, map[string]any{"a": "x"})
	r.must(other.Put(r.ctx, []driver.Row{row}))
	r.holds(early, row)
}

func putReplaces(r *run) {
	c, _ := r.prepared()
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
	c, _ := r.prepared()
	row := r.row(0, map[string]any{"a": "old", "b": "old", c.Info.Layout.Text: "kept"})
	r.must(c.Put(r.ctx, []driver.Row{row}))
	change := map[string]any{"a": "new", "b": nil, "n": int64(3)}
	r.must(c.Patch(r.ctx, []driver.Row{{ID: rowID(1), Fields: change}, {ID: row.ID, Fields: change}}))
	row.Fields = map[string]any{"a": "new", "n": int64(3), c.Info.Layout.Text: "kept"}
	r.holds(c, row)
}

func nearestFirst(r *run) {
	c, _ := r.prepared()
	var rows []driver.Row
	for _, i := range random(0).Perm(20) {
		rows = append(rows, driver.Row{ID: rowID(i), Fields: map[string]any{"n": int64(i)}, Vector: at(0.1*float64(i+1), i)})
	}
	r.must(c.Put(r.ctx, rows))
	page, err := c.Search(r.ctx, driver.Query{Vector: query, Limit: 5})
	r.must(err)
	r.check(len(page.Rows) == 5 && !page.Done, "Search for 5 of 20 rows returned %d with Done %v, want 5 with Done false", len(page.Rows), page.Done)
	for i, row := range page.Rows {
		r.check(row.ID == rowID(i), "Search has the row with n = %v at place %d, want the one with n = %[2]d", row.Fields["n"], i)
	}
	page, err = c.Search(r.ctx, driver.Query{Vector: query, Limit: 1000})
	r.must(err)
	r.check(len(page.Rows) == 20 && page.Done, "Search for 1000 of 20 rows returned %d with Done %v, want 20 with Done true", len(page.Rows), page.Done)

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
		"Row.Measure and Page.Metric gave the hits %+v, want one with a score among %.3f", hits, scores)
}

func scanReturnsEachOnce(r *run) {
	c, _ := r.prepared()
	var rows []driver.Row
	for i := range 60 {
		rows = append(rows, r.row(i, map[string]any{"a": "wanted"}))
	}
	r.must(c.Put(r.ctx, rows))
	seen := map[string]int{}
	for page, err := range c.Pages(r.ctx, driver.Query{Filter: filter.Eq("a", "wanted"), Limit: 7}) {
		r.must(err)
		r.check(len(page) <= 7, "Scan returned %d rows, want at most its limit of 7", len(page))
		for _, row := range page {
			seen[row.ID]++
			switch len(seen) % 3 {
			case 0:
				r.must(c.Delete(r.ctx, []string{row.ID}))
			case 1:
				r.must(c.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: map[string]any{"a": "done"}}}))
			default:
				r.must(c.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: map[string]any{"b": "seen"}}}))
			}
			r.check(seen[row.ID] == 1, "Scan returned %s again, want each row once", row.ID)
		}
	}
	r.check(len(seen) == len(rows), "Scan returned %d rows while earlier ones were patched and deleted, want all %d", len(seen), len(rows))
}

func driverDimension(r *run) {
	c, _ := r.prepared()
	row := r.row(0, map[string]any{"a": "x"})
	r.must(c.Put(r.ctx, []driver.Row{row}))
	short := driver.Row{ID: row.ID, Fields: map[string]any{"a": "y"}, Vector: []float32{1, 0}}
	r.refused("Put of a short vector", c.Put(r.ctx, []driver.Row{short}), driver.ErrInvalid)
	_, err := c.Search(r.ctx, driver.Query{Vector: short.Vector, Limit: 1})
	r.refused("Search for a short vector", err, driver.ErrInvalid)
	r.holds(c, row)
}

func everyReadSeesEveryWrite(r *run) {
	name := r.collection()
	reader, writer := r.raw(name), r.raw(name)
	r.prepare(writer)
	rows := []driver.Row{r.row(0, object{"a": "x", "n": int64(1)}), r.row(1, object{"a": "y", writer.Info.Layout.Text: "text"}), r.row(2, object{"a": "z"})}
	after := func(write string, err error) {
		r.must(err)
		for range 2 { // the first answers are spoiled
			for _, a := range r.everyRead(reader, driver.Query{Vectors: true}, []string{rowID(0), rowID(1), rowID(2)}) {
				r.sameRows("after another handle's "+write+", "+a.call, a.rows, rows)
			}
		}
	}
	after("Put", writer.Put(r.ctx, rows))
	got, err := reader.Get(r.ctx, driver.Query{IDs: []string{rowID(1)}, Vectors: true})
	r.must(err)
	r.sameRows("Get of one id", got, rows[1:2])
	rows[0].Fields["a"] = "patched"
	after("Patch", writer.Patch(r.ctx, []driver.Row{{ID: rowID(0), Fields: object{"a": "patched"}}}))
	rows = rows[:2]
	after("Delete", writer.Delete(r.ctx, []string{rowID(2)}))
	reindex := schemaOf(writer)
	reindex.Reindex = true
	after("Prepare with Reindex", writer.Prepare(r.ctx, reindex))
	found := r.raw(name).Info.Dimension
	r.check(found == 0 || found == dimension, "Open returned the dimension %d, want %d or 0", found, dimension)
}

// valuesKeepTheirTypes stores values that a careless encoding, such as plain JSON, takes for one another.
func valuesKeepTheirTypes(r *run) {
	c := r.raw(r.collection())
	schema := schemaOf(c)
	schema.Fields = append(schema.Fields, driver.Field{Name: "amount", Kind: driver.Float, Optional: true}, driver.Field{Name: "flag", Kind: driver.Bool, Optional: true})
	r.must(c.Prepare(r.ctx, schema))
	values := object{"a": "1", "n": int64(1), "amount": 1.0, "flag": true, "list": []any{1.0, int64(1)}, "inner": object{"amount": 1.0, "n": int64(1)}}
	if c.Info.Fit != nil {
		maps.DeleteFunc(values, func(key string, v any) bool {
			_, exact := c.Info.Fit(key, v)
			return !exact
		})
	}
	rows := []driver.Row{r.row(0, values), r.row(1, object{"b": "x"})}
	r.must(c.Put(r.ctx, rows))
	r.must(c.Patch(r.ctx, []driver.Row{{ID: rows[1].ID, Fields: values}}))
	maps.Copy(rows[1].Fields, values)
	for _, a := range r.everyRead(c, driver.Query{Vectors: true}, idsOf(rows)) {
		r.sameRows("after a Put of one row and a Patch of another, "+a.call, a.rows, rows)
	}
}

func argumentsStay(r *run) {
	c, _ := r.prepared()
	long := func() []float32 { return append([]float32{2}, query[1:]...) }
	ids := func() []string { return []string{rowID(2), rowID(0), rowID(9), rowID(1)} }
	rows := func() []driver.Row {
		return []driver.Row{{ID: rowID(2), Fields: object{"a": "x"}, Vector: long()}, {ID: rowID(0), Fields: object{c.Info.Layout.Text: "x"}, Vector: long()}, {ID: rowID(1), Fields: object{"a": "x"}, Vector: long()}}
	}
	patches := func() []driver.Row {
		return []driver.Row{{ID: rowID(9), Fields: object{"a": "y"}}, {ID: rowID(2), Fields: object{"a": nil, "b": "y"}}}
	}
	unchanged(r, "Put", rows, func(v []driver.Row) error { return c.Put(r.ctx, v) })
	unchanged(r, "Patch", patches, func(v []driver.Row) error { return c.Patch(r.ctx, v) })
	unchanged(r, "Get", ids, func(v []string) error { return errOf(c.Get(r.ctx, driver.Query{IDs: v})) })
	unchanged(r, "Search", long, func(v []float32) error { return errOf(c.Search(r.ctx, driver.Query{Vector: v, Limit: 1})) })
	unchanged(r, "Delete", ids, func(v []string) error { return c.Delete(r.ctx, v) })
}

func unchanged[T any](r *run, name string, argument func() T, call func(T) error) {
	given := argument()
	r.must(call(given))
	same(r, "after the call, what "+name+" was given", given, argument())
}

// failuresAreErrors uses the one failure that the suite can cause. A driver may also ignore it, and do the work.
func failuresAreErrors(r *run) {
	c, _ := r.prepared()
	rows := []driver.Row{r.row(0, object{"a": "x"}), r.row(1, object{"a": "x"})}
	r.must(c.Put(r.ctx, rows))
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	read := func(call string, got []driver.Row, err error) {
		r.check(err != nil || len(got) > 0, "with a context that has ended, %s returned no rows and no error, want the error or the rows", call)
	}
	got, err := c.Get(ended, driver.Query{IDs: idsOf(rows)})
	read("Get", got, err)
	got, err = c.Sample(ended, driver.Query{})
	read("Scan", got, err)
	page, err := c.Search(ended, driver.Query{Vector: query, Limit: 2})
	read("Search", page.Rows, err)

	wrote := func(call string, err error, id string, want ...driver.Row) {
		if err == nil {
			got, err := c.Get(r.ctx, driver.Query{IDs: []string{id}, Vectors: true})
			r.must(err)
			r.sameRows("with a context that has ended, "+call+" returned no error, and then Get", got, want)
		}
	}
	added, patched := r.row(2, object{"a": "x"}), driver.Row{ID: rowID(0), Fields: object{"a": "y"}, Vector: rows[0].Vector}
	wrote("Put", c.Put(ended, []driver.Row{added}), added.ID, added)
	wrote("Patch", c.Patch(ended, []driver.Row{{ID: patched.ID, Fields: patched.Fields}}), patched.ID, patched)
	wrote("Delete", c.Delete(ended, []string{rowID(1)}), rowID(1))
}

func validIDsComeBack(r *run) {
	c, _ := r.prepared()
	valid := func(id string) bool { return c.Info.ValidID == nil || c.Info.ValidID(id) }
	r.check(valid(rowID(0)), "Info.ValidID refuses the UUID %s, want it to take every one in lower case", rowID(0))
	var rows []driver.Row
	for _, id := range []string{rowID(0), strings.ToUpper(rowID(0)), "7", "007", "note", "Note", "note ", "é", "a/b?c#d", `a'b"c\`} {
		if valid(id) {
			rows = append(rows, driver.Row{ID: id, Fields: object{"a": "x"}, Vector: r.vector()})
		}
	}
	r.must(c.Put(r.ctx, rows))
	for _, a := range r.everyRead(c, driver.Query{Vectors: true}, idsOf(rows)) {
		r.sameRows("of the ids that Info.ValidID takes, "+a.call, a.rows, rows)
	}
}

func harnessSeedsAndDrops(r *run) {
	name, row := r.collection(), r.foreign("seeded", object{"a": "x"})
	r.seed(name, row)
	got := r.stored(name, "seeded")
	r.check(got.Text == row.Text && got.Metadata["a"] == "x" && near(got.Vector, row.Vector), "after Seed, Get returned %+v\n  want %+v", got, row)
	r.must(r.h.Drop(r.ctx, name))
	r.sameRows("after Drop, Scan", r.scan(r.raw(name), driver.Query{}), nil)
}
