package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// BenchmarkGrowth compares the time and the stored bytes of 1,000 records with
// those of 100. Run it with -benchtime 1x.
func BenchmarkGrowth(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		note := func() memgate.Record {
			return memgate.Record{Text: "A short note.", Vector: []float32{1, rand.Float32(), rand.Float32()}}
		}
		writing := func(s memgate.TrustAwareStore, n int) func() {
			return func() {
				for range n {
					_, err := s.Put(b.Context(), note())
					must.Succeed(b, err)
				}
			}
		}
		chain := func(n int) []memgate.Record {
			records := withIDs(slices.Repeat([]memgate.Record{note()}, n))
			for i := 1; i < n; i++ {
				records[i].Vector, records[i].Sources = note().Vector, []memgate.Hit{{ID: records[i-1].ID, Trust: trust.Trusted}}
			}
			return records
		}
		every := filter.Not(memgate.ByOrigin("nowhere"))
		quarantining := func(s *memgate.Store, records []memgate.Record, where filter.Expr) func() {
			_, err := s.Put(b.Context(), records...)
			must.Succeed(b, err)
			return func() {
				_, err := s.Quarantine(b.Context(), where)
				must.Succeed(b, err)
			}
		}
		for name, prepare := range map[string]func(s *memgate.Store, n int) (timed func()){
			"plain notes":  func(s *memgate.Store, n int) func() { return writing(s, n) },
			"conversation": func(s *memgate.Store, n int) func() { return writing(s.Conversation(), n) },
			"held records": func(s *memgate.Store, n int) func() {
				return quarantining(s, slices.Repeat([]memgate.Record{note()}, n), every)
			},
			"chain, by its first": func(s *memgate.Store, n int) func() {
				records := chain(n)
				return quarantining(s, records, memgate.ByID(records[0].ID))
			},
			"chain, all of it": func(s *memgate.Store, n int) func() { return quarantining(s, chain(n), every) },
		} {
			var seconds, bytes [2]float64
			for i, n := range []int{100, 1000} {
				s, _, collection, identities := c.stores(b)
				first, err := s.Put(b.Context(), note()) // creates the collection
				must.Succeed(b, errors.Join(err, s.Delete(b.Context(), first...), s.Prepare(b.Context())))
				timed := prepare(s, n)
				start := time.Now()
				timed()
				seconds[i] = time.Since(start).Seconds()
				bytes[i] = c.storedBytes(b, collection) + c.storedBytes(b, identities) + c.storedBytes(b, lineage.LinksName(identities))
			}
			fmt.Printf("%-28s %-20s 1,000 take %5.2f s and %4.0f kB: %4.1f and %4.1f times 100\n",
				b.Name(), name, seconds[1], bytes[1]/1e3, seconds[1]/seconds[0], bytes[1]/bytes[0])
		}
	})
}

func (c *bare) storedBytes(b *testing.B, collection string) (bytes float64) {
	raw, err := backend.Open(b.Context(), c.Driver, collection)
	must.Succeed(b, err)
	for rows, err := range raw.Pages(b.Context(), driver.Query{}) {
		must.Succeed(b, err)
		for _, row := range rows {
			bytes += float64(backend.Size(row))
		}
	}
	return bytes
}

// BenchmarkPutBesideQuarantine times unrelated writes while 50,000 records are
// quarantined on SQLite. Run it with -benchtime 1x.
func BenchmarkPutBesideQuarantine(b *testing.B) {
	c := &bare{}
	c.sqlite(b, testserver.Target(b, "sqlite"))
	s, _, _, _ := c.stores(b)
	_, err := s.Put(b.Context(), slices.Repeat([]memgate.Record{{Text: text, Origin: "leak"}}, 50_000)...)
	must.Succeed(b, err)
	start, done := time.Now(), make(chan error, 1)
	go func() {
		_, err := s.Quarantine(b.Context(), memgate.ByOrigin("leak"))
		done <- err
	}()
	var waits []time.Duration
	for ; len(done) == 0; time.Sleep(20 * time.Millisecond) {
		began := time.Now()
		_, err := s.Put(b.Context(), memgate.Record{Text: text})
		must.Succeed(b, err)
		waits = append(waits, time.Since(began))
	}
	must.Succeed(b, <-done)
	fmt.Printf("the quarantine took %.1f s; of %d Puts, p50 %.1f ms and the slowest %.0f ms\n",
		time.Since(start).Seconds(), len(waits), percentile(waits, 0.5), percentile(waits, 1))
}

// BenchmarkHeld races a search beside 100,000 held versions against the same search
// of a copy beside none. They are of records that have gone. Run it with -benchtime 1x.
func BenchmarkHeld(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		free, _, name, _ := c.stores(b)
		w := newWorld()
		w.put(b, free, w.batch(10_000))
		beside, _, copied, _ := c.stores(b)
		_, err := beside.Put(b.Context(), w.records...)
		must.Succeed(b, err)
		c.settle(name)
		c.settle(copied)
		versions := make([]string, 100_000)
		for i := range versions {
			versions[i] = string(stamp.NewVersion(stamp.NewKey()))
		}
		_, err = beside.Quarantine(b.Context(), memgate.ByVersion(versions...))
		must.Succeed(b, err)
		queries := make([][]float32, 500)
		for i := range queries {
			queries[i] = w.vector()
		}
		race(b, c, w, queries,
			&contender{name: "none held", minimum: trust.Trusted, search: gated(b, free, trust.Trusted)},
			&contender{name: "100,000 held", minimum: trust.Trusted, search: gated(b, beside, trust.Trusted)})
	})
}
