package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

var million = flag.Int("million", 1_000_000, "the rows of BenchmarkMillion, in whole hundreds of thousands")

// BenchmarkMillion races memgate against a filter on the author, with about half of the rows eligible. One
// row in fifty is a revoked author's, and all those are round one point. Run it with -benchtime 1x.
func BenchmarkMillion(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		if c.bulk == nil {
			b.Skip("it is for Qdrant, and PostgreSQL with a graph")
		}
		s := siege{bare: c, w: newWorld()}
		s.store, _, s.name, _ = c.stores(b)
		var centre []float32
		start := time.Now()
		s.w.putByAuthors(b, s.store, s.w.batch(1000), false)
		c.load(s.name, func() {
			for len(s.w.records) < *million-*million/50 {
				s.w.putByAuthors(b, s.store, s.w.batch(1000), false)
			}
			centre = s.flood(b, *million/50, 0.2, memgate.Record{}, "untrusted")
			fmt.Printf("%-46s stored in %.0f s\n", b.Name(), time.Since(start).Seconds())
		})
		fmt.Printf("%-46s stored and indexed in %.0f s\n", b.Name(), time.Since(start).Seconds())

		pass, _ := policy.Labels(trust.Self)
		searches := func(query func() []float32) func(*testing.B) {
			return func(b *testing.B) {
				queries := make([][]float32, 60)
				for i := range queries {
					queries[i] = query()
				}
				race(b, c, s.w, queries,
					&contender{name: "hand-written", minimum: trust.Self, search: c.search(s.name, c.among("authored_by", pass), false)},
					&contender{name: "memgate", minimum: trust.Self, search: gated(b, s.store, trust.Self)})
			}
		}
		b.Run("anywhere", searches(s.w.vector))
		b.Run("in the flood", searches(func() []float32 { return s.w.around(centre, 0.1) }))
	})
}
