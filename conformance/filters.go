package conformance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/trust"
)

// samples are values on which databases are known to disagree. Each key has one type.
var samples = map[string][]any{
	"word":   {"red", "Red", "not red", "red-green", " red", "the", "", "???", "x\ny", "a\"b\\", "user-a", "user-b"},
	"count":  {int64(0), int64(1), int64(2), int64(-3), int64(1) << 40},
	"amount": {1.0, 1.5, 0.1, -2.25, 0.30000000000000004, 1e-20},
	"flag":   {true, false},
	"tags":   {[]any{"red"}, []any{"red", "the"}, []any{"not red", "blue"}},
	"day":    {"2026-01-02T03:04:05Z", "2026-01-02T03:04:05.12Z"},
}

var sampleKeys = slices.Sorted(maps.Keys(samples))

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func sampleMetadata(rng *rand.Rand) map[string]any {
	m := map[string]any{}
	for _, key := range sampleKeys {
		if rng.IntN(4) > 0 {
			m[key] = pick(rng, samples[key])
		}
	}
	return m
}

func sampleFilter(rng *rand.Rand, depth int) filter.Expr {
	key := pick(rng, append([]string{"mixed", "absent", "a.b"}, sampleKeys...))
	scalar := func() any {
		from := samples[key]
		if from == nil || key == "tags" || rng.IntN(5) == 0 {
			from = samples[pick(rng, []string{"word", "word", "count", "amount", "flag"})]
		}
		return pick(rng, from)
	}
	if depth > 0 && rng.IntN(3) > 0 {
		return pick(rng, []func(...filter.Expr) filter.Expr{filter.And, filter.Or})(sampleFilter(rng, depth-1), sampleFilter(rng, depth-1))
	}
	n := pick(rng, []float64{0, 0.1, 1, 1.5, 2, -3, 1e-20})
	e := pick(rng, []filter.Expr{
		filter.Eq(key, scalar()), filter.Eq(key, scalar()), filter.In(key, scalar(), scalar(), scalar()),
		filter.Contains(key, scalar()), filter.Missing(key),
		pick(rng, []filter.Expr{filter.Lt(key, n), filter.Le(key, n), filter.Gt(key, n), filter.Ge(key, int(n))}),
	})
	if rng.IntN(2) == 0 {
		return filter.Not(e)
	}
	return e
}

// sampleCollections returns a collection that another program made and one
// that memgate made. memgate has written to both.
func (r *run) sampleCollections() []string {
	rng := random(1)
	foreign, own := r.collection(), r.collection()
	var rows []Row
	for i := range 24 {
		rows = append(rows, r.foreign(fmt.Sprint("foreign ", i), sampleMetadata(rng)))
	}
	r.seed(foreign, rows...)
	for i, v := range []any{"red", int64(1), 1.5, true, []any{"red"}, nil} {
		name := fmt.Sprintf("one key with many types: %T", v)
		r.seedIfSupported(foreign, name, r.foreign(fmt.Sprint("mixed ", i), map[string]any{"mixed": v}))
	}
	for _, name := range []string{foreign, own} {
		var records []memgate.Record
		for i := range 24 {
			rec := r.record(fmt.Sprint("own ", i), "")
			rec.Metadata = sampleMetadata(rng)
			rec.Metadata[pick(rng, []string{"mixed", "mixed", "a.b", "amount"})] = pick(rng, samples[pick(rng, sampleKeys)])
			records = append(records, rec)
		}
		s := r.open(name, memgate.Options{Indexes: []string{"word"}})
		r.put(s, "", records...)
	}
	return []string{foreign, own}
}

func filtersNeverSelectLess(r *run) {
	for _, name := range r.sampleCollections() {
		c := r.raw(name)
		under := c.Info.Layout.Metadata
		all, rng := r.scan(c, driver.Query{Under: under}), random(2)
		r.check(len(all) >= 24, "Scan returned %d rows, want 24 or more", len(all))
		for i := range 300 {
			e := sampleFilter(rng, i%3)
			var got []driver.Row
			if i%2 == 0 {
				got = r.scan(c, driver.Query{Filter: e, Under: under})
			} else {
				page, err := c.Search(r.ctx, driver.Query{Filter: e, Under: under, Vector: query, Limit: 100})
				r.must(err)
				got = page.Rows
			}
			for _, row := range all {
				fields := asForeign(driver.Row{Fields: maps.Clone(row.Fields)}, c.Info.Layout).Metadata
				if e.Match(fields) && !hasRow(got, row.ID) && (i%2 == 0 || !r.unreachable(c, row.ID, len(all))) {
					r.check(false, "%s with the filter %v returned %d rows, and lost one that matches: %s", []string{"Scan", "Search"}[i%2], e, len(got), withTypes(fields))
					break
				}
			}
		}
	}
}

func hasRow(rows []driver.Row, id string) bool {
	return slices.ContainsFunc(rows, func(row driver.Row) bool { return row.ID == id })
}

// unreachable reports whether id is one of the few of c's rows that its index has lost.
func (r *run) unreachable(c *backend.Collection, id string, rows int) bool {
	page, err := c.Search(r.ctx, driver.Query{Vector: query, Limit: 100})
	r.must(err)
	return len(page.Rows) >= rows-maxUnreachable && !hasRow(page.Rows, id)
}

func generatedFilters(r *run) {
	for _, name := range r.sampleCollections() {
		s := r.open(name, memgate.Options{})
		all, rng := r.list(s, memgate.Selection{}), random(3)
		r.check(len(all) >= 24, "List returned only %d records", len(all))
		for i := range 60 {
			e := sampleFilter(rng, i%3)
			if i%4 == 3 {
				e = filter.Deep(e)
			}
			matching := slices.DeleteFunc(slices.Clone(all), func(h memgate.Hit) bool { return !e.Match(h.Metadata) })
			r.expectWhere(s, memgate.Selection{MinTrust: trust.Trusted, Where: e}, r.names(all), r.names(matching)...)
		}
	}
}

// deepFilters checks the filters that the frameworks' maps become.
func deepFilters(r *run) {
	type object = map[string]any
	values := map[string]object{
		"word": {"tags": "x"}, "list": {"tags": []any{"x", "y"}}, "other list": {"tags": []any{"y"}}, "numbers": {"pages": []any{int64(1), int64(7)}},
		"nested": {"doc": object{"lang": "en"}}, "other nested": {"doc": object{"lang": "de"}}, "dotted": {"doc.lang": "en"},
	}
	own, foreign := r.collection(), r.collection()
	s, seeded := r.open(own, memgate.Options{}), []string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rec := r.record(name, "")
		rec.Metadata = values[name]
		r.put(s, "", rec)
		if r.seedIfSupported(foreign, "metadata: "+name, r.foreign("foreign "+name, values[name])) {
			seeded = append(seeded, "foreign "+name)
		}
	}
	theirs := r.open(foreign, memgate.Options{})
	selects := func(where filter.Expr, want ...string) {
		for i, all := range [][]string{slices.Sorted(maps.Keys(values)), seeded} {
			matches := func(name string) bool { return slices.Contains(want, strings.TrimPrefix(name, "foreign ")) }
			in := []*memgate.Store{s, theirs}[i]
			r.expectWhere(in, memgate.Selection{Where: filter.Deep(filter.Not(where))}, all, slices.DeleteFunc(slices.Clone(all), matches)...)
			r.expectWhere(in, memgate.Selection{Where: filter.Deep(where)}, all, slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !matches(name) })...)
		}
	}
	selects(filter.Eq("tags", "x"), "word", "list")
	selects(filter.Contains("tags", "x"), "list")
	selects(filter.In("pages", 7.0, 9), "numbers")
	selects(filter.Eq("doc.lang", "en"), "nested", "dotted")
	selects(filter.Not(filter.Missing("doc.lang")), "nested", "other nested", "dotted")
}

func filtersNarrow(r *run) {
	s, _ := r.store()
	good, other, bad := r.record("good", trust.Trusted), r.record("other", trust.Trusted), r.record("bad", trust.Untrusted)
	good.Metadata = map[string]any{"topic": "x"}
	bad.Metadata = good.Metadata
	r.put(s, "", good, other, bad)
	gated := func(where filter.Expr, want ...string) {
		r.expectWhere(s, memgate.Selection{MinTrust: trust.Trusted, Where: where}, []string{"good", "other", "bad"}, want...)
	}
	gated(filter.Eq("topic", "x"), "good")
	gated(filter.Or(filter.Eq("topic", "y"), filter.And()), "good", "other")
	gated(filter.Not(filter.Or()), "good", "other")
	gated(filter.Or())
	gated(memgate.ByID("bad", "other"), "other")

	// The stored label is not the record's trust, so no filter may test it.
	byLabel := filter.Eq("trust", "untrusted")
	for _, where := range []filter.Expr{byLabel, filter.Not(filter.Deep(byLabel)), filter.Or(filter.Eq("topic", "x"), filter.Missing("Trust"))} {
		_, err := s.Count(r.ctx, memgate.Selection{MinTrust: trust.Trusted, Where: where})
		r.refused("a Count by the label", err, memgate.ErrInvalid)
		_, err = s.Quarantine(r.ctx, where)
		r.refused("a Quarantine by the label", err, memgate.ErrInvalid)
	}
}

func provenanceFilters(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("legacy", map[string]any{"origin": "wiki"}), r.foreign("odd", map[string]any{"trust": "odd"}),
		r.foreign("labelled", map[string]any{"trust": "trusted"}))
	s := r.open(name, memgate.Options{})
	ticket := r.record("ticket", "")
	ticket.Origin = "the wiki"
	r.put(s, "user-a", ticket)
	r.write(s, "user-b", "summary", "", r.hit(s, "ticket"))
	r.write(s, "", "held", "")
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.ByID("held")))

	all := []string{"legacy", "odd", "labelled", "ticket", "summary", "held"}
	selects := func(where filter.Expr, want ...string) {
		r.expectWhere(s, memgate.Selection{Where: where}, all, want...)
		rest := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(want, name) })
		r.expectWhere(s, memgate.Selection{Where: filter.Not(where)}, all, rest...)
	}
	selects(r.byName("legacy", "ticket", "nothing"), "legacy", "ticket")
	selects(memgate.ByAuthor("user-a"), "ticket")
	selects(memgate.DerivedFrom("user-a"), "summary")
	selects(memgate.ByOrigin("wiki"), "legacy")
	selects(memgate.Since(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)), "ticket", "summary", "held")
	selects(memgate.Since(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)))
	selects(memgate.Legacy(), "legacy")
	selects(memgate.Unstamped(trust.Trusted), "labelled")
	selects(memgate.Unstamped(trust.Owner))
	selects(memgate.Broken(), "odd")
	selects(memgate.Quarantined(), "held")
}
