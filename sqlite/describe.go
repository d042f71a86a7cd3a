package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/memgate/memgate/driver"
)

var (
	_ driver.Describer = (*collection)(nil)
	_ driver.Lister    = (*database)(nil)
)

// Describe counts a collection as existing while it has a row, and for good once it has had a vector.
func (c *collection) Describe(ctx context.Context) (d driver.Description, err error) {
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		d.Dimension, err = c.dimension(ctx, tx)
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT ? OR EXISTS (SELECT 1 FROM memgate_rows WHERE collection = ?)`, d.Dimension, c.name).Scan(&d.Exists)
	})
	if d.Exists {
		d.Distance = "cosine"
	}
	return d, err
}

// Collections returns the names of those that exist. A missing file has none.
func (d *database) Collections(ctx context.Context) (names []string, _ error) {
	c, err := d.open("")
	if err != nil {
		return nil, err
	}
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, `SELECT name FROM memgate_collections UNION SELECT DISTINCT collection FROM memgate_rows`)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		names = nil
		for rows.Next() {
			var name string
			if err := rows.Scan(&name); err != nil {
				return err
			}
			names = append(names, name)
		}
		return rows.Err()
	})
	return names, errors.Join(err, c.Close())
}
