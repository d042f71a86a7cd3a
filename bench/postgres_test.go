package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/postgres"
)

func (c *bare) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.trips.Add(1)
	return ctx
}

func (*bare) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func (c *bare) postgres(b *testing.B, t connect.Target, graph bool) {
	config, err := pgxpool.ParseConfig(t.DSN)
	must.Succeed(b, err)
	defaults, err := pgxpool.NewWithConfig(b.Context(), config.Copy())
	must.Succeed(b, err)
	b.Cleanup(defaults.Close)
	config.ConnConfig.Tracer, config.ConnConfig.RuntimeParams["plan_cache_mode"] = c, "force_custom_plan"
	pool, err := pgxpool.NewWithConfig(b.Context(), config.Copy())
	must.Succeed(b, err)
	b.Cleanup(pool.Close)
	config.ConnConfig.RuntimeParams["hnsw.iterative_scan"] = "relaxed_order" // for a hand-written query of the same recall
	tuned, err := pgxpool.NewWithConfig(b.Context(), config)
	must.Succeed(b, err)
	b.Cleanup(tuned.Close)

	c.Harness = harness.Postgres(pool, postgres.Options{Graph: graph})
	c.among = func(key string, values []string) string {
		if len(values) > 4 {
			return fmt.Sprintf("metadata->>'%s' IN ('%s')", key, strings.Join(values, "', '"))
		}
		return fmt.Sprintf(`metadata @> '{"%s": "%s"}'`, key, strings.Join(values, `"}' OR metadata @> '{"`+key+`": "`)) // the index serves these
	}
	selecting := func(pool *pgxpool.Pool, collection, where string, candidates int) search {
		sql := fmt.Sprintf("SELECT id, text, metadata::text, d FROM (SELECT id, text, metadata, embedding <=> $1::real[]::vector d FROM %s WHERE %s ORDER BY d LIMIT %d) c ORDER BY d + 0 LIMIT %d",
			pgx.Identifier{collection}.Sanitize(), where, candidates, k)
		return func(v []float32) (ids []string) {
			rows, err := pool.Query(b.Context(), sql, v)
			must.Succeed(b, err)
			var id, text string
			var metadata *string // a legacy row may have none
			var distance float64
			_, err = pgx.ForEachRow(rows, []any{&id, &text, &metadata, &distance}, func() error { ids = append(ids, id); return nil })
			must.Succeed(b, err)
			return ids
		}
	}
	c.search = func(collection, native string, _ bool) search {
		if native == "" {
			return selecting(defaults, collection, "true", k)
		} else if graph {
			return selecting(tuned, collection, native, 4*k)
		}
		return selecting(tuned, collection, native, k)
	}
	c.plainFilter = func(collection string) search {
		return selecting(defaults, collection, "coalesce(metadata->>'trust', 'trusted') <> 'untrusted'", k)
	}
	c.put = func(collection string, rows []driver.Row) {
		var batch pgx.Batch
		for _, row := range rows {
			delete(row.Fields, "#text")
			batch.Queue("INSERT INTO "+pgx.Identifier{collection}.Sanitize()+" VALUES ($1, $2, $3, $4::real[]::vector) "+
				"ON CONFLICT (id) DO UPDATE SET (text, metadata, embedding) = (excluded.text, excluded.metadata, excluded.embedding)", row.ID, text, row.Fields, row.Vector)
		}
		must.Succeed(b, defaults.SendBatch(b.Context(), &batch).Close())
	}
	if graph {
		c.bulk = func(collection string) func() { return withoutGraph(b, pool, collection) }
	}
	c.settle = func(collection string) {
		_, err := pool.Exec(b.Context(), "VACUUM ANALYZE "+pgx.Identifier{collection}.Sanitize())
		must.Succeed(b, err)
	}
}

// withoutGraph drops a table's graph. To build it again in memory is many times as fast as to add each row.
func withoutGraph(b *testing.B, pool *pgxpool.Pool, table string) (rebuild func()) {
	var name, create string
	must.Succeed(b, pool.QueryRow(b.Context(), `SELECT indexname, indexdef FROM pg_indexes WHERE tablename = $1 AND indexdef LIKE '%USING hnsw%'`, table).Scan(&name, &create))
	_, err := pool.Exec(b.Context(), "DROP INDEX "+pgx.Identifier{name}.Sanitize())
	must.Succeed(b, err)
	return func() {
		_, err := pool.Exec(b.Context(), "BEGIN; SET LOCAL maintenance_work_mem = '3GB'; "+create+"; COMMIT")
		must.Succeed(b, err)
		var rows, graph, all int64
		must.Succeed(b, pool.QueryRow(b.Context(), `SELECT pg_table_size($1::text::regclass), pg_relation_size($2::text::regclass), pg_indexes_size($1::text::regclass)`,
			pgx.Identifier{table}.Sanitize(), pgx.Identifier{name}.Sanitize()).Scan(&rows, &graph, &all))
		fmt.Printf("%-46s rows %d MiB  graph %d MiB  other indexes %d MiB\n", b.Name(), rows>>20, graph>>20, (all-graph)>>20)
	}
}
