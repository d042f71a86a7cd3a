package bench

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// onEachLedger runs f with a way to make new ledgers of each kind, and to learn their size.
func onEachLedger(b *testing.B, f func(*testing.B, func() (*ledger.Ledger, func() float64))) {
	for _, kind := range []string{"sqlite", "postgres"} {
		b.Run("in-"+kind, func(b *testing.B) {
			f(b, func() (*ledger.Ledger, func() float64) {
				url, size := testserver.URL(b, kind), `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`
				if kind == "postgres" {
					url, size = testserver.Database(b), `SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND relname LIKE 'memgate_ledger%'`
				}
				target, err := connect.Parse(url)
				must.Succeed(b, err)
				db, err := connect.SQL(b.Context(), target, true)
				must.Succeed(b, err)
				book, err := ledger.Open(b.Context(), db, nil)
				must.Succeed(b, err)
				b.Cleanup(func() { must.Succeed(b, errors.Join(book.Close(), db.Close())) })
				return book, func() (bytes float64) {
					must.Succeed(b, book.Flush(b.Context()))
					must.Succeed(b, db.QueryRowContext(b.Context(), size).Scan(&bytes))
					return bytes
				}
			})
		})
	}
}

// BenchmarkLedger compares a store that has the ledger with one that has none. Run it with -benchtime 1x.
func BenchmarkLedger(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		onEachLedger(b, func(b *testing.B, open func() (*ledger.Ledger, func() float64)) {
			w := newWorld()
			plain, _, name, identities := c.stores(b)
			book, size := open()
			stores := []*memgate.Store{plain, testserver.Open(b, c.Harness, name, memgate.Options{IdentityCollection: identities, Hooks: []memgate.Hook{book.Hook()}})}
			w.put(b, plain, w.batch(500))

			c.load(name, func() { w.put(b, plain, w.batch(9500)) })
			empty := size()

			// The sides take turns as A B B A, so that neither gains by a drift.
			// A turn is long enough for the ledger's own writes to fall inside it.
			var searches [2]time.Duration
			var counts [2]float64
			ctx := memgate.WithAuthor(b.Context(), "agent")
			for turn := range 16 {
				side, start := (turn+1)/2%2, time.Now()
				for ; time.Since(start) < time.Second; counts[side]++ {
					_, err := stores[side].Search(ctx, memgate.Query{Vector: w.vector(), MinTrust: trust.Trusted})
					must.Succeed(b, err)
				}
				searches[side] += time.Since(start)
				must.Succeed(b, book.Flush(ctx))
			}
			searched := size()

			// The Thue-Morse order shares out evenly the work that a database does at every nth write.
			putting := func(batch int) (share, records float64) {
				var spent [2]time.Duration
				for turn := uint(0); turn < 256 && (turn%16 != 0 || spent[0]+spent[1] < 8*time.Second); turn++ {
					side, some := bits.OnesCount(turn)%2, w.batch(batch)
					start := time.Now()
					_, err := stores[side].Put(b.Context(), some...)
					spent[side] += time.Since(start)
					must.Succeed(b, err)
					records += float64(side * batch)
				}
				return float64(spent[0]) / float64(spent[1]), records
			}
			inBatches, written := putting(500)
			perRecord := (size() - searched) / written
			singly, _ := putting(1)
			without, with := searches[0].Seconds()/counts[0], searches[1].Seconds()/counts[1]
			fmt.Printf("%-44s search %.2f ms, %.3fx  Put at %.2f of its rate, or %.2f singly  bytes: %.0f a search, %.0f a new record\n",
				b.Name(), 1e3*without, with/without, inBatches, singly, (searched-empty)/counts[1], perRecord)
		})
	})
}

// BenchmarkTrace follows one record, which 100 reads were served, among other reads of three records each.
func BenchmarkTrace(b *testing.B) {
	onEachLedger(b, func(b *testing.B, open func() (*ledger.Ledger, func() float64)) {
		ctx, w := b.Context(), newWorld()
		var traces []func()
		for _, entries := range []int{100_000, 1_000_000} {
			book, _ := open()
			hook := book.Hook()
			s := testserver.Open(b, testserver.Dial(b, testserver.URL(b, "sqlite")).Harness, "memories", memgate.Options{Hooks: []memgate.Hook{hook}})
			_, err := s.Put(ctx, memgate.Record{ID: "poison", Text: text})
			must.Succeed(b, err)
			for i := range entries {
				if i%(entries/100) == 0 {
					chat, reader := s.Conversation(), memgate.WithAuthor(ctx, fmt.Sprint("agent ", w.rng.IntN(10)))
					_, err := chat.Get(reader, memgate.Selection{}, "poison")
					must.Succeed(b, err)
					_, err = chat.Put(reader, memgate.Record{Text: text})
					must.Succeed(b, err)
				}
				hits := make([]memgate.Version, 3)
				for j := range hits {
					hits[j] = memgate.Version{ID: fmt.Sprint("record ", w.rng.IntN(100_000)), Trust: trust.Trusted, Digest: strings.Repeat("0", 32)}
				}
				must.Succeed(b, hook.Serve(ctx, memgate.Call{Name: "search", Backend: "sqlite", Collection: "memories", Author: fmt.Sprint("agent ", i%10), MinTrust: trust.Trusted}, hits))
			}
			must.Succeed(b, book.Flush(ctx))
			traces = append(traces, func() {
				trace, err := book.Trace(ctx, s, "poison")
				must.Succeed(b, err)
				if len(trace.Records) != 101 || len(trace.Served) != 100 || len(trace.Afterwards) != 100 {
					b.Fatalf("the trace has %d records, %d reads and %d changes", len(trace.Records), len(trace.Served), len(trace.Afterwards))
				}
			})
		}
		var times [2][]time.Duration
		for turn := range 42 {
			start := time.Now()
			traces[turn%2]()
			times[turn%2] = append(times[turn%2], time.Since(start))
		}
		small, large := percentile(times[0], 0.5), percentile(times[1], 0.5)
		fmt.Printf("%-30s 100,000 entries %.1f ms  1,000,000 entries %.1f ms (%.2fx)\n", b.Name(), small, large, large/small)
	})
}
