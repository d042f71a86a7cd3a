// Package harness seeds and drops collections on each backend, as another program
// would. The conformance suite needs that, in the tests and in "memgate conform".
package harness

import (
	"context"
	"errors"
	"maps"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/connect"
)

// Of returns the harness for conn's driver.
func Of(conn *connect.Conn) conformance.Harness {
	var h conformance.Harness
	switch v := conn.Vendor.(type) {
	case connect.Chroma:
		h = Chroma(v.URL, v.Options)
	case connect.Postgres:
		h = Postgres(v.Pool, v.Options)
	case connect.Qdrant:
		h = Qdrant(v.Client, v.Options, nil)
	case connect.Weaviate:
		h = Weaviate(v.Client, v.Options)
	default:
		return Through(conn.Driver)
	}
	h.Driver = conn.Driver
	return h
}

// Through returns the harness of a backend whose only client is its driver.
func Through(d driver.Driver) conformance.Harness {
	with := func(ctx context.Context, name string, f func(*backend.Collection) error) error {
		c, err := backend.Open(ctx, d, name)
		if err != nil {
			return err
		}
		return errors.Join(f(c), c.Close())
	}
	seed := func(ctx context.Context, name string, foreign []conformance.Row) error {
		return with(ctx, name, func(c *backend.Collection) error {
			if err := c.Prepare(ctx, driver.Schema{}); err != nil {
				return err
			}
			rows := make([]driver.Row, len(foreign))
			for i, row := range foreign {
				rows[i] = driver.Row{ID: row.ID, Vector: row.Vector, Fields: flat(row, c.Info.Layout.Text)}
			}
			return c.Put(ctx, rows)
		})
	}
	drop := func(ctx context.Context, name string) error {
		return with(ctx, name, func(c *backend.Collection) error { return empty(ctx, c) })
	}
	return conformance.Harness{Driver: d, Seed: seed, Drop: drop}
}

func empty(ctx context.Context, c *backend.Collection) error {
	for rows, err := range c.Pages(ctx, driver.Query{}) {
		ids := make([]string, len(rows))
		for i, row := range rows {
			ids[i] = row.ID
		}
		if err := errors.Join(err, c.Delete(ctx, ids)); err != nil {
			return err
		}
	}
	return nil
}

// flat returns a row's metadata with its text beside it.
func flat(row conformance.Row, textKey string) map[string]any {
	if row.Text == "" {
		return row.Metadata
	}
	fields := map[string]any{textKey: row.Text}
	maps.Copy(fields, row.Metadata)
	return fields
}
