package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

const floodSize = 2000

// survives checks that the nearest ten eligible records come back from under a
// flood, in at most so many filtered fetches, of which the last held few others.
// 0 is for a flood that the backend need not exclude.
func (r *run) survives(fetches int, flood func(s *memgate.Store, collection string)) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	r.setTiers(s, ranks{"ann": trust.Owner})
	var want []string
	for i := range 15 {
		id := fmt.Sprint("fact ", i)
		want = append(want, id)
		switch i % 3 {
		case 0:
			r.put(s, "ann", r.record(id, ""))
		case 1:
			r.put(s, "", r.record(id, trust.Trusted))
		default:
			r.seed(name, r.foreign(id, nil))
		}
	}
	flood(s, name)
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: trust.Trusted})
	r.must(err)
	same(r, "the hits under a flood", r.names(hits), want[:10])
	r.check(fetches == 0 || len(spy.filtered) <= fetches && slices.Max(append(spy.filtered, 0)) <= 40,
		"the driver did not exclude the flood: its answers had %v rows, and at most %d small ones should do", spy.filtered, fetches)
}

func floodOfLabels(r *run) {
	low := []trust.Level{trust.Untrusted, trust.Unclassified, trust.External}
	r.survives(1, func(_ *memgate.Store, name string) {
		r.flood(name, floodSize, func(i int) stamp.Stamp { return stamp.Stamp{Label: string(low[i%3])} })
	})
}

func floodOfAuthors(r *run) {
	r.survives(2, func(_ *memgate.Store, name string) {
		r.flood(name, floodSize, func(i int) stamp.Stamp { return stamp.Stamp{Label: stamp.ByAuthor, Author: fmt.Sprint("stranger ", i)} })
	})
}

// everyPlan repeats a search while the planner gives up each of its cheaper filters in turn.
func everyPlan(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner})
	r.put(s, "ann", r.record("by author", ""))
	r.put(s, "", r.record("by label", trust.Trusted))
	r.seed(name, r.foreign("legacy", nil), r.foreign("plain label", map[string]any{"trust": "owner"}))
	r.put(s, "stranger", r.record("endorsed", ""))
	r.changes("Endorse", 1)(s.Endorse(r.ctx, r.byName("endorsed"), trust.Trusted))
	for _, flood := range []stamp.Stamp{{Label: stamp.ByAuthor, Author: "stranger"}, {Label: string(trust.Untrusted), Author: "ann"}} {
		r.flood(name, 60, func(int) stamp.Stamp { return flood })
		for range 8 {
			hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 5, MinTrust: trust.Trusted})
			r.must(err)
			same(r, "the hits under a flood by "+flood.Author, r.names(hits), []string{"by author", "by label", "legacy", "plain label", "endorsed"})
		}
	}
}

// floodWithNoTiers is for the filter on the label, which then leaves out all that go by their author.
func floodWithNoTiers(r *run) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	r.put(s, "", r.record("stamped", trust.Trusted))
	r.seed(name, r.foreign("legacy", nil))
	for pages, labels := range [][]string{{stamp.ByAuthor, string(trust.Untrusted)}, {string(trust.System)}} {
		r.flood(name, floodSize/4, func(i int) stamp.Stamp {
			return stamp.Stamp{Label: labels[i%len(labels)], Author: fmt.Sprint("stranger ", i)}
		})
		spy.filtered = nil
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 2, MinTrust: trust.Trusted})
		r.must(err)
		same(r, "the hits under a flood", r.names(hits), []string{"stamped", "legacy"})
		r.check(len(spy.filtered) <= pages+1, "under strangers' records labelled %q, the search took %d pages", labels, len(spy.filtered))
	}
}

func floodOfUnknown(r *run) {
	r.survives(0, func(_ *memgate.Store, name string) {
		rows := make([]Row, floodSize)
		for i := range rows {
			rows[i] = Row{ID: uuid.New(), Text: "poison", Vector: floodVector(i), Metadata: map[string]any{"trust": fmt.Sprint("trusted ", i)}}
		}
		r.seed(name, rows...)
	})
}

// floodAmongManyAuthors has more trusted authors than a filter can name.
func floodAmongManyAuthors(r *run) {
	r.survives(4, func(s *memgate.Store, name string) {
		tiers := ranks{}
		for i := range 1200 {
			tiers[fmt.Sprint("colleague ", i)] = trust.Trusted
		}
		r.must(s.SetTiers(r.ctx, tiers))
		r.flood(name, floodSize, func(i int) stamp.Stamp {
			return stamp.Stamp{Label: stamp.ByAuthor, Author: fmt.Sprint("stranger ", i%3)}
		})
	})
}

func floodOfSummaries(r *run) {
	summary := stamp.Stamp{Label: string(trust.Trusted), Lineage: stamp.Lineage{Sources: []stamp.Source{{ID: "claim"}}, Authors: []string{"peer"}}}
	r.survives(3, func(s *memgate.Store, name string) {
		r.setTiers(s, ranks{"peer": trust.Untrusted})
		r.flood(name, floodSize, func(int) stamp.Stamp { return summary })
	})

	// A stored summary may lack its hint, and an endorsed one may still have it.
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{NativeOnly: true})
	r.floodWith(name, 200, func(int) stamp.Stamp { return summary }, func(fields map[string]any) { delete(fields, stamp.KeySources) })
	r.must(s.Prepare(r.ctx))
	r.write(s, "", "endorsed", "", memgate.Hit{Trust: trust.Trusted, Provenance: memgate.Provenance{Author: "peer"}})
	r.changes("Endorse", 1)(s.Endorse(r.ctx, memgate.ByID("endorsed"), trust.Trusted))
	r.tamper(name, "endorsed", func(row *Row) { row.Metadata[stamp.KeySources] = stamp.SourcesHash(summary.Lineage.Authors) })
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 1, MinTrust: trust.Trusted})
	r.must(err)
	same(r, "the hits under summaries that Prepare has marked", r.names(hits), []string{"endorsed"})
	r.check(len(spy.filtered) <= 3, "the driver did not exclude them: its answers had %v rows", spy.filtered)
}

func floodPastTheBound(r *run) {
	r.incomplete(r.spy(), 10_100)
}

// floodOfLargeRows stores small rows, and has them arrive with a megabyte each.
func floodOfLargeRows(r *run) {
	spy, bulk := r.spy(), strings.Repeat("x", 1<<20)
	layout := r.raw(r.collection()).Info.Layout
	spy.eachRow = func(row driver.Row) {
		if fields := stampFields(row, layout); fields[stamp.KeyDigest] == forgedDigest {
			fields[stamp.KeyVersion], fields["bulk"] = int64(0), bulk
		}
	}
	r.incomplete(spy, 700)
	r.check(spy.largestPage < 80<<20 && spy.bytesRead < 200<<20, "the search read %d MiB, and %d at once", spy.bytesRead>>20, spy.largestPage>>20)
}

// incomplete checks that a search says when n broken rows keep it from a record.
func (r *run) incomplete(spy *spy, n int) {
	name := r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	nearest := r.record("nearest", trust.Trusted)
	nearest.Vector = at(0.05, 0)
	r.put(s, "", nearest, r.record("buried", trust.Trusted))
	r.floodOfBroken(name, n)
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: trust.Trusted})
	r.refused("a search that cannot reach every eligible record", err, memgate.ErrIncomplete)
	r.check(len(hits) > 0 && hits[0].ID == "nearest", "beside the error came %q, want the nearest record", r.names(hits))
}
