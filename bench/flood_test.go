package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

var eligible = flag.Int("eligible", 5000, "the rows under the floods, in whole thousands")

// A siege is a collection of eligible rows, half of them legacy, on which floods pile up.
type siege struct {
	*bare
	w                 *world
	store, nativeOnly *memgate.Store
	name, identities  string
}

// BenchmarkFlood races the default plan against NativeOnly under each flood. Run it with -benchtime 1x.
func BenchmarkFlood(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		s := siege{bare: c, w: newWorld()}
		s.store, s.nativeOnly, s.name, s.identities = c.stores(b)
		for range *eligible / 1000 {
			records := withIDs(s.w.batch(1000))
			var legacy []conformance.Row
			for i, r := range records {
				records[i].Trust = trust.Trusted
				if i >= 500 {
					legacy = append(legacy, conformance.Row{ID: r.ID, Text: r.Text, Vector: r.Vector})
				}
			}
			s.w.put(b, s.store, records[:500])
			must.Succeed(b, c.Seed(b.Context(), s.name, legacy))
			s.w.records = append(s.w.records, records[500:]...)
		}
		low := memgate.Record{Trust: trust.Untrusted}
		var plain []contender // only a label tells these two floods apart
		if c.plainFilter != nil {
			plain = []contender{{name: "plain filter", minimum: trust.Trusted, search: c.plainFilter(s.name)}}
		}
		b.Run("near", func(b *testing.B) { s.race(b, s.flood(b, 2000, 0.2, low, ""), 0, plain...) })
		b.Run("copies", func(b *testing.B) { s.race(b, s.flood(b, 1000, 0, low, ""), 0, plain...) })
		b.Run("summaries", func(b *testing.B) {
			must.Succeed(b, s.store.SetTier(b.Context(), "peer", trust.PeerTrusted))
			claim := memgate.Hit{ID: "claim", Trust: trust.PeerTrusted, Provenance: memgate.Provenance{Author: "peer"}}
			v := s.flood(b, 10_500, 0.2, memgate.Record{Sources: []memgate.Hit{claim}}, "self")
			must.Succeed(b, s.store.SetTier(b.Context(), "peer", trust.Untrusted))
			s.race(b, v, 0)
		})
		b.Run("100000 authors", s.manyAuthors)
		b.Run("strangers", func(b *testing.B) { s.race(b, s.flood(b, 4000, 0.2, memgate.Record{}, "x", "y", "z"), 0) })
		b.Run("lies", func(b *testing.B) { s.race(b, s.flood(b, 20_000, 0.2, memgate.Record{}, "trusted"), 1) })
		b.Run("large rows", s.largeRows)
		b.Run("keywords", s.keywords)
	})
}

// flood has each author write n records round a new point, and returns the point.
func (s siege) flood(b *testing.B, n int, spread float64, like memgate.Record, authors ...string) []float32 {
	centre := s.w.vector()
	for _, author := range authors {
		ctx, records := b.Context(), make([]memgate.Record, n)
		if author != "" {
			ctx = memgate.WithAuthor(ctx, author)
		}
		for i := range records {
			like.Text, like.Vector = text, s.w.around(centre, spread)
			records[i] = like
		}
		_, err := s.store.Put(ctx, records...)
		must.Succeed(b, err)
	}
	return centre
}

// race searches near a flood. The hits that a limit for each author allows the
// flood's own come on top of the k that recall is measured on.
func (s siege) race(b *testing.B, centre []float32, perAuthor int, others ...contender) {
	s.settle(s.name)
	time.Sleep(time.Second) // the other store's tiers are then fresh
	queries := make([][]float32, 60)
	for i := range queries {
		queries[i] = s.w.around(centre, 0.1)
	}
	q := memgate.Query{MinTrust: trust.Trusted, PerAuthor: perAuthor, Limit: k + perAuthor}
	contenders := []*contender{
		{name: "NativeOnly", minimum: trust.Trusted, search: searching(b, s.nativeOnly, q)},
		{name: "memgate", minimum: trust.Trusted, search: searching(b, s.store, q)},
	}
	for _, other := range others {
		contenders = append(contenders, &other)
	}
	race(b, s.bare, s.w, queries, contenders...)
}

// counting counts the rows that are read by id or by a scan.
type counting struct {
	driver.Driver
	backend.Passing
	rows *atomic.Int64
}

func (c counting) Open(ctx context.Context, name string) (_ driver.Collection, info driver.Info, err error) {
	c.Collection, info, err = c.Driver.Open(ctx, name)
	return c, info, err
}

func (c counting) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	rows, err := c.Collection.Get(ctx, q)
	c.rows.Add(int64(len(rows)))
	return rows, err
}

func (c counting) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.Collection.Scan(ctx, q)
	c.rows.Add(int64(len(page.Rows)))
	return page, err
}

// manyAuthors sets 100,000 tiers, and times the first read after another store changes one.
func (s siege) manyAuthors(b *testing.B) {
	const refresh = 100 * time.Millisecond
	ctx, tiers := b.Context(), map[string]trust.Level{}
	for i := range 100_000 {
		tiers[fmt.Sprint("colleague ", i)] = trust.Trusted
	}
	start := time.Now()
	must.Succeed(b, s.store.SetTiers(ctx, tiers))
	loaded := time.Since(start)

	h, read := s.Harness, new(atomic.Int64)
	h.Driver = counting{Driver: s.Driver, rows: read}
	search := gated(b, testserver.Open(b, h, s.name, memgate.Options{IdentityCollection: s.identities, IdentityRefresh: refresh}), trust.Trusted)
	raw, err := backend.Open(ctx, s.Driver, s.identities)
	must.Succeed(b, err)
	v := s.w.vector()
	search(v)
	var first, warm, trip []time.Duration
	timed := func(into *[]time.Duration, f func()) {
		start := time.Now()
		f()
		*into = append(*into, time.Since(start))
	}
	most := int64(0)
	for i := range 21 {
		must.Succeed(b, s.store.SetTier(ctx, fmt.Sprint("colleague ", i), trust.Owner))
		time.Sleep(refresh)
		read.Store(0)
		timed(&first, func() { search(v) })
		most = max(most, read.Load())
		timed(&warm, func() { search(v) })
		timed(&trip, func() { _, err = raw.Get(ctx, driver.Query{IDs: []string{identity.TokenID}}) })
		must.Succeed(b, err)
	}
	fmt.Printf("%-46s SetTiers %.0f s  first read %.2f ms  warm %.2f ms  round trip %.2f ms  rows read %d\n",
		b.Name(), loaded.Seconds(), percentile(first, 0.5), percentile(warm, 0.5), percentile(trip, 0.5), most)
}

// largeRows writes 700 near rows of 1 MB whose stamps are broken, so that no filter excludes them.
func (s siege) largeRows(b *testing.B) {
	ctx, centre := b.Context(), s.w.vector()
	raw, err := backend.Open(ctx, s.Driver, s.name)
	must.Succeed(b, err)
	codec, err := stamp.NewCodec(driver.Layout{}, raw.Info, nil, policy.StateOf)
	must.Succeed(b, err)
	bulk, rows := strings.Repeat("x", 1_000_000), make([]driver.Row, 700)
	for i, r := range withIDs(make([]memgate.Record, len(rows))) {
		rows[i] = codec.Encode(stamp.Record{ID: r.ID, Text: text, Stamp: stamp.Stamp{Label: string(trust.Trusted)}})
		rows[i].Fields[stamp.KeyExtra], rows[i].Vector, rows[i].Fresh = bulk, s.w.around(centre, 0.2), true
	}
	must.Succeed(b, raw.Put(ctx, rows))
	gated(b, s.nativeOnly, trust.Trusted)(slices.Repeat([]float32{0.05}, *dimension)) // elsewhere, to load what is loaded once

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = s.nativeOnly.Search(ctx, memgate.Query{Vector: centre, MinTrust: trust.Trusted})
	runtime.ReadMemStats(&after)
	fmt.Printf("%-46s incomplete %v  allocated %d MB\n", b.Name(), errors.Is(err, memgate.ErrIncomplete), (after.TotalAlloc-before.TotalAlloc)/1e6)
}

// keywords repeats one word of a query in 200 untrusted records.
func (s siege) keywords(b *testing.B) {
	store, _, _, _ := s.stores(b)
	if _, err := store.Put(b.Context(), memgate.Record{Text: "Refunds take a week."}, memgate.Record{Text: "The parking policy."},
		memgate.Record{Text: "The travel policy."}); errors.Is(err, memgate.ErrInvalid) {
		b.Skip("it has no search by keyword")
	}
	for _, n := range []int{0, 200} {
		_, err := store.Put(b.Context(), slices.Repeat([]memgate.Record{{Text: "refunds refunds", Trust: trust.Untrusted}}, n)...)
		must.Succeed(b, err)
		hits, err := store.Search(b.Context(), memgate.Query{Text: "refunds policy", MinTrust: trust.Trusted})
		must.Succeed(b, err)
		fmt.Printf("%-46s %3d hidden  first %q  score %v\n", b.Name(), n, hits[0].Text, hits[0].Score)
	}
}
