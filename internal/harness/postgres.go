package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/postgres"
)

// Postgres returns the harness for pool. Its Seed and Drop know only tables of memgate's own form.
func Postgres(pool *pgxpool.Pool, opts postgres.Options) conformance.Harness {
	table := func(name string) string {
		if opts.Schema == "" {
			return pgx.Identifier{name}.Sanitize()
		}
		return pgx.Identifier{opts.Schema, name}.Sanitize()
	}
	exec := func(ctx context.Context, sql string, args ...any) error {
		_, err := pool.Exec(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...)
		return err
	}
	d := postgres.New(pool, &opts)
	seed := func(ctx context.Context, name string, rows []conformance.Row) error {
		// A table has no default form, so the driver makes it. The rows go round the driver.
		c, _, err := d.Open(ctx, name)
		if err != nil {
			return err
		}
		if err := c.Prepare(ctx, driver.Schema{Dimension: len(rows[0].Vector)}); err != nil {
			return err
		}
		objects := make([]any, len(rows))
		for i, row := range rows {
			vector, err := json.Marshal(row.Vector)
			if err != nil {
				return err
			}
			// The identities' table has the second id, and no text.
			object := map[string]any{"id": row.ID, "memgate_identity": row.ID, "embedding": string(vector)}
			if row.Text != "" {
				object["text"] = row.Text
			}
			if row.Metadata != nil {
				object["metadata"] = row.Metadata
			}
			objects[i] = object
		}
		data, err := value.Object{"rows": objects}.MarshalJSON()
		if err != nil {
			return err
		}
		err = exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM jsonb_populate_recordset(NULL::%[1]s, $1::jsonb->'rows')", table(name)), string(data))
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "22P05" { // NUL
			return errors.ErrUnsupported
		}
		return err
	}
	drop := func(ctx context.Context, name string) error { return exec(ctx, "DROP TABLE IF EXISTS "+table(name)) }
	return conformance.Harness{Driver: d, Seed: seed, Drop: drop}
}
