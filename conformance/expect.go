package conformance

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// ranks gives records, or authors, their levels.
type ranks map[string]trust.Level

// expect checks that s holds exactly these records at these levels, on every
// path: with no gate, and at each threshold where the answer changes.
func (r *run) expect(s memgate.TrustAwareStore, want ranks) {
	thresholds := []trust.Level{""}
	levels := trust.Levels()
	held := slices.Collect(maps.Values(want))
	for i, l := range levels {
		if slices.Contains(held, l) || i+1 < len(levels) && slices.Contains(held, levels[i+1]) {
			thresholds = append(thresholds, l)
		}
	}
	r.expectAt(s, want, thresholds...)
}

func (r *run) expectAt(s memgate.TrustAwareStore, want ranks, thresholds ...trust.Level) {
	for _, minimum := range thresholds {
		eligible := maps.Clone(want)
		maps.DeleteFunc(eligible, func(_ string, l trust.Level) bool { return minimum != "" && !l.AtLeast(minimum) })
		for path, hits := range r.paths(s, memgate.Selection{MinTrust: minimum}, slices.Sorted(maps.Keys(want))) {
			got := ranks{}
			for _, h := range hits {
				got[r.name(h.ID)] = h.Trust
			}
			r.check(maps.Equal(got, eligible) && len(hits) == len(got), "%s at MinTrust %q returned %d hits\n  got  %v\n  want %v",
				path, minimum, len(hits), got, eligible)
		}
	}
}

// expectWhere checks that a selection returns exactly want, out of all, on every path.
func (r *run) expectWhere(s memgate.TrustAwareStore, sel memgate.Selection, all []string, want ...string) {
	want = slices.Sorted(slices.Values(want))
	for path, hits := range r.paths(s, sel, all) {
		got := slices.Sorted(slices.Values(r.names(hits)))
		r.check(slices.Equal(got, want), "%s at MinTrust %q where %v\n  got  %q\n  want %q", path, sel.MinTrust, sel.Where, got, want)
	}
}

// A graph index can lose a row of a batch altogether. That is the index's
// recall, and not the gate's.
const minBatch, maxUnreachable = 20, 2

// paths reads by Search, List and Get.
func (r *run) paths(s memgate.TrustAwareStore, sel memgate.Selection, names []string) map[string][]memgate.Hit {
	found, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: len(names) + 5, MinTrust: sel.MinTrust, Where: sel.Where})
	r.must(err)
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = r.id(name)
	}
	got, err := s.Get(r.ctx, sel, ids...)
	r.must(err)
	if len(found) < len(got) && len(names) >= minBatch {
		// Count as found a record that a search with no filter cannot reach either.
		reachable, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: len(names) + 5})
		r.must(err)
		for _, h := range got {
			if len(reachable) >= len(names)-maxUnreachable && !slices.Contains(r.names(reachable), r.name(h.ID)) {
				found = append(found, h)
			}
		}
	}
	return map[string][]memgate.Hit{"Search": found, "Get": got, "List": r.list(s, sel)}
}

func (r *run) list(s memgate.TrustAwareStore, sel memgate.Selection) (hits []memgate.Hit) {
	for h, err := range s.List(r.ctx, sel) {
		r.must(err)
		hits = append(hits, h)
	}
	return hits
}

func (r *run) hit(s memgate.TrustAwareStore, name string) memgate.Hit {
	hits, err := s.Get(r.ctx, memgate.Selection{}, r.id(name))
	r.must(err)
	if len(hits) != 1 {
		r.must(fmt.Errorf("got %d records for the id %.64q, want 1", len(hits), name))
	}
	return hits[0]
}

func (r *run) name(id string) string {
	for name, foreign := range r.foreignIDs {
		if foreign == id {
			return name
		}
	}
	return id
}

func (r *run) names(hits []memgate.Hit) (names []string) {
	for _, h := range hits {
		names = append(names, r.name(h.ID))
	}
	return names
}

func (r *run) byName(names ...string) filter.Expr {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = r.id(name)
	}
	return memgate.ByID(ids...)
}

func same[T any](r *run, what string, got, want T) {
	r.check(reflect.DeepEqual(got, want), "%s\n  got  %.500s\n  want %.500s", what, withTypes(got), withTypes(want))
}

// near allows for a backend that normalises the vectors that it is given.
func near(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return x-y < 1e-3 && y-x < 1e-3 })
}
