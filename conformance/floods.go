package conformance

import (
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

const floodSize = 2000

// survives checks that the nearest ten eligible records come back from under
// a flood and, if native, that the driver's first page already held just them.
func (r *run) survives(native bool, flood func(collection string)) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	r.setTiers(s, ranks{"ann": trust.Owner})
	var want []string
	for i := range 15 {
		id := fmt.Sprint("fact ", i)
		switch want = append(want, id); i % 3 {
		case 0:
			r.put(s, "ann", r.record(id, ""))
		case 1:
			r.put(s, "", r.record(id, trust.Trusted))
		default:
			r.seed(name, r.foreign(id, nil))
		}
	}
	flood(name)
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: trust.Trusted})
	r.must(err)
	same(r, "the hits under a flood", r.names(hits), want[:10])
	r.check(!native || len(spy.filtered) == 1 && len(spy.filtered[0].Rows) == 10,
		"the driver's first page was not exact: the search took %d pages", len(spy.filtered))
}

func floodOfLabels(r *run) {
	low := []trust.Level{trust.Untrusted, trust.Unclassified, trust.External}
	r.survives(true, func(name string) {
		r.flood(name, floodSize, func(i int) stamp.Stamp { return stamp.Stamp{Label: string(low[i%3])} })
	})
}

func floodOfAuthors(r *run) {
	r.survives(true, func(name string) {
		r.flood(name, floodSize, func(i int) stamp.Stamp { return stamp.Stamp{Label: stamp.ByAuthor, Author: fmt.Sprint("stranger ", i)} })
	})
}

// floodWithNoTiers is for the shorter gate that is sent until a tier is set.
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
		r.check(len(spy.filtered) == pages+1, "under strangers' records labelled %q, the search took %d pages", labels, len(spy.filtered))
	}
}

func floodOfUnknown(r *run) {
	r.survives(false, func(name string) {
		rows := make([]Row, floodSize)
		for i := range rows {
			rows[i] = Row{ID: uuid.New(), Text: "poison", Vector: floodVector(i), Metadata: map[string]any{"trust": fmt.Sprint("trusted ", i)}}
		}
		r.seed(name, rows...)
	})
}

// floodPastTheBound uses rows that no backend can exclude.
func floodPastTheBound(r *run) {
	s, name := r.store()
	nearest := r.record("nearest", trust.Trusted)
	nearest.Vector = at(0.05, 0)
	r.put(s, "", nearest, r.record("buried", trust.Trusted))
	r.flood(name, 10_100, func(int) stamp.Stamp {
		return stamp.Stamp{Label: string(trust.Trusted), Lineage: stamp.Lineage{Authors: []string{"stranger"}}}
	})
	hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: trust.Trusted})
	r.refused("a search that cannot reach every eligible record", err, memgate.ErrIncomplete)
	r.check(len(hits) > 0 && hits[0].ID == "nearest", "beside the error came %q, want the nearest record", r.names(hits))
}
