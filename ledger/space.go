package ledger

import (
	"context"
	"database/sql"
	"errors"
)

// shrink gives the space of deleted rows back to the file system. halved says that
// at least half of the entries have gone.
func (l *Ledger) shrink(ctx context.Context, halved bool) error {
	if l.sqlite {
		return l.shrinkSQLite(ctx)
	}
	// PostgreSQL can give back the start of a table only by copying the rest, with everyone locked out.
	const tables = " memgate_ledger_rows, memgate_ledger, memgate_ledger_keys"
	if !halved {
		return l.exec(ctx, "VACUUM"+tables)
	}
	if err := l.exec(ctx, "VACUUM FULL"+tables); err != nil {
		return errors.Join(err, l.exec(ctx, "VACUUM"+tables))
	}
	return nil
}

func (l *Ledger) shrinkSQLite(ctx context.Context) error {
	const incremental, pagesAtOnce = 2, 256
	var mode, free, others int
	err := l.connect(ctx, func(conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, `SELECT auto_vacuum, freelist_count, (SELECT count(*) FROM sqlite_master WHERE tbl_name NOT LIKE 'memgate_ledger%' AND tbl_name NOT LIKE 'sqlite%')
			FROM pragma_auto_vacuum, pragma_freelist_count`).Scan(&mode, &free, &others)
	})
	switch {
	case err != nil || free == 0:
		return err
	case mode == incremental:
		for ; err == nil && free > 0; free -= pagesAtOnce {
			err = l.exec(ctx, `PRAGMA incremental_vacuum`+list(pagesAtOnce))
			l.reuseWAL(ctx)
		}
		return err
	case others > 0: // VACUUM can renumber another program's rows
		return nil
	}
	return l.exec(ctx, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
}

func (l *Ledger) exec(ctx context.Context, statement string) error {
	return l.connect(ctx, func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, l.sql(statement))
		return err
	})
}

// reuseWAL lets SQLite's next transaction write over its write-ahead log, and not after it.
func (l *Ledger) reuseWAL(ctx context.Context) {
	if l.sqlite {
		_ = l.exec(ctx, `PRAGMA wal_checkpoint(PASSIVE)`) // if it cannot, the log grows
	}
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
