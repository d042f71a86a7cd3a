package ledger

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/memgate/memgate"
)

// Prune drops the entries before a time, up to the first that is not, and returns
// how many. They can no longer be undone or traced. Other writers wait meanwhile.
func (l *Ledger) Prune(ctx context.Context, before time.Time) (dropped int64, _ error) {
	if err := l.flush(ctx); err != nil {
		return 0, failed(ctx, "prune", err)
	}
	d := draftOf(memgate.Call{Name: callPrune}, Done)
	err := l.append(ctx, []*draft{d}, func(tx *sql.Tx) error {
		// Adding 0 makes both databases use the index on the time.
		err := tx.QueryRowContext(ctx, l.sql(`SELECT n, hash, n + 1 - (SELECT min(n) FROM memgate_ledger) FROM memgate_ledger
			WHERE n = coalesce((SELECT min(n + 0) - 1 FROM memgate_ledger WHERE at >= $1), (SELECT max(n) FROM memgate_ledger))`),
			before.UnixMilli()).Scan(&d.Of, &d.OfHash, &d.Count)
		if err != nil {
			return err
		}
		for _, table := range []string{"memgate_ledger", "memgate_ledger_keys", "memgate_ledger_rows"} {
			_, err := tx.ExecContext(ctx, l.sql(`DELETE FROM `+table+` WHERE n <= $1`), d.Of)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, sql.ErrNoRows) { // no entry is that old
		return 0, nil
	}
	if err != nil {
		return 0, failed(ctx, "prune", err)
	}
	return d.Count, failed(ctx, "prune", l.truncateWAL(ctx))
}

// truncateWAL empties SQLite's write-ahead log, which still has the pages as they were.
func (l *Ledger) truncateWAL(ctx context.Context) error {
	if !l.sqlite {
		return nil
	}
	return l.connect(ctx, func(conn *sql.Conn) error {
		var busy int
		err := conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int), new(int))
		if err != nil || busy == 0 {
			return err
		}
		return errors.New("the rows are removed, but a long read keeps their bytes in the -wal file: repeat the call")
	})
}
