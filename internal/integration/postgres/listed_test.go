package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

func TestPrepareIndexesTheLabelAndTheAuthorOnceAndTheGateUsesBoth(t *testing.T) {
	ctx := t.Context()
	d := newDatabase(t).with(func(c *pgx.ConnConfig) { c.RuntimeParams["enable_seqscan"] = "off" })
	config := d.pool.Config()
	config.MaxConns = 1 // whose counters the test can then flush
	pool, err := pgxpool.NewWithConfig(ctx, config)
	must.Succeed(t, err)
	t.Cleanup(pool.Close)
	d.pool = pool
	d.exec(`CREATE TABLE memories (id text PRIMARY KEY, text text, metadata jsonb, embedding vector(3))`)
	d.exec(`INSERT INTO memories SELECT n, 'x', '{"trust": "untrusted"}', '[1,0,0]' FROM generate_series(1, 500) n`)
	d.exec(`INSERT INTO memories VALUES ('legacy', 'x', NULL, '[1,0,0]')`)
	s := d.open("memories", postgres.Options{})
	must.Succeed(t, s.Prepare(ctx))
	must.Succeed(t, s.Prepare(ctx))
	must.Succeed(t, s.SetTier(ctx, "ann", trust.Trusted))
	for author, n := range map[string]int{"ann": 1, "stranger": 50} {
		must.Succeed(t, errOf(s.Put(memgate.WithAuthor(ctx, author), slices.Repeat([]memgate.Record{{Text: "x", Vector: near}}, n)...)))
	}
	d.exec(`ANALYZE memories`)
	for range 4 { // the search soon learns that the label alone is not enough
		same(t, "the hits", len(search(t, s, trusted)), 2)
	}
	d.exec(`SELECT pg_stat_force_next_flush()`)
	same(t, "which of the indexes were used", d.texts(`SELECT (idx_scan > 0)::text FROM pg_stat_user_indexes
		WHERE schemaname = current_schema AND pg_get_indexdef(indexrelid) LIKE '%::name%'`), []string{"true", "true"})
}

func TestAListTellsTextFromOtherValues(t *testing.T) {
	ctx, d := t.Context(), newDatabase(t)
	must.Succeed(t, put(t, d.open("memories", postgres.Options{}), "first"))
	c, _, err := postgres.New(d.pool, nil).Open(ctx, "memories")
	must.Succeed(t, err)
	must.Succeed(t, c.Delete(ctx, []string{"first"}))
	var noise strings.Builder // which is too long for an index, even compressed
	for i := range 5000 {
		fmt.Fprintf(&noise, "%x", i*i*7919)
	}
	long := strings.Repeat("a", 60)
	values := []any{"a", "1", int64(1), "true", true, "[]", []any{}, []any{"a"}, "null", nil, "", long, long + "\U0001F600", long + "bcd", long + "bcde", noise.String()}
	rows := []driver.Row{{ID: "absent", Vector: near, Fields: object{}}}
	for i, v := range values {
		rows = append(rows, driver.Row{ID: fmt.Sprint(i), Vector: near, Fields: object{"trust": v, "other": v}})
	}
	must.Succeed(t, c.Put(ctx, rows))
	for _, key := range []string{"trust", "other"} { // with an index of its own, and without
		tests := []filter.Expr{filter.Missing(key)}
		for _, v := range values {
			if text, ok := v.(string); ok {
				tests = append(tests, filter.In(key, text), filter.In(key, text, "w", "x", "y", "z"))
			}
		}
		for _, test := range tests {
			for _, where := range []filter.Expr{test, filter.Not(test)} {
				page, err := c.Scan(ctx, driver.Query{Filter: where, Limit: 100})
				must.Succeed(t, err)
				for _, row := range rows {
					found := slices.ContainsFunc(page.Rows, func(r driver.Row) bool { return r.ID == row.ID })
					same(t, fmt.Sprintf("whether %.80s selects row %s", fmt.Sprint(where), row.ID), found, where.Match(row.Fields))
				}
			}
		}
	}
}
