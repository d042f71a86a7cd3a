package sqlite

import (
	"context"
	"database/sql"
	"fmt"
)

// dropWordIndex turns format 1 into format 2. Format 1 had an FTS5 index, which
// nothing reads and which made deleting slow. Its triggers also kept the change
// log, so they are made again without it.
const dropWordIndex = `
DROP TRIGGER IF EXISTS memgate_inserted;
DROP TRIGGER IF EXISTS memgate_deleted;
DROP TRIGGER IF EXISTS memgate_reworded;
DROP TABLE IF EXISTS memgate_words;
UPDATE memgate_format SET version = 2;` + logInsertsAndDeletes

// upgrade brings the file to the current format before this process first
// writes to it. Reads need no upgrade, so a read-only file opens as it is.
// It is one transaction, so another process sees all of it or none.
func (d *database) upgrade(ctx context.Context, p *pools) error {
	if d.upgraded.Load() {
		return nil
	}
	tablesExist := false
	err := d.run(ctx, p.writer, false, func(ctx context.Context, tx *sql.Tx) error {
		tablesExist = true
		version, err := readFormat(ctx, tx) // another process may have upgraded it since Open
		if err != nil || version >= fileFormat {
			return err
		}
		if err := upgradeFormat1(ctx, tx); err != nil {
			return fmt.Errorf("upgrading the file to format %d: %w", fileFormat, err)
		}
		return nil
	})
	d.upgraded.Store(err == nil && tablesExist)
	return err
}

func upgradeFormat1(ctx context.Context, tx *sql.Tx) error {
	erased, err := format1WasErased(ctx, tx)
	if err != nil {
		return err
	}
	if !erased {
		// Rewriting the file needs twice its size, so only a deletion waits for that.
		if _, err := tx.ExecContext(ctx, `CREATE TABLE `+unerasedMarker+` (unused INTEGER)`); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, dropWordIndex)
	return err
}

// format1WasErased reports whether a file's free space is clear of deleted text.
// Format 1 recorded that by turning on its word index's secure-delete option.
func format1WasErased(ctx context.Context, tx *sql.Tx) (bool, error) {
	found, err := hasTable(ctx, tx, "memgate_words_config")
	if err != nil || !found {
		return false, err
	}
	var erased bool
	err = tx.QueryRowContext(ctx, `SELECT count(*) FROM memgate_words_config WHERE k = 'secure-delete' AND v = 1`).Scan(&erased)
	return erased, err
}
