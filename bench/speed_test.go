package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A contender is one way to search, and what was measured of it.
type contender struct {
	name    string
	minimum trust.Level // what its recall is measured against
	search  search

	times          []time.Duration
	recall, worst  float64
	trips, mallocs uint64
}

// race gives every contender each query in turn, in a random order, and
// reports each. After 20 queries and 6 seconds it stops early.
func race(b *testing.B, c *bare, w *world, queries [][]float32, contenders ...*contender) {
	for _, x := range contenders {
		x.worst = 1
		for i := range 8 { // warms caches, and lets the planner settle
			x.search(queries[i%len(queries)])
		}
	}
	wants := make([]map[trust.Level][]string, len(queries))
	for i, v := range queries {
		wants[i] = map[trust.Level][]string{}
		for _, x := range contenders {
			if wants[i][x.minimum] == nil {
				wants[i][x.minimum] = w.nearest(v, x.minimum)
			}
		}
	}
	var before, after runtime.MemStats
	began := time.Now()
	for i, v := range queries {
		if i >= 20 && time.Since(began) > 6*time.Second {
			break
		}
		order := w.rng.Perm(len(contenders))
		for turn := range contenders {
			x := contenders[order[turn]]
			runtime.ReadMemStats(&before)
			trips, start := c.trips.Load(), time.Now()
			got := x.search(v)
			x.times = append(x.times, time.Since(start))
			runtime.ReadMemStats(&after)
			r := recall(got, wants[i][x.minimum])
			x.recall, x.worst = x.recall+r, min(x.worst, r)
			x.trips, x.mallocs = x.trips+uint64(c.trips.Load()-trips), x.mallocs+after.Mallocs-before.Mallocs
		}
	}
	n, base := float64(len(contenders[0].times)), percentile(contenders[0].times, 0.5)
	for _, x := range contenders {
		fmt.Printf("%-46s %-12s n %3.0f  p50 %7.2f ms (%5.2fx)  p99 %7.2f ms  recall %.3f (worst %.1f)  trips %.2f  allocations %.0f\n", b.Name(), x.name, n,
			percentile(x.times, 0.5), percentile(x.times, 0.5)/base, percentile(x.times, 0.99), x.recall/n, x.worst, float64(x.trips)/n, float64(x.mallocs)/n)
	}
}

// BenchmarkSearch races memgate against a filter on the one key that decides what
// is eligible: the label, or the author. Run it with -benchtime 1x.
func BenchmarkSearch(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		b.Run("author", func(b *testing.B) { searchAtSizes(b, c, "authored_by", 10_000) })
		b.Run("label", func(b *testing.B) { searchAtSizes(b, c, "trust", 10_000, 100_000) })
	})
}

func searchAtSizes(b *testing.B, c *bare, key string, sizes ...int) {
	w := newWorld()
	s, nativeOnly, name, _ := c.stores(b)
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w.putByAuthors(b, s, w.batch(size-len(w.records)), key == "trust")
			c.settle(name)
			queries := make([][]float32, 100)
			for i := range queries {
				queries[i] = w.vector()
			}
			for _, t := range thresholds {
				b.Run(t.name, func(b *testing.B) {
					pass, _ := policy.Labels(t.minimum)
					race(b, c, w, queries,
						&contender{name: "hand-written", minimum: t.minimum, search: c.search(name, c.among(key, pass), false)},
						&contender{name: "unfiltered", minimum: trust.Untrusted, search: c.search(name, "", false)},
						&contender{name: "memgate", minimum: t.minimum, search: gated(b, s, t.minimum)},
						&contender{name: "NativeOnly", minimum: t.minimum, search: gated(b, nativeOnly, t.minimum)})
				})
				// Where filters take most of a second, each turn above also has memgate's
				// once-a-second check of the tiers, and follows a query that has emptied the caches.
				b.Run("alone-"+t.name, func(b *testing.B) {
					if !c.slowFilters(b) {
						b.Skip("its filters are fast")
					}
					race(b, c, w, queries,
						&contender{name: "unfiltered", minimum: trust.Untrusted, search: c.search(name, "", false)},
						&contender{name: "memgate", minimum: t.minimum, search: gated(b, s, t.minimum)})
				})
			}
		})
	}
}

// BenchmarkPut fills one collection to 20,000 rows, by turns: with Put, and with
// the bare client sending the same stamped rows, or only text, trust and origin.
func BenchmarkPut(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		if c.put == nil {
			b.Skip("it has no vendor's client")
		}
		w := newWorld()
		s, _, name, _ := c.stores(b)
		w.put(b, s, w.batch(500))
		raw, err := backend.Open(b.Context(), c.Driver, name)
		must.Succeed(b, err)
		codec, err := stamp.NewCodec(driver.Layout{}, raw.Info, nil, policy.StateOf)
		must.Succeed(b, err)
		var spent [3]time.Duration
		for turn := range 39 {
			records, way := w.batch(500), (turn+turn/3)%3
			rows := make([]driver.Row, len(records))
			for i, r := range withIDs(append([]memgate.Record(nil), records...)) {
				rows[i] = codec.Encode(stamp.Record{ID: r.ID, Text: r.Text, Stamp: stamp.Stamp{Label: string(r.Trust), Origin: r.Origin, Time: time.Now().UnixMilli()}})
				rows[i].Vector = r.Vector
				if way == 2 {
					rows[i].Fields = map[string]any{raw.Info.Layout.Text: r.Text, "trust": string(r.Trust), "origin": r.Origin}
				}
			}
			start := time.Now()
			if way == 0 {
				w.put(b, s, records)
			} else {
				c.put(name, rows)
			}
			spent[way] += time.Since(start)
		}
		b.ReportMetric(13*500/spent[0].Seconds(), "rows/s")
		b.ReportMetric(float64(spent[1])/float64(spent[0]), "of-bare-same-rows")
		b.ReportMetric(float64(spent[2])/float64(spent[0]), "of-bare-three-fields")
	})
}
