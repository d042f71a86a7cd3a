package sqlite

import (
	"context"
	"database/sql"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

const (
	// fileFormat is that of a new file. Format 1 is read as it is, and upgraded by a write.
	fileFormat = 2
	// distancesFormat is that of a file that has had a collection with a distance other
	// than cosine. A release that would search it by cosine then refuses the file.
	distancesFormat = 3
)

// tables is the file, as docs/contributing/format.md describes it. Triggers keep
// the change log, so any program's writes reach it.
const tables = `
CREATE TABLE memgate_format (version INTEGER NOT NULL);
INSERT INTO memgate_format VALUES (2);
CREATE TABLE memgate_collections (name TEXT PRIMARY KEY, dimension INTEGER NOT NULL) STRICT;
CREATE TABLE memgate_rows (
	n INTEGER PRIMARY KEY AUTOINCREMENT,
	collection TEXT NOT NULL,
	id TEXT NOT NULL,
	text TEXT,
	fields TEXT NOT NULL,
	vector BLOB,
	UNIQUE (collection, id)
) STRICT;
CREATE TABLE memgate_changes (change INTEGER PRIMARY KEY AUTOINCREMENT, n INTEGER NOT NULL) STRICT;
CREATE TRIGGER memgate_updated AFTER UPDATE ON memgate_rows BEGIN
	INSERT INTO memgate_changes (n) VALUES (new.n);
END;
CREATE TRIGGER memgate_logged AFTER INSERT ON memgate_changes BEGIN
	DELETE FROM memgate_changes WHERE change <= new.change - 10000;
END;` + logInsertsAndDeletes

const logInsertsAndDeletes = `
CREATE TRIGGER memgate_inserted AFTER INSERT ON memgate_rows BEGIN
	INSERT INTO memgate_changes (n) VALUES (new.n);
END;
CREATE TRIGGER memgate_deleted AFTER DELETE ON memgate_rows BEGIN
	INSERT INTO memgate_changes (n) VALUES (old.n);
END;`

// Prepare creates the file, its tables and its indexes, if they are missing, and with
// s.Distance the collection. With s.Reindex, it also upgrades the file, stores the terms of
// every row that lacks them, and erases any deleted text that is still in the file.
func (c *collection) Prepare(ctx context.Context, s driver.Schema) error {
	if err := c.create(ctx); err != nil {
		return err
	}
	if err := c.declare(ctx, s); err != nil {
		return err
	}
	if err := c.addOrderIndexes(ctx, s); err != nil {
		return err
	}
	if err := c.addLookupIndexes(ctx, s); err != nil {
		return err
	}
	if !s.Reindex || s.Identities {
		return nil
	}
	for more := true; more; {
		more = false
		err := c.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			more, err = storeTerms(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return c.erase(ctx, func(context.Context, *sql.Tx) error { return nil })
}

func (c *collection) create(ctx context.Context) error {
	if c.db.ready.Load() {
		return nil
	}
	p, err := c.connect(true)
	if err != nil {
		return err
	}
	return retryWhileBusy(ctx, func() error {
		if _, err := p.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
		return c.db.transact(ctx, p.writer, false, func(ctx context.Context, tx *sql.Tx) error {
			exist, err := c.db.tablesExist(ctx, tx)
			if err == nil && !exist {
				_, err = tx.ExecContext(ctx, tables)
			}
			return err
		})
	})
}

func (d *database) tablesExist(ctx context.Context, tx *sql.Tx) (bool, error) {
	if d.ready.Load() {
		return true, nil
	}
	found, err := hasTable(ctx, tx, "memgate_format")
	if err != nil || !found {
		return false, err
	}
	if _, err := readFormat(ctx, tx); err != nil {
		return false, err
	}
	d.ready.Store(true)
	return true, nil
}

// readFormat returns the file's format, or an error if this package does not know it.
func readFormat(ctx context.Context, tx *sql.Tx) (version int, err error) {
	if err := tx.QueryRowContext(ctx, `SELECT version FROM memgate_format`).Scan(&version); err != nil {
		return 0, err
	}
	if version < 1 || version > distancesFormat {
		return 0, backend.Invalid("the file has format %d, and this memgate reads formats 1 to %d: upgrade memgate", version, distancesFormat)
	}
	return version, nil
}

func hasTable(ctx context.Context, tx *sql.Tx, name string) (found bool, err error) {
	err = tx.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = ?`, name).Scan(&found)
	return found, err
}
