package conformance

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/search/plan"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

func numbered(prefix string, n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprint(prefix, " ", i)
	}
	return list
}

// largestBatches makes each call with Info.MaxBatch rows, and gives every row a value of its own.
func largestBatches(r *run) {
	c, name := r.prepared()
	rows, optional := make([]driver.Row, min(c.Info.MaxBatch, plan.MaxRows)), r.optional(name)
	for i := range rows {
		rows[i] = r.row(i, object{"a": fmt.Sprint("put ", i)})
	}
	after := func(call string, want []driver.Row) {
		got, err := c.Get(r.ctx, driver.Query{IDs: idsOf(rows), Vectors: true})
		r.must(err)
		r.sameRows(fmt.Sprintf("after a %s of %d rows, Get", call, len(rows)), got, want)
	}
	// next returns what a call needs to give each row the value named after it, and makes rows expect that.
	next := func(call string) (whole []driver.Swap, patches []driver.Patch) {
		for i, row := range rows {
			rows[i].Fields = object{"a": fmt.Sprint(call, " ", i)}
			whole = append(whole, driver.Swap{Row: rows[i], Was: row.Fields, CompareKeys: []string{"a"}})
			patches = append(patches, driver.Patch{ID: row.ID, Fields: rows[i].Fields, Was: row.Fields, CompareKeys: []string{"a"}})
		}
		return whole, patches
	}

	r.must(c.Put(r.ctx, rows))
	after("Put", rows)
	for _, limit := range []int{len(rows), plan.MaxRows} {
		r.sameRows(fmt.Sprint("Scan in pages of ", limit), r.scan(c, driver.Query{Limit: limit, Vectors: true}), rows)
	}
	next("Patch")
	patches := slices.Clone(rows)
	for i := range patches {
		patches[i].Vector = nil
	}
	r.must(c.Patch(r.ctx, patches))
	after("Patch", rows)

	for _, call := range []struct {
		name, ability string
		make          func() error
	}{
		{"PatchIf", "driver.Patcher", func() error { _, patches := next("PatchIf"); return optional.PatchIf(r.ctx, patches) }},
		{"Swap", "driver.Swapper", func() error { whole, _ := next("Swap"); return optional.Swap(r.ctx, whole) }},
		{"PatchVectors", "driver.VectorPatcher", func() error {
			var swaps []driver.Swap
			for i, row := range rows {
				rows[i].Vector = r.vector()
				swaps = append(swaps, driver.Swap{Row: driver.Row{ID: row.ID, Vector: rows[i].Vector}, Was: row.Fields})
			}
			return optional.PatchVectors(r.ctx, swaps)
		}},
	} {
		before := slices.Clone(rows)
		err := call.make()
		if r.has(call.ability, err) {
			after(call.name, rows)
		} else {
			rows = before
		}
	}
	r.must(c.Delete(r.ctx, idsOf(rows)))
	after("Delete", nil)
}

// longestLists sends the longest lists of a caller's filter, and then of the gate.
func longestLists(r *run) {
	c, _ := r.prepared()
	words, numbers := numbered("word", native.MaxValues), make([]int, native.MaxValues)
	var rows []driver.Row
	for i := range numbers {
		numbers[i] = i
		if i == 0 || i%10 == 9 {
			rows = append(rows, r.row(i, object{"a": words[i], "n": int64(i)}))
		}
	}
	r.must(c.Put(r.ctx, rows))
	var some, notOthers []filter.Expr
	for part := range slices.Chunk(words, len(words)/native.MaxLeaves+1) {
		some, notOthers = append(some, filter.In("a", part...)), append(notOthers, filter.Not(filter.In("b", part...)))
	}
	for _, where := range []filter.Expr{filter.In("a", words...), filter.In("n", numbers...), filter.Not(filter.In("b", words...)), filter.Or(some...), filter.And(notOthers...)} {
		r.selects(c, driver.Query{Filter: where}, rows)
	}

	name, authors, tiers := r.collection(), numbered("author", native.MaxAuthors), ranks{}
	var strangers []string
	for _, author := range authors {
		tiers[author], strangers = trust.Trusted, append(strangers, stamp.AuthorHash("not "+author))
	}
	r.flood(name, len(authors), func(i int) stamp.Stamp { return stamp.Stamp{Label: stamp.ByAuthor, Author: authors[i]} })
	c = r.raw(name)
	codec := r.codec(c.Info)
	gate := native.Builder{Codec: codec, Info: c.Info}.Whole(policy.Rules{Legacy: trust.Trusted}, identity.NewTiers(tiers), trust.Trusted, native.MaxAuthors)
	// A search adds the floods that it has met, and the caller's filter.
	longest := filter.And(gate, filter.Not(filter.In(stamp.KeyAuthor, strangers...)), filter.Not(filter.In(stamp.KeySources, strangers...)),
		filter.Not(filter.In(codec.Layout.Origin, words...)))
	r.selects(c, driver.Query{Filter: longest, Under: c.Info.Layout.Metadata}, r.scan(c, driver.Query{}))
}
