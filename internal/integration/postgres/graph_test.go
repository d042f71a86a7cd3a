package postgres_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/postgres"
)

// statements counts those that a pool sends.
type statements struct{ atomic.Int64 }

func (s *statements) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	s.Add(1)
	return ctx
}

func (*statements) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestPrepareAddsAGraphOnce(t *testing.T) {
	d := newDatabase(t)
	const graphs = `SELECT indexname::text FROM pg_indexes WHERE schemaname = current_schema AND indexdef LIKE '%hnsw%vector_ip_ops%'`
	must.Succeed(t, put(t, d.open("memories", postgres.Options{Distance: "dot"}), "a"))
	s := d.open("memories", postgres.Options{Graph: true, Distance: "dot"})
	must.Succeed(t, put(t, s, "b"))
	same(t, "the graphs after a write", len(d.texts(graphs)), 0)
	must.Succeed(t, s.Prepare(t.Context()))
	must.Succeed(t, s.Prepare(t.Context()))
	same(t, "the graphs after Prepare", len(d.texts(graphs)), 1)
}

func TestAGraphIsUsedButItsShortPageIsNotBelieved(t *testing.T) {
	for name, test := range map[string]struct {
		flood      int
		spread     float32
		statements int64
	}{"a few near rows, which the scan passes": {400, 0.05, 1}, "a flood, past which it is not trusted": {1000, 0.05, 2}, "copies, which trap it": {1000, 0, 2}} {
		t.Run(name, func(t *testing.T) {
			var sent statements
			ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 1))
			// In a table this small, PostgreSQL would rather sort.
			d := newDatabase(t).with(func(c *pgx.ConnConfig) { c.Tracer, c.RuntimeParams["enable_sort"] = &sent, "off" })
			around := func(spread float32) []float32 {
				v := slices.Repeat([]float32{1}, 16)
				for i := range v {
					v[i] += spread * float32(rng.NormFloat64())
				}
				return v
			}
			var records []memgate.Record
			for i := range 1000 + test.flood {
				records = append(records, memgate.Record{ID: fmt.Sprint(i), Text: "x", Vector: around([]float32{1, test.spread}[i/1000]), Metadata: object{"flood": i >= 1000}})
			}
			must.Succeed(t, errOf(d.open("memories", postgres.Options{Graph: true}).Put(ctx, records...)))
			same(t, "the rows that pgvector's defaults find", d.texts(`SELECT id FROM memories WHERE metadata->>'flood' = 'false'
				ORDER BY embedding <=> array_fill(1, '{16}')::vector LIMIT 10`), []string{})

			c, _, err := postgres.New(d.pool, nil).Open(ctx, "memories")
			must.Succeed(t, err)
			sent.Store(0)
			page, err := c.Search(ctx, driver.Query{Vector: around(0), Limit: 10, Filter: filter.Not(filter.Eq("flood", true))})
			must.Succeed(t, err)
			same(t, "the statements", sent.Load(), test.statements)
			var found []string
			for _, row := range page.Rows {
				found = append(found, row.ID)
			}
			same(t, "the rows", found, d.texts(`SELECT id FROM memories WHERE metadata->>'flood' = 'false' ORDER BY 0 + (embedding <=> array_fill(1, '{16}')::vector) LIMIT 10`))
			same(t, "the setting afterwards", d.texts(`SHOW hnsw.iterative_scan`), []string{"off"})
		})
	}
}

func TestAFilterOfFewRowsSkipsTheGraphUntilItHasMany(t *testing.T) {
	var sent statements
	ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 1))
	d := newDatabase(t).with(func(c *pgx.ConnConfig) { c.Tracer = &sent })
	s := d.open("memories", postgres.Options{Graph: true})
	// The wanted rows are far from the query, so the graph never yields them, and each try costs a statement.
	add := func(n int, wanted bool, first float32) {
		records := make([]memgate.Record, n)
		for i := range records {
			records[i] = memgate.Record{Text: "x", Vector: []float32{first, rng.Float32(), rng.Float32()}, Metadata: object{"wanted": wanted}}
		}
		must.Succeed(t, errOf(s.Put(ctx, records...)))
	}
	add(700, false, 1)
	add(50, true, -1)
	c, _, err := postgres.New(d.pool, nil).Open(ctx, "memories")
	must.Succeed(t, err)
	searches := func(n int) (statements int64) {
		sent.Store(0)
		for range n {
			page, err := c.Search(ctx, driver.Query{Vector: []float32{1, 0, 0}, Limit: 10, Filter: filter.Eq("wanted", true)})
			must.Succeed(t, err)
			same(t, "the rows", len(page.Rows), 10)
		}
		return sent.Load()
	}
	same(t, "the statements of a first search: the graph, and the exact one", searches(1), 2)
	same(t, "those of the next 256, with one count", searches(256), 257)
	add(3000, true, -1)
	same(t, "those of two more: a count, and the graph for each", searches(2), 5)
}
