package bench

import (
	"slices"
	"testing"

	"github.com/viterin/vek/vek32"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// BenchmarkFlood packs 1,000 untrusted rows around each of 20 queries, in
// 50,000 rows. The other rows around half of the queries are legacy.
func BenchmarkFlood(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		w, name := newWorld(), testserver.Scratch(b, c.Harness)
		s := c.open(b, name, false)
		var queries [2][][]float32 // among stamped rows, and among legacy ones
		var flood []memgate.Record
		for i := range 20 {
			v := w.around(w.centres[i], 0.7)
			queries[i%2] = append(queries[i%2], v)
			for range 1000 {
				flood = append(flood, memgate.Record{Text: text, Vector: w.around(v, 0.2), Trust: trust.Untrusted})
			}
		}
		for range 30 {
			var stamped, legacy []memgate.Record
			var rows []conformance.Row
			for _, r := range withIDs(w.batch(1000)) {
				centre := slices.IndexFunc(w.centres, func(c []float32) bool { return vek32.Dot(c, r.Vector) > 0.5 })
				if r.Trust = trust.Trusted; centre%2 == 0 {
					stamped = append(stamped, memgate.Record{Text: r.Text, Vector: r.Vector, Trust: r.Trust})
				} else {
					legacy, rows = append(legacy, r), append(rows, conformance.Row{ID: r.ID, Text: r.Text, Vector: r.Vector})
				}
			}
			w.put(b, s, stamped)
			must(b, c.Seed(b.Context(), name, rows))
			w.records = append(w.records, legacy...)
		}
		w.put(b, s, flood)
		c.settle(name)
		adaptive := c.open(b, name, true)
		for i, among := range []string{"stamped", "legacy"} {
			b.Run(among, func(b *testing.B) {
				contenders := []*contender{
					{name: "memgate", minimum: trust.Trusted, search: gated(b, s, trust.Trusted)},
					{name: "adaptive", minimum: trust.Trusted, search: gated(b, adaptive, trust.Trusted)},
				}
				if c.exact != nil {
					exact := testserver.Open(b, *c.exact, name, memgate.Options{})
					contenders = append(contenders, &contender{name: "exact", minimum: trust.Trusted, search: gated(b, exact, trust.Trusted)})
				}
				race(b, c, w, slices.Repeat(queries[i], 4), contenders...)
			})
		}
	})
}
