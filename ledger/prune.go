package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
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

// Erase removes the old versions of records, and returns how many. Delete the
// records first, since a delete enters their last version. Their ids, authors and
// digests stay in the chain. On SQLite no text is then left in the ledger's files.
//
// It takes every collection of that name. If several databases share the ledger, use [Ledger.EraseFrom].
func (l *Ledger) Erase(ctx context.Context, collection string, ids ...string) (versions int64, _ error) {
	return l.erase(ctx, memgate.Call{Name: callErase, Collection: collection}, ids, nil)
}

// EraseFrom is [Ledger.Erase] for the records of one store.
func (l *Ledger) EraseFrom(ctx context.Context, store *memgate.Store, ids ...string) (versions int64, _ error) {
	err := l.with(ctx, store, callErase, func(ctx context.Context, t target) (err error) {
		versions, err = l.erase(ctx, memgate.Call{Name: callErase, Backend: t.Backend, Collection: t.Collection, Store: t.Store}, ids, &t)
		return err
	})
	return versions, err
}

// othersWith returns the entries of other stores than t that have old rows with these keys.
func (l *Ledger) othersWith(ctx context.Context, t *target, keys []int64) ([]int64, error) {
	others := []int64{0} // SQL has no empty list
	if t == nil {
		return others, nil
	}
	numbers, err := l.numbers(ctx, `SELECT n FROM memgate_ledger_rows WHERE k IN `+list(keys...))
	if err != nil {
		return nil, err
	}
	err = l.visit(ctx, numbers, func(b *body) bool {
		if b.Store != "" && !t.has(b, Record{}) {
			others = append(others, b.Number)
		}
		return true
	})
	return others, err
}

func (l *Ledger) erase(ctx context.Context, call memgate.Call, ids []string, only *target) (versions int64, _ error) {
	for chunk := range slices.Chunk(ids, maxRecords) {
		d := draftOf(call, Done)
		d.Author, _ = memgate.AuthorFrom(ctx)
		keys := make([]int64, len(chunk))
		for i, id := range chunk {
			d.Records = append(d.Records, Record{ID: id})
			keys[i] = rowKey(call.Collection, d.Records[i])
		}
		others, err := l.othersWith(ctx, only, keys)
		if err != nil {
			return versions, failed(ctx, "erase from", err)
		}
		err = l.append(ctx, []*draft{d}, func(tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, l.sql(`DELETE FROM memgate_ledger_rows WHERE k IN `+list(keys...)+` AND n NOT IN `+list(others...)))
			if err == nil {
				d.Count, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return versions, failed(ctx, "erase from", err)
		}
		versions += d.Count
	}
	return versions, failed(ctx, "erase from", l.truncateWAL(ctx))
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
