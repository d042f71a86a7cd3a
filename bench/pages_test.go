package bench

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

var pagedRows = flag.Int("paged", 100_000, "the rows of BenchmarkPages")

// BenchmarkPages compares a first page and a List at two sizes, and all the pages with one List. Run it with -benchtime 1x.
func BenchmarkPages(b *testing.B) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			h := testserver.Dial(b, testserver.URL(b, backend)).Harness
			s := testserver.Open(b, h, testserver.Scratch(b, h), memgate.Options{})
			gated := memgate.Selection{MinTrust: trust.Trusted}
			seconds := func(f func()) float64 { start := time.Now(); f(); return time.Since(start).Seconds() }
			pages := func(p memgate.PageOptions, all bool) float64 {
				return seconds(func() {
					for more := true; more; more = all && p.Cursor != "" {
						var err error
						_, p.Cursor, err = s.Page(b.Context(), gated, p)
						must.Succeed(b, err)
					}
				})
			}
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
				list = append(list, seconds(func() { _, err := s.Count(b.Context(), gated); must.Succeed(b, err) }))
				five := memgate.PageOptions{Limit: 5, NewestFirst: true}
				latest = append(latest, min(pages(five, false), pages(five, false), pages(five, false)))
			}
			b.ReportMetric(latest[1]/latest[0], "latest-growth")
			b.ReportMetric(list[1]/list[0], "scan-growth")
			b.ReportMetric(pages(memgate.PageOptions{Limit: 1000}, true)/list[1], "oldest/scan")
			b.ReportMetric(pages(memgate.PageOptions{Limit: 1000, NewestFirst: true}, true)/list[1], "newest/scan")
			b.ReportMetric(pages(memgate.PageOptions{Limit: 100}, true)/list[1], "by100/scan")
		})
	}
}
