package sqlite

import (
	"context"
	"database/sql"
	"fmt"
)

// unerasedMarker is an empty table. It marks a file that was written without
// secure_delete, so earlier versions of its rows can be anywhere in its free space.
const unerasedMarker = "memgate_unerased"

// erase is write for a deletion. The transaction overwrites what it frees, but
// older copies of those pages stay in the files until the log is emptied.
func (c *collection) erase(ctx context.Context, f work) error {
	return c.asWriter(ctx, true, func(p *pools) error {
		unerased := false
		err := c.db.run(ctx, p.writer, false, func(ctx context.Context, tx *sql.Tx) error {
			err := f(ctx, tx)
			if err != nil {
				return err
			}
			unerased, err = hasTable(ctx, tx, unerasedMarker)
			return err
		})
		if err != nil || !unerased {
			return err
		}
		if err := c.db.vacuum(ctx, p); err != nil {
			return fmt.Errorf("the rows are deleted, but not erased until Store.Prepare or a later delete has rewritten the file: %w", err)
		}
		return nil
	})
}

// vacuum rewrites a file that has the marker. The marker goes last, so a
// rewrite that is cut short is done again.
func (d *database) vacuum(ctx context.Context, p *pools) error {
	err := retryWhileBusy(ctx, func() error {
		_, err := p.writer.ExecContext(ctx, `VACUUM`)
		return err
	})
	if err != nil {
		return err
	}
	return d.run(ctx, p.writer, false, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DROP TABLE IF EXISTS `+unerasedMarker)
		return err
	})
}
