package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"
)

// Filter chooses entries. An entry must match each field that is set.
type Filter struct {
	Collection string
	// ID is that of one of its records, or the author of one of its tiers.
	ID string
	// Author is the caller.
	Author string
	// Since includes its time, and Until does not.
	Since, Until time.Time
	// Refused chooses only the refusals.
	Refused bool
}

func (f Filter) matches(b *body) bool {
	hasID := func(r Record) bool { return r.ID == f.ID }
	switch {
	case b.Call == callOutcome,
		f.Collection != "" && b.Collection != f.Collection,
		f.Refused && b.Outcome != Refused,
		f.Author != "" && b.Author != f.Author,
		f.ID != "" && !slices.ContainsFunc(b.Records, hasID),
		b.Time.Before(f.Since.Truncate(time.Millisecond)),
		!f.Until.IsZero() && !b.Time.Before(f.Until):
		return false
	}
	return true
}

// Log streams the entries that f chooses, in the order of their numbers. An error ends it.
func (l *Ledger) Log(ctx context.Context, f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		numbers, err := l.candidates(ctx, f)
		if err == nil {
			err = l.visit(ctx, numbers, func(b *body) bool { return !f.matches(b) || yield(b.Entry, nil) })
		}
		if err != nil {
			yield(Entry{}, failed(ctx, "read", err))
		}
	}
}

// candidates uses the best index to return the numbers of the entries that f may choose.
func (l *Ledger) candidates(ctx context.Context, f Filter) ([]int64, error) {
	if err := l.flush(ctx); err != nil {
		return nil, err
	}
	switch {
	case f.ID != "":
		return l.find(ctx, keyOf(changedID, f.ID), keyOf(servedID, f.ID))
	case f.Author != "":
		return l.find(ctx, keyOf(writer, f.Author), keyOf(reader, f.Author))
	}
	until := cmp.Or(f.Until, time.UnixMilli(math.MaxInt64-1))
	return l.numbers(ctx, fmt.Sprintf(`SELECT n FROM memgate_ledger WHERE at BETWEEN %d AND %d`, f.Since.UnixMilli(), until.UnixMilli()))
}

// numbers returns the one column of a query, sorted, each value once.
func (l *Ledger) numbers(ctx context.Context, query string) (numbers []int64, _ error) {
	var n int64
	err := l.connect(ctx, func(conn *sql.Conn) error {
		return l.each(ctx, conn, query, []any{&n}, func() error { numbers = append(numbers, n); return nil })
	})
	slices.Sort(numbers)
	return slices.Compact(numbers), err
}

// find returns the numbers of the entries that have any of keys, in order.
func (l *Ledger) find(ctx context.Context, keys ...int64) (numbers []int64, _ error) {
	for chunk := range slices.Chunk(keys, maxRecords) {
		some, err := l.numbers(ctx, `SELECT n FROM memgate_ledger_keys WHERE k IN `+list(chunk...))
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, some...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// pageSize is how many entries are held at once.
const pageSize = 100

// read calls f with the entries that a condition on n selects, in order.
func (l *Ledger) read(ctx context.Context, db querier, condition string, f func(b *body, hash string) error) error {
	var n, at int64
	var text, hash string
	return l.each(ctx, db, `SELECT n, at, body, hash FROM memgate_ledger WHERE n `+condition+` ORDER BY n`, []any{&n, &at, &text, &hash}, func() error {
		b, err := l.decode(n, at, text, hash)
		if err != nil {
			return err
		}
		return f(b, hash)
	})
}

func (l *Ledger) page(ctx context.Context, numbers []int64) (page []*body, err error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	err = l.connect(ctx, func(conn *sql.Conn) error {
		return l.read(ctx, conn, "IN "+list(numbers...), func(b *body, _ string) error { page = append(page, b); return nil })
	})
	return page, err
}

// visit calls f with each of these entries, until it returns false. A change has its outcome.
func (l *Ledger) visit(ctx context.Context, numbers []int64, f func(*body) bool) error {
	for chunk := range slices.Chunk(numbers, pageSize) {
		page, err := l.page(ctx, chunk)
		if err == nil {
			err = l.addOutcomes(ctx, page)
		}
		if err != nil {
			return err
		}
		for _, b := range page {
			if !f(b) {
				return nil
			}
		}
	}
	return nil
}

// having is visit, for all the entries that have any of keys.
func (l *Ledger) having(ctx context.Context, keys []int64, f func(*body)) error {
	numbers, err := l.find(ctx, keys...)
	if err != nil {
		return err
	}
	return l.visit(ctx, numbers, func(b *body) bool { f(b); return true })
}

func (l *Ledger) addOutcomes(ctx context.Context, page []*body) error {
	var keys []int64
	changes := map[int64]*body{}
	for _, b := range page {
		if b.changes() {
			b.Outcome = Unknown
			changes[b.Number] = b
			keys = append(keys, entryKey(outcomeOf, b.Number))
		}
	}
	numbers, err := l.find(ctx, keys...)
	if err != nil {
		return err
	}
	outcomes, err := l.page(ctx, numbers)
	for _, outcome := range outcomes {
		if change := changes[outcome.Of]; change != nil && outcome.Call == callOutcome {
			change.Outcome = outcome.Outcome
		}
	}
	return err
}

// A place is a record of an entry.
type place struct{ entry, index int64 }

// oldRows returns those at places that have not been erased. hashes has the salted hash of each.
func (l *Ledger) oldRows(ctx context.Context, hashes map[place]string) (map[place][]byte, error) {
	indexes := map[int64][]int64{}
	for p := range hashes {
		indexes[p.entry] = append(indexes[p.entry], p.index)
	}
	rows := make(map[place][]byte, len(hashes))
	return rows, l.connect(ctx, func(conn *sql.Conn) error {
		var p place
		var salt, data string
		for entry := range indexes {
			p.entry = entry
			query := fmt.Sprintf(`SELECT i, salt, data FROM memgate_ledger_rows WHERE n = %d AND i IN %s`, p.entry, list(indexes[p.entry]...))
			err := l.each(ctx, conn, query, []any{&p.index, &salt, &data}, func() error {
				if saltedHash(salt, data) != hashes[p] {
					return broken(p.entry, "has an old row that has been edited")
				}
				rows[p] = []byte(data)
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
