package postgres_test

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

func TestTheServerReadsLittleMoreThanItReturns(t *testing.T) {
	const rows = 10_000
	ctx := t.Context()
	config, err := pgxpool.ParseConfig(testserver.URL(t, "postgres"))
	must.Succeed(t, err)
	config.MaxConns = 1 // so that one flush has all of the statistics
	pool, err := pgxpool.NewWithConfig(ctx, config)
	must.Succeed(t, err)
	t.Cleanup(pool.Close)
	h := harness.Postgres(pool, postgres.Options{})
	name := testserver.Scratch(t, h)
	s := testserver.Open(t, h, name, memgate.Options{})
	_, err = s.Put(ctx, slices.Repeat([]memgate.Record{{Vector: []float32{1}}}, rows)...)
	must.Succeed(t, err)

	read := func() (n int) {
		_, err := pool.Exec(ctx, "SELECT pg_stat_force_next_flush()")
		must.Succeed(t, err)
		must.Succeed(t, pool.QueryRow(ctx, "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = $1", name).Scan(&n))
		return n
	}
	gated := memgate.Selection{MinTrust: trust.Trusted}
	for _, when := range []string{"before ANALYZE", "after it"} {
		start := read()
		_, err := s.Count(ctx, gated)
		must.Succeed(t, err)
		scanned := read()
		_, _, err = s.Page(ctx, gated, memgate.PageOptions{Limit: 5, NewestFirst: true})
		must.Succeed(t, err)
		scan, page := scanned-start, read()-scanned
		t.Logf("%s, a scan reads %d rows, and the latest five take %d", when, scan, page)
		if scan < rows || scan > 3*rows || page > 50 {
			t.Fail()
		}
		_, err = pool.Exec(ctx, `ANALYZE "`+name+`"`)
		must.Succeed(t, err)
	}
}
