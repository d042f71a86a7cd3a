package bench

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

var pagedRows = flag.Int("paged", 100_000, "the rows of BenchmarkPages and BenchmarkPagesOfLegacyRows")

// BenchmarkPages compares a first page and a List at two sizes, and all the pages with one List. Run it with -benchtime 1x.
func BenchmarkPages(b *testing.B) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			h := testserver.Dial(b, testserver.URL(b, backend)).Harness
			s := testserver.Open(b, h, testserver.Scratch(b, h), memgate.Options{})
			var latest, list []float64
			stored := 0
			for _, rows := range []int{*pagedRows / 10, *pagedRows} {
				for ; stored < rows; stored += 500 {
					records := make([]memgate.Record, 500)
					for i := range records {
						records[i] = memgate.Record{Text: text, Vector: []float32{1, rand.Float32(), rand.Float32()}}
					}
					_, err := s.Put(b.Context(), records...)
					must.Succeed(b, err)
				}
				list = append(list, timeScan(b, s))
				five := memgate.PageOptions{Limit: 5, NewestFirst: true}
				latest = append(latest, min(timePages(b, s, five, false), timePages(b, s, five, false), timePages(b, s, five, false)))
			}
			b.ReportMetric(latest[1]/latest[0], "latest-growth")
			b.ReportMetric(list[1]/list[0], "scan-growth")
			reportPages(b, s)
		})
	}
}

// BenchmarkPagesOfLegacyRows compares all the pages with one List, and the first with that too, among rows that have no stamp.
func BenchmarkPagesOfLegacyRows(b *testing.B) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			h := testserver.Dial(b, testserver.URL(b, backend)).Harness
			name := testserver.Scratch(b, h)
			for stored := 0; stored < *pagedRows; stored += 500 {
				rows := make([]conformance.Row, 500)
				for i := range rows {
					rows[i] = conformance.Row{ID: uuid.New(), Text: text, Vector: []float32{1, rand.Float32(), rand.Float32()}}
				}
				must.Succeed(b, h.Seed(b.Context(), name, rows))
			}
			s := testserver.Open(b, h, name, memgate.Options{})
			b.ReportMetric(timePages(b, s, memgate.PageOptions{Limit: 10}, false)/timeScan(b, s), "first/scan")
			reportPages(b, s)
		})
	}
}

// reportPages gives the median of three ratios, each to a List that ran just before.
func reportPages(b *testing.B, s *memgate.Store) {
	for name, p := range map[string]memgate.PageOptions{
		"oldest/scan": {Limit: 1000}, "newest/scan": {Limit: 1000, NewestFirst: true}, "by100/scan": {Limit: 100},
	} {
		ratios := make([]float64, 3)
		for i := range ratios {
			scan := timeScan(b, s)
			ratios[i] = timePages(b, s, p, true) / scan
		}
		slices.Sort(ratios)
		b.ReportMetric(ratios[1], name)
	}
}

// timeScan returns the seconds that a gated List takes.
func timeScan(b *testing.B, s *memgate.Store) float64 {
	start := time.Now()
	for _, err := range s.List(b.Context(), memgate.Selection{MinTrust: trust.Trusted}) {
		must.Succeed(b, err)
	}
	return time.Since(start).Seconds()
}

// timePages returns the seconds that the first gated page takes, or all of them.
func timePages(b *testing.B, s *memgate.Store, p memgate.PageOptions, all bool) float64 {
	start := time.Now()
	for more := true; more; more = all && p.Cursor != "" {
		var err error
		_, p.Cursor, err = s.Page(b.Context(), memgate.Selection{MinTrust: trust.Trusted}, p)
		must.Succeed(b, err)
	}
	return time.Since(start).Seconds()
}
