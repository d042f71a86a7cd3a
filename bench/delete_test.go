package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

// BenchmarkDeleteWhere deletes one of 30,000 records by a filter on a number. It compares
// that with a search with such a filter, and with a delete by id. Run it with -benchtime 1x.
func BenchmarkDeleteWhere(b *testing.B) {
	onEach(b, func(b *testing.B, c *bare) {
		w := newWorld()
		s, _, name, _ := c.stores(b)
		records := w.batch(30_000)
		for i := range records {
			records[i].Metadata = map[string]any{"number": i}
		}
		w.put(b, s, records[:1])
		c.load(name, func() { w.put(b, s, records[1:]) })

		ctx := b.Context()
		var search, byFilter, byID []time.Duration
		for i := range 21 {
			where := filter.Eq("number", 2*i)
			start := time.Now()
			hits, err := s.Search(ctx, memgate.Query{Vector: records[0].Vector, Where: where})
			search = append(search, time.Since(start))
			must.Succeed(b, err)

			start = time.Now()
			deleted, err := s.DeleteWhere(ctx, where)
			byFilter = append(byFilter, time.Since(start))
			if len(hits) != 1 || deleted != 1 {
				b.Fatalf("it found %d records, and deleted %d: %v", len(hits), deleted, err)
			}

			start = time.Now()
			must.Succeed(b, s.Delete(ctx, w.records[2*i+1].ID))
			byID = append(byID, time.Since(start))
		}
		ms := percentile(byFilter, 0.5)
		fmt.Printf("%-36s %.2f ms: %.1fx a search, %.1fx a delete by id\n", b.Name(), ms, ms/percentile(search, 0.5), ms/percentile(byID, 0.5))
	})
}
