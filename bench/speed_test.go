package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/testserver"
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

// race gives every contender each query in turn, in a rotating order, and
// reports each. After 20 queries and 15 seconds it stops early.
func race(b *testing.B, c *bare, w *world, queries [][]float32, contenders ...*contender) {
	for _, x := range contenders {
		x.worst = 1
		for i := range 3 { // warms caches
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
		if i >= 20 && time.Since(began) > 15*time.Second {
			break
		}
		for turn := range contenders {
			x := contenders[(i+turn)%len(contenders)]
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
		fmt.Printf("%-36s %-12s n %3.0f  p50 %7.2f ms (%5.2fx)  p99 %7.2f ms  recall %.3f (worst %.1f)  trips %.2f  allocations %.0f\n", b.Name(), x.name, n,
			percentile(x.times, 0.5), percentile(x.times, 0.5)/base, percentile(x.times, 0.99), x.recall/n, x.worst, float64(x.trips)/n, float64(x.mallocs)/n)
	}
}

// BenchmarkSearch grows one collection, and races at each size. Run it with -benchtime 1x.
func BenchmarkSearch(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		w, name := newWorld(), testserver.Scratch(b, c.Harness)
		s, adaptive, tiered := c.open(b, name, false), c.open(b, name, true), c.open(b, name, false)
		must(b, tiered.SetTier(b.Context(), "ann", trust.System)) // so that its gate covers authors too
		for _, size := range []int{10_000, 20_000, 100_000} {
			b.Run(fmt.Sprint(size), func(b *testing.B) {
				w.put(b, s, w.batch(size-len(w.records)))
				c.settle(name)
				queries := make([][]float32, 100)
				for i := range queries {
					queries[i] = w.vector()
				}
				for _, t := range thresholds {
					b.Run(t.name, func(b *testing.B) {
						contenders := []*contender{
							{name: "hand-written", minimum: t.minimum, search: c.search(name, c.byLabel(t.labels), false)},
							{name: "unfiltered", minimum: trust.Untrusted, search: c.search(name, "", false)},
							{name: "memgate", minimum: t.minimum, search: gated(b, s, t.minimum)},
							{name: "adaptive", minimum: t.minimum, search: gated(b, adaptive, t.minimum)},
							{name: "with tiers", minimum: t.minimum, search: gated(b, tiered, t.minimum)},
						}
						if native, err := s.Explain(b.Context(), memgate.Selection{MinTrust: t.minimum}); c.put != nil && size == 20_000 {
							must(b, err)
							contenders = append(contenders, &contender{name: "same filter", minimum: t.minimum, search: c.search(name, native, true)})
						}
						race(b, c, w, queries, contenders...)
					})
				}
			})
		}
	})
}

// BenchmarkPut fills one collection to 20,000 rows, by turns: with Put, and with
// the bare client sending the same stamped rows, or only text, trust and origin.
func BenchmarkPut(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		if c.put == nil {
			b.Skip("it has no vendor's client")
		}
		w, name := newWorld(), testserver.Scratch(b, c.Harness)
		s := c.open(b, name, false)
		w.put(b, s, w.batch(500))
		raw, err := backend.Open(b.Context(), c.Driver, name)
		must(b, err)
		codec, err := stamp.NewCodec(driver.Layout{}, raw.Info, nil)
		must(b, err)
		var spent [3]time.Duration
		for turn := range 39 {
			records, way := w.batch(500), (turn+turn/3)%3
			rows := make([]driver.Row, len(records))
			for i, r := range withIDs(append([]memgate.Record(nil), records...)) {
				rows[i] = codec.Encode(stamp.Record{ID: r.ID, Text: r.Text, Stamp: stamp.Stamp{Label: string(r.Trust), Origin: r.Origin, Time: time.Now().UnixMilli()}})
				if rows[i].Vector = r.Vector; way == 2 {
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
