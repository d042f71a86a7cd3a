package conformance

import (
	"fmt"
	"math"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/trust"
)

// longFilters compares searches whose filters no one request can hold with a search that has none.
func longFilters(r *run) {
	s, _ := r.store()
	var records []memgate.Record
	var ids []string
	var each []filter.Expr
	numbers := make([]int, 2*native.MaxValues)
	for i := range numbers {
		numbers[i] = 3 * (len(numbers) - 1 - i)
	}
	for i := range 3 * (native.MaxLeaves + 2) {
		record := r.record(fmt.Sprint("n", i), trust.Trusted)
		record.Metadata = map[string]any{"n": i, "half": i % 2}
		records = append(records, record)
		if i%3 == 0 {
			ids, each = append(ids, record.ID), append(each, filter.Eq("n", i))
		}
	}
	records[3].Trust = trust.Untrusted
	r.put(s, "", records...)
	search := func(where filter.Expr, limit int) []memgate.Hit {
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: trust.Trusted, Where: where, Limit: limit})
		r.must(err)
		return hits
	}
	var want []memgate.Hit
	for _, hit := range search(filter.Expr{}, len(records)) {
		if n, _ := hit.Metadata["n"].(int64); n%3 == 0 && len(want) < 20 {
			want = append(want, hit)
		}
	}
	for i, where := range []filter.Expr{
		memgate.ByID(append(ids, "missing")...), filter.In("n", numbers...), filter.Or(each...),
		filter.And(filter.In("half", 0, 1), filter.Or(memgate.ByID(ids[:5]...), filter.Or(each[3:]...))),
	} {
		got := search(where, len(want))
		same(r, fmt.Sprint("the hits of filter ", i), r.names(got), r.names(want))
		for n := range min(len(got), len(want)) {
			r.check(math.Abs(got[n].Score-want[n].Score) < 1e-4 && got[n].Vector == nil, "filter %d gave the hit %+v, want %+v", i, got[n], want[n])
		}
	}
}
