package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/memgate/memgate/driver"
)

var (
	_ driver.Describer = (*collection)(nil)
	_ driver.Dropper   = (*collection)(nil)
	_ driver.Lister    = (*database)(nil)
)

// distancesTable is made for the first collection that is given a distance.
const distancesTable = `CREATE TABLE IF NOT EXISTS memgate_distances (name TEXT PRIMARY KEY, distance TEXT NOT NULL) STRICT`

// logReshaping adds a change that names no row, so that every copy in memory reads its collection's shape again.
const logReshaping = `INSERT INTO memgate_changes (n) VALUES (0)`

// shape is what the file records of a collection's vectors.
type shape struct {
	dimension int
	distance  distance
	declared  bool // the distance is recorded, and not the default
}

func (c *collection) shape(ctx context.Context, tx *sql.Tx) (s shape, err error) {
	s.distance = cosine
	s.dimension, err = c.dimension(ctx, tx)
	if err != nil {
		return s, err
	}
	found, err := hasTable(ctx, tx, "memgate_distances")
	if err != nil || !found {
		return s, err
	}
	err = tx.QueryRowContext(ctx, `SELECT coalesce(max(distance), ?), count(*) FROM memgate_distances WHERE name = ?`,
		string(cosine), c.name).Scan(&s.distance, &s.declared)
	if err != nil {
		return s, err
	}
	return s, s.distance.check()
}

func (c *collection) dimension(ctx context.Context, tx *sql.Tx) (n int, err error) {
	err = tx.QueryRowContext(ctx, `SELECT coalesce(max(dimension), 0) FROM memgate_collections WHERE name = ?`, c.name).Scan(&n)
	return n, err
}

func (c *collection) setDimension(ctx context.Context, tx *sql.Tx, n int) error {
	return insert(ctx, tx, `memgate_collections`, 2, []any{c.name, n})
}

// Describe counts a collection as existing while it has a row. Once it has had a vector or
// been given a distance, it exists until it is dropped.
func (c *collection) Describe(ctx context.Context) (d driver.Description, err error) {
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		d, err = c.describe(ctx, tx)
		return err
	})
	return d, err
}

func (c *collection) describe(ctx context.Context, tx *sql.Tx) (driver.Description, error) {
	s, err := c.shape(ctx, tx)
	if err != nil {
		return driver.Description{}, err
	}
	exists := s.declared || s.dimension > 0
	if !exists {
		err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM memgate_rows WHERE collection = ?)`, c.name).Scan(&exists)
	}
	if !exists {
		return driver.Description{}, err
	}
	return driver.Description{Exists: true, Dimension: s.dimension, Distance: string(s.distance)}, nil
}

// declare creates the collection with the distance and any dimension of s, unless it exists.
func (c *collection) declare(ctx context.Context, s driver.Schema) error {
	if s.Distance == "" {
		return nil
	}
	if err := distance(s.Distance).check(); err != nil {
		return err
	}
	if found, err := c.Describe(ctx); err != nil || found.Exists { // saves taking the write lock
		return err
	}
	return c.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if found, err := c.describe(ctx, tx); err != nil || found.Exists {
			return err
		}
		if _, err := tx.ExecContext(ctx, distancesTable+";"+logReshaping); err != nil {
			return err
		}
		if distance(s.Distance) != cosine {
			if _, err := tx.ExecContext(ctx, `UPDATE memgate_format SET version = max(version, ?)`, distancesFormat); err != nil {
				return err
			}
		}
		if s.Dimension > 0 {
			if err := c.setDimension(ctx, tx, s.Dimension); err != nil {
				return err
			}
		}
		return insert(ctx, tx, `memgate_distances`, 2, []any{c.name, s.Distance})
	})
}

// Drop removes the collection in one transaction, and erases its rows from the files as Delete does.
func (c *collection) Drop(ctx context.Context) error {
	defer c.index.clear()
	return c.erase(ctx, func(ctx context.Context, tx *sql.Tx) error {
		statements := `DELETE FROM memgate_rows WHERE collection = ?1; DELETE FROM memgate_collections WHERE name = ?1;`
		found, err := hasTable(ctx, tx, "memgate_distances")
		if err != nil {
			return err
		}
		if found {
			statements += `DELETE FROM memgate_distances WHERE name = ?1;`
		}
		_, err = tx.ExecContext(ctx, statements+logReshaping, c.name)
		return err
	})
}

// Collections returns the names of those that exist. A missing file has none.
func (d *database) Collections(ctx context.Context) (names []string, _ error) {
	c, err := d.open("")
	if err != nil {
		return nil, err
	}
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		query := `SELECT name FROM memgate_collections UNION SELECT DISTINCT collection FROM memgate_rows`
		found, err := hasTable(ctx, tx, "memgate_distances")
		if err != nil {
			return err
		}
		if found {
			query += ` UNION SELECT name FROM memgate_distances`
		}
		rows, err := tx.QueryContext(ctx, query)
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
