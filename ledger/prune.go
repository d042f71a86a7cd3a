package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/memgate/memgate"
)

// Prune drops the entries before a time, up to the first that is not, and returns
// how many. They can no longer be undone or traced. It can be repeated after an interruption.
//
// It works in small transactions, so it needs only a few MiB of free disk. It then gives
// the space back where the database can, and other writers wait for that.
func (l *Ledger) Prune(ctx context.Context, before time.Time) (dropped int64, _ error) {
	dropped, err := l.prune(ctx, before)
	return dropped, failed(ctx, "prune", err)
}

func (l *Ledger) prune(ctx context.Context, before time.Time) (dropped int64, _ error) {
	_ = l.flush(ctx) // on a full disk, what is waiting is entered once there is room
	entry, err := l.enterPrune(ctx, before)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, err
	}
	var first, last int64
	err = l.connect(ctx, func(conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, l.sql(`SELECT coalesce(min(n), 0), coalesce(max(n), 0) FROM memgate_ledger`)).Scan(&first, &last)
	})
	if err != nil {
		return 0, err
	}
	gone := max(entry.Of, first-1) // even if no entry is that old, an interrupted call may have left keys behind
	for _, s := range l.sweepsOf(gone) {
		if err := l.finish(ctx, s); err != nil {
			return 0, err
		}
	}
	if err := l.shrink(ctx, entry.Count >= last-gone); err != nil {
		l.log.WarnContext(ctx, "memgate: the ledger keeps the space that it has freed, for new entries: to give it back, prune again with room for a copy of the rest",
			"cause", err.Error())
	}
	return entry.Count, l.truncateWAL(ctx)
}

// enterPrune makes the entry that accounts for the others' absence. The error is
// [sql.ErrNoRows] if no entry is that old.
func (l *Ledger) enterPrune(ctx context.Context, before time.Time) (*draft, error) {
	d := draftOf(memgate.Call{Name: callPrune}, Done)
	return d, l.exclusively(ctx, func() error {
		return l.extend(ctx, nil, []*draft{d}, func(tx *sql.Tx) error {
			// Adding 0 makes both databases use the index on the time.
			err := tx.QueryRowContext(ctx, l.sql(`SELECT n, hash, n + 1 - (SELECT min(n) FROM memgate_ledger) FROM memgate_ledger
				WHERE n = coalesce((SELECT min(n + 0) - 1 FROM memgate_ledger WHERE at >= $1), (SELECT max(n) FROM memgate_ledger))`),
				before.UnixMilli()).Scan(&d.Of, &d.OfHash, &d.Count)
			if err != nil {
				return err
			}
			// One step makes room for the entry itself.
			for _, s := range l.sweepsOf(d.Of) {
				if found, err := l.step(ctx, tx, s); found || err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// A sweep deletes from one table what belongs to the entries up to last.
type sweep struct {
	table string
	last  int64
	order string // two columns, by which the table is stored
	reads string // a condition on the rows that are worth looking at
	bytes string // about how many the database writes to delete one
	after [2]int64
}

// sweepsOf returns them in an order that can be cut short anywhere: an old row
// is found through its entry, and an entry through its keys.
func (l *Ledger) sweepsOf(last int64) []*sweep {
	length := "octet_length" // for which PostgreSQL need not read the text
	if l.sqlite {
		length = "length"
	}
	old, start := fmt.Sprintf("n <= %d", last), [2]int64{-1, -1}
	return []*sweep{
		{table: "memgate_ledger_rows", last: last, order: "n, i", reads: old, bytes: length + "(data) + 4096", after: start}, // each has its own page of an index
		{table: "memgate_ledger", last: last, order: "n, at", reads: old, bytes: length + "(body) + 128", after: start},
		{table: "memgate_ledger_keys", last: last, order: "k, n", reads: "true", bytes: "64", after: start},
	}
}

// stepBytes is about the most that one of a prune's transactions writes.
const stepBytes = 2 << 20

func (l *Ledger) finish(ctx context.Context, s *sweep) error {
	for found := true; found; {
		err := l.transact(ctx, sql.LevelReadCommitted, func(tx *sql.Tx) (err error) {
			if _, err := l.lockHead(ctx, tx); err != nil {
				return err
			}
			found, err = l.step(ctx, tx, s)
			return err
		})
		if err != nil {
			return err
		}
		l.reuseWAL(ctx)
	}
	return nil
}

var errStepIsFull = errors.New("the step is full")

// step deletes the next part of s, and reports whether there was one.
func (l *Ledger) step(ctx context.Context, tx *sql.Tx, s *sweep) (found bool, _ error) {
	rest := fmt.Sprintf(`FROM %s WHERE (%s) > %s`, s.table, s.order, list(s.after[:]...))
	var size, total int
	next := fmt.Sprintf(`SELECT %s, %s %s AND %s ORDER BY %[1]s LIMIT 10000`, s.order, s.bytes, rest, s.reads)
	err := l.each(ctx, tx, next, []any{&s.after[0], &s.after[1], &size}, func() error {
		total += size
		if total >= stepBytes {
			return errStepIsFull
		}
		return nil
	})
	if total == 0 || err != nil && !errors.Is(err, errStepIsFull) {
		return false, err
	}
	_, err = tx.ExecContext(ctx, l.sql(fmt.Sprintf(`DELETE %s AND (%s) <= %s AND n <= %d`, rest, s.order, list(s.after[:]...), s.last)))
	return true, err
}
