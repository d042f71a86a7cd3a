package sqlite

import (
	"context"
	"database/sql"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

const fileFormat = 1

// tables is file format 1, as docs/contributing/format.md describes it. Triggers keep the
// change log, so any program's writes reach it. Nothing here reads
// memgate_words, but the first release searches it.
const tables = `
CREATE TABLE memgate_format (version INTEGER NOT NULL);
INSERT INTO memgate_format VALUES (1);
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
CREATE VIRTUAL TABLE memgate_words USING fts5(text, content=memgate_rows, content_rowid=n, tokenize='porter unicode61');
CREATE TRIGGER memgate_inserted AFTER INSERT ON memgate_rows BEGIN
	INSERT INTO memgate_words (rowid, text) VALUES (new.n, new.text);
	INSERT INTO memgate_changes (n) VALUES (new.n);
END;
CREATE TRIGGER memgate_deleted AFTER DELETE ON memgate_rows BEGIN
	INSERT INTO memgate_words (memgate_words, rowid, text) VALUES ('delete', old.n, old.text);
	INSERT INTO memgate_changes (n) VALUES (old.n);
END;
CREATE TRIGGER memgate_reworded AFTER UPDATE ON memgate_rows WHEN old.text IS NOT new.text BEGIN
	INSERT INTO memgate_words (memgate_words, rowid, text) VALUES ('delete', old.n, old.text);
	INSERT INTO memgate_words (rowid, text) VALUES (new.n, new.text);
END;
CREATE TRIGGER memgate_updated AFTER UPDATE ON memgate_rows BEGIN
	INSERT INTO memgate_changes (n) VALUES (new.n);
END;
CREATE TRIGGER memgate_logged AFTER INSERT ON memgate_changes BEGIN
	DELETE FROM memgate_changes WHERE change <= new.change - 10000;
END;`

// Prepare creates the file and its tables, if they are missing. With
// s.Reindex, it also stores the terms of every row that lacks them, and erases
// what the first release left in the file.
func (c *collection) Prepare(ctx context.Context, s driver.Schema) error {
	err := c.create(ctx)
	for more := s.Reindex && !s.Identities; more && err == nil; {
		more = false
		err = c.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			more, err = storeTerms(ctx, tx)
			return err
		})
	}
	if err == nil && s.Reindex && !s.Identities {
		err = c.erase(ctx, func(context.Context, *sql.Tx) error { return nil })
	}
	return err
}

func (c *collection) create(ctx context.Context) error {
	if c.db.ready.Load() {
		return nil
	}
	p, err := c.connect(true)
	if err != nil {
		return err
	}
	return patiently(ctx, func() error {
		if _, err := p.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
		return c.db.transact(ctx, p.writer, false, func(ctx context.Context, tx *sql.Tx) error {
			exist, err := c.db.tablesExist(ctx, tx)
			if err == nil && !exist {
				_, err = tx.ExecContext(ctx, tables+eraseWords)
			}
			return err
		})
	})
}

func (d *database) tablesExist(ctx context.Context, tx *sql.Tx) (bool, error) {
	if d.ready.Load() {
		return true, nil
	}
	var found, version int
	err := tx.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'memgate_format'`).Scan(&found)
	if err != nil || found == 0 {
		return false, err
	}
	if err := tx.QueryRowContext(ctx, `SELECT version FROM memgate_format`).Scan(&version); err != nil {
		return false, err
	}
	if version != fileFormat {
		return false, backend.Invalid("the file has format %d, and this memgate reads format %d", version, fileFormat)
	}
	d.ready.Store(true)
	return true, nil
}
