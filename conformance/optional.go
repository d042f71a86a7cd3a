package conformance

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// optional opens a collection for calls that, unlike those of raw, do not stand in for a missing interface.
func (r *run) optional(name string) backend.Passing {
	c, _, err := r.h.Driver.Open(r.ctx, name)
	r.must(err)
	r.opened = append(r.opened, backend.Passing{Collection: c})
	return backend.Passing{Collection: c}
}

// swaps reports whether the driver writes only to the row that was read.
func (r *run) swaps(collection string) bool {
	return r.has("driver.Swapper", r.optional(collection).Swap(r.ctx, []driver.Swap{{Row: driver.Row{ID: rowID(0)}, Delete: true}}))
}

func rankAgreesWithSearch(r *run) {
	c := r.raw(r.collection())
	page, err := c.Rank(r.ctx, driver.Query{Vector: query, Limit: 1}, filter.Expr{})
	r.needs("driver.Ranker", err)
	r.check(len(page.Rows) == 0 && page.Done, "in a missing collection, Rank returned %+v", page)

	r.prepare(c)
	var rows []driver.Row
	for _, i := range random(0).Perm(20) {
		fields := map[string]any{"a": []string{"even", "odd"}[i%2], c.Info.Layout.Text: "text"}
		rows = append(rows, driver.Row{ID: rowID(i), Fields: fields, Vector: at(0.1*float64(i+1), i)})
	}
	r.must(c.Put(r.ctx, rows))
	for _, where := range []filter.Expr{{}, filter.Eq("a", "odd"), filter.Eq("a", "neither")} {
		for _, limit := range []int{1, 5, 10_000} {
			q := driver.Query{Vector: query, Filter: where, Limit: limit}
			want, err := c.Search(r.ctx, q)
			r.must(err)
			got, err := c.Rank(r.ctx, q, filter.Expr{})
			r.must(err)
			agree := slices.EqualFunc(got.Rows, want.Rows, func(a, b driver.Row) bool {
				return a.ID == b.ID && math.Abs(a.Measure-b.Measure) < 1e-5 && len(a.Fields) == 0 && len(a.Vector) == 0
			})
			r.check(agree && got.Done == want.Done && got.Metric == want.Metric,
				"for %d rows where %v, Rank must give Search's page with only ids and measures\n  Rank   %+v\n  Search %+v", limit, where, got, want)
		}
	}
}

// keepsTakenIDs reports whether the driver keeps a row that has taken an id since it was seen to be free.
func (r *run) keepsTakenIDs() bool {
	c, _ := r.prepared()
	insert := []driver.Swap{{Row: r.row(0, object{"a": "first"})}}
	r.must(errOf(c.Swap(r.ctx, insert)))
	insert[0].Row.Fields = object{"a": "second"}
	_, err := c.Swap(r.ctx, insert)
	if errors.Is(err, driver.ErrChanged) {
		return true
	}
	r.must(err)
	return false
}

func swapComparesRows(r *run) {
	swapComparesRowsUnder(r, "")
	if r.raw(r.collection()).Info.Nested {
		swapComparesRowsUnder(r, "inner")
	}
}

func swapComparesRowsUnder(r *run, under string) {
	name := r.collection()
	c := r.raw(name)
	schema := schemaOf(c)
	schema.Under = under
	r.must(c.Prepare(r.ctx, schema))
	row := func(i int, a string) driver.Row {
		if under != "" {
			return r.row(i, object{under: object{"a": a}})
		}
		return r.row(i, object{"a": a})
	}
	swapper := r.optional(name)
	swap := func(swaps ...driver.Swap) error {
		for i := range swaps {
			swaps[i].Under, swaps[i].CompareKeys = under, []string{"a"}
		}
		return swapper.Swap(r.ctx, swaps)
	}
	old, next, gone, other, otherNext := row(0, "old"), row(0, "new"), row(2, "x"), row(1, "x"), row(1, "y")
	r.needs("driver.Swapper", swap(driver.Swap{Row: old}))
	for _, test := range []struct {
		stale, sound driver.Swap
		ifPartial    []driver.Row
	}{
		{driver.Swap{Row: next}, driver.Swap{Row: gone}, []driver.Row{old, other, gone}},
		{driver.Swap{Row: next, Was: other.Fields}, driver.Swap{Row: otherNext, Was: other.Fields}, []driver.Row{old, otherNext}},
		{driver.Swap{Row: gone, Was: other.Fields}, driver.Swap{Row: otherNext, Was: other.Fields}, []driver.Row{old, otherNext}},
		{driver.Swap{Row: next, Delete: true, Was: other.Fields}, driver.Swap{Row: other, Delete: true, Was: other.Fields}, []driver.Row{old}},
	} {
		r.must(c.Put(r.ctx, []driver.Row{other}))
		err := swap(test.sound, test.stale)
		r.refused("Swap of a row that has changed or gone", err, driver.ErrChanged)
		if skipped := backend.Skipped(err); skipped != nil {
			same(r, "PartialError.Skipped", skipped, []string{test.stale.Row.ID})
			r.holds(c, test.ifPartial...)
		} else {
			r.holds(c, old, other)
		}
		r.must(c.Delete(r.ctx, []string{other.ID, gone.ID}))
	}
	r.must(swap(driver.Swap{Row: next, Was: old.Fields}))
	r.holds(c, next)
	r.must(swap(driver.Swap{Row: next, Delete: true, Was: next.Fields}))
	r.holds(c)
}

func putNamesWhatItSkips(r *run) {
	c, name := r.prepared()
	first, strangers, replaced := r.row(0, object{"a": "first"}), r.row(1, object{"a": "old", "b": "planted"}), r.row(2, object{"a": "old"})
	r.must(c.Put(r.ctx, []driver.Row{first, strangers, replaced}))
	rows := make([]driver.Row, 4)
	for i := range rows {
		rows[i] = r.row(i, object{"a": "new"})
	}
	rows[0].Absent, rows[1].Takeover, rows[3].Absent = true, true, true
	err := r.optional(name).Put(r.ctx, rows)
	if skipped := backend.Skipped(err); skipped != nil {
		same(r, "PartialError.Skipped", skipped, []string{first.ID})
		rows[0] = first
	} else {
		r.must(err)
	}
	r.holds(c, rows...)
}

func patchIfComparesRows(r *run) {
	c, name := r.prepared()
	row := r.row(0, object{"a": "old"})
	if c.Info.Nested {
		row.Fields["inner"], row.Fields["empty"] = object{"kept": "x", "gone": "x"}, object{}
	}
	r.must(c.Put(r.ctx, []driver.Row{row}))
	patcher := r.optional(name)
	patch := func(p ...driver.Patch) error { return patcher.PatchIf(r.ctx, p) }
	stale := driver.Patch{ID: row.ID, Fields: object{"b": "new"}, Was: object{"a": "older"}, CompareKeys: []string{"a"}}
	r.needs("driver.Patcher", patch(stale, driver.Patch{ID: rowID(1), Fields: stale.Fields, Was: row.Fields, CompareKeys: stale.CompareKeys}))
	r.holds(c, row)
	for _, under := range []string{"inner", "empty", "missing"} {
		if c.Info.Nested {
			p := driver.Patch{ID: row.ID, Under: under, Fields: object{"gone": nil, "new": "y"}, Was: row.Fields, CompareKeys: []string{"kept", "new"}}
			r.must(patch(p))
			row.Fields = backend.Patched(p, row.Fields)
			r.holds(c, row)
		}
	}
	stale.Was = row.Fields
	r.must(patch(stale))
	row.Fields["b"] = "new"
	r.holds(c, row)
}

func patchVectorsKeepsTheRest(r *run) {
	c, name := r.prepared()
	row, patcher := r.row(0, object{"a": "kept", c.Info.Layout.Text: "kept"}), r.optional(name)
	r.must(c.Put(r.ctx, []driver.Row{row}))
	next := r.row(0, nil)
	r.needs("driver.VectorPatcher", patcher.PatchVectors(r.ctx, []driver.Swap{{Row: next, Was: row.Fields}}))
	if err := patcher.PatchVectors(r.ctx, []driver.Swap{{Row: r.row(1, nil), Was: row.Fields}}); !errors.Is(err, driver.ErrChanged) {
		r.must(err)
	}
	row.Vector = next.Vector
	r.holds(c, row)
}

func describe(r *run) {
	s, name := r.store()
	listed := func() (is, known bool) {
		names, err := r.h.Driver.(driver.Lister).Collections(r.ctx)
		return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) }), r.has("driver.Lister", err)
	}
	found, err := s.Describe(r.ctx)
	r.must(err)
	same(r, "Describe of a collection that has only been opened", found, memgate.Description{})
	is, _ := listed()
	r.check(!is, "Collections has %s, which has only been opened", name)

	r.write(r.open(name, memgate.Options{}), "", "note", "")
	found, err = s.Describe(r.ctx)
	r.must(err)
	r.check(found.Exists && found.Dimension == dimension && slices.Contains([]string{"", "cosine", "dot", "euclidean", "manhattan", "hamming"}, found.Distance),
		"Describe returned %+v, want a collection that exists, with dimension %d and a known distance", found, dimension)
	is, known := listed()
	r.check(is || !known, "Collections lacks %s", name)
}

func explainShowsTheFilter(r *run) {
	s, name := r.store()
	r.write(s, "ann", "note", "")
	c, under := r.optional(name), r.raw(name).Info.Layout.Metadata
	explain := func(author string) string {
		text, err := c.Explain(r.ctx, driver.Query{Filter: filter.Eq(stamp.KeyAuthor, stamp.AuthorHash(author)), Under: under})
		r.needs("driver.Explainer", err)
		return text
	}
	text := explain("ann")
	r.check(text != explain("bob"), "Explain returned %q for two filters on different authors, want each filter's own text", text)
}

func filtersLookUnder(r *run) {
	c := r.raw(r.collection())
	if !c.Info.Nested {
		r.skip("Info.Nested")
	}
	r.must(c.Prepare(r.ctx, driver.Schema{Dimension: dimension, Under: "inner", Fields: []driver.Field{{Name: "a", Index: true}}}))
	rows := []driver.Row{r.row(0, object{"a": "outer", "inner": object{"a": "x"}})}
	r.must(c.Put(r.ctx, rows))
	for _, where := range []filter.Expr{filter.Eq("a", "x"), filter.Not(filter.Eq("a", "outer"))} {
		r.selects(c, driver.Query{Filter: where, Under: "inner"}, rows)
	}
}

func searchByKeyword(r *run) {
	c := r.raw(r.collection())
	if !c.Info.Keywords {
		r.skip("Info.Keywords")
	}
	text := c.Info.Layout.Text
	r.must(c.Prepare(r.ctx, driver.Schema{Text: text, Fields: []driver.Field{{Name: "a", Index: true}}}))
	r.must(c.Put(r.ctx, []driver.Row{{ID: rowID(0), Fields: object{text: "refunds", "a": "last"}}, {ID: rowID(1), Fields: object{text: "parking", "a": "last"}}}))
	first := func(call string, page driver.Page) {
		r.check(len(page.Rows) > 0 && page.Rows[0].ID == rowID(0), "%s for a word returned %s, want %s first", call, briefRows(page.Rows), rowID(0))
	}
	q := driver.Query{Text: "refunds", Limit: 5}
	page, err := c.Search(r.ctx, q)
	r.must(err)
	first("Search", page)
	q.Filter = filter.In("a", append(numbered("value", 50_000), "last")...)
	page, err = c.Rank(r.ctx, q, q.Filter)
	if r.has("driver.Ranker", err) {
		first("Rank, with lists of 50,001 values,", page)
	}
}
