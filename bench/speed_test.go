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

	times         []time.Duration
	recall, worst float64
	trips, bytes  uint64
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
			x.trips, x.bytes = x.trips+uint64(c.trips.Load()-trips), x.bytes+after.TotalAlloc-before.TotalAlloc
		}
	}
	n, base := float64(len(contenders[0].times)), percentile(contenders[0].times, 0.5)
	for _, x := range contenders {
		fmt.Printf("%-46s %-12s n %3.0f  p50 %7.2f ms (%5.2fx)  p99 %7.2f ms  recall %.3f (worst %.1f)  trips %.2f  allocated %.0f KiB\n", b.Name(), x.name, n,
			percentile(x.times, 0.5), percentile(x.times, 0.5)/base, percentile(x.times, 0.99), x.recall/n, x.worst, float64(x.trips)/n, float64(x.bytes)/n/1024)
	}
}

// BenchmarkSearch races memgate against a filter on the one key that decides what
// is eligible: the label, or the author. Run it with -benchtime 1x.
func BenchmarkSearch(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		b.Run("author", func(b *testing.B) { searchAtSizes(b, c, "authored_by", 10_000) })
		b.Run("strangers", func(b *testing.B) { searchAmongStrangers(b, c) })
		b.Run("label", func(b *testing.B) { searchAtSizes(b, c, "trust", 10_000, 100_000) })
	})
}

// searchAmongStrangers has one row in a hundred by a trusted author. Rows with no label would pass
// too, so memgate must also ask for those, which the hand-written filter does not.
func searchAmongStrangers(b *testing.B, c *bare) {
	w := newWorld()
	s, _, name, _ := c.stores(b)
	fill := func(n int) {
		records := w.batch(n)
		for i := range records {
			records[i].Trust = trust.Unclassified
			if i%100 == 0 {
				records[i].Trust = trust.Trusted
			}
		}
		w.putByAuthors(b, s, records, false)
	}
	fill(100)
	c.load(name, func() { fill(9900) })
	race(b, c, w, w.vectors(100),
		&contender{name: "hand-written", minimum: trust.Trusted, search: c.search(name, c.among("authored_by", []string{"trusted"}), false)},
		&contender{name: "memgate", minimum: trust.Trusted, search: gated(b, s, trust.Trusted)})
}

func searchAtSizes(b *testing.B, c *bare, key string, sizes ...int) {
	w := newWorld()
	s, _, name, _ := c.stores(b)
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w.putByAuthors(b, s, w.batch(100), key == "trust")
			c.load(name, func() { w.putByAuthors(b, s, w.batch(size-len(w.records)), key == "trust") })
			queries := w.vectors(100)
			for _, t := range thresholds {
				b.Run(t.name, func(b *testing.B) {
					pass, _ := policy.Labels(t.minimum)
					contenders := []*contender{
						{name: "hand-written", minimum: t.minimum, search: c.search(name, c.among(key, pass), false)},
						{name: "unfiltered", minimum: trust.Untrusted, search: c.search(name, "", false)},
						{name: "memgate", minimum: t.minimum, search: gated(b, s, t.minimum)},
					}
					if c.namesFields {
						contenders = append(contenders, &contender{name: "every field", minimum: t.minimum, search: c.search(name, c.among(key, pass), true)})
					}
					race(b, c, w, queries, contenders...)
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
