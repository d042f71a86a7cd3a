package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
)

// Erase removes the old versions of records, and returns how many. Delete the
// records first, since a delete enters their last version. Their ids, authors and
// digests stay in the chain. On SQLite no text is then left in the ledger's files.
//
// It takes every collection of that name. [memgate.Store.Forget] erases in one store alone.
func (l *Ledger) Erase(ctx context.Context, collection string, ids ...string) (versions int64, _ error) {
	for chunk := range slices.Chunk(ids, maxRecords) {
		keys := make([]int64, len(chunk))
		for i, id := range chunk {
			keys[i] = rowKey(collection, Record{ID: id})
		}
		author, _ := memgate.AuthorFrom(ctx)
		n, err := l.erase(ctx, memgate.Call{Collection: collection, Author: author}, chunk, []string{"k IN " + list(keys...)})
		if err != nil {
			return versions, failed(ctx, "erase from", err)
		}
		versions += n
	}
	return versions, failed(ctx, "erase from", l.truncateWAL(ctx))
}

// erase removes the old rows that meet any of conditions, with an entry that names their records.
func (l *Ledger) erase(ctx context.Context, call memgate.Call, ids, conditions []string) (versions int64, _ error) {
	call.Name = callErase
	d := draftOf(call, Done)
	for _, id := range ids {
		d.Records = append(d.Records, Record{ID: id})
	}
	err := l.append(ctx, []*draft{d}, func(tx *sql.Tx) error {
		for _, condition := range conditions {
			result, err := tx.ExecContext(ctx, l.sql(`DELETE FROM memgate_ledger_rows WHERE `+condition))
			if err != nil {
				return err
			}
			n, err := result.RowsAffected()
			if err != nil {
				return err
			}
			d.Count += n
		}
		return nil
	})
	return d.Count, err
}

// A pickedRow is an old row that is to be erased, and its record's id.
type pickedRow struct {
	place
	id string
}

// erasePicked is the hook's Erase.
func (l *Ledger) erasePicked(ctx context.Context, call memgate.Call, picks func(row []byte) bool) (versions int, _ error) {
	picked, err := l.pick(ctx, target{admin.History{Backend: call.Backend, Collection: call.Collection, Store: call.Store}}, picks)
	if err != nil {
		return 0, typed(ctx, err)
	}
	for chunk := range slices.Chunk(picked, maxRecords) {
		var ids, conditions []string
		for _, p := range chunk {
			ids, conditions = append(ids, p.id), append(conditions, fmt.Sprintf("n = %d AND i = %d", p.entry, p.index))
		}
		slices.Sort(ids)
		n, err := l.erase(ctx, call, slices.Compact(ids), conditions)
		if err != nil {
			return versions, typed(ctx, err)
		}
		versions += int(n)
	}
	return versions, typed(ctx, l.truncateWAL(ctx))
}

// pick reads all the old rows of t's records.
func (l *Ledger) pick(ctx context.Context, t target, picks func(row []byte) bool) (picked []pickedRow, _ error) {
	numbers, err := l.numbers(ctx, `SELECT DISTINCT n FROM memgate_ledger_rows`)
	if err != nil {
		return nil, err
	}
	var unread error
	err = l.visit(ctx, numbers, func(b *body) bool {
		hashes := map[place]string{}
		for i, r := range b.Records {
			if b.changes() && b.Rows[i] != "" && r.key().Kind == admin.Record && t.has(b, r) {
				hashes[place{b.Number, int64(i)}] = b.Rows[i]
			}
		}
		var rows map[place][]byte
		rows, unread = l.oldRows(ctx, hashes)
		for i, r := range b.Records {
			if at := (place{b.Number, int64(i)}); rows[at] != nil && picks(rows[at]) {
				picked = append(picked, pickedRow{at, r.ID})
			}
		}
		return unread == nil
	})
	return picked, cmp.Or(err, unread)
}
