package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
)

// Head is the last entry of the chain. Keep it where the ledger's writers cannot
// reach, to show later that nothing up to it has been cut off or rewritten.
type Head struct {
	Entry int64  `json:"entry"`
	Hash  string `json:"hash"`
}

// Verify checks every entry, old row and index, and returns the head. saved has
// heads from earlier calls, which the chain must still hold unless they are pruned.
// The error is [ErrBroken] if an entry was edited, removed or moved.
func (l *Ledger) Verify(ctx context.Context, saved ...Head) (Head, error) {
	v := verifier{ledger: l, saved: saved, erased: map[int64]int64{}}
	err := l.flush(ctx)
	if err == nil {
		err = l.transact(ctx, sql.LevelRepeatableRead, func(tx *sql.Tx) error { return v.run(ctx, tx) })
	}
	if err != nil {
		return Head{}, failed(ctx, "verify", err)
	}
	return v.last, nil
}

type verifier struct {
	ledger *Ledger
	saved  []Head

	start  Head // what the first entry follows
	pruned Head // the last entry that any prune accounts for
	last   Head // the latest entry that has been checked

	sums   []uint64        // of each entry's keys, from the first
	erased map[int64]int64 // by row key, the last entry with a missing row that no erase explains yet
}

func (v *verifier) run(ctx context.Context, tx *sql.Tx) error {
	var head Head
	var first sql.NullInt64
	err := tx.QueryRowContext(ctx, v.ledger.sql(`SELECT n, hash, (SELECT min(n) FROM memgate_ledger) FROM memgate_ledger_head`)).Scan(&head.Entry, &head.Hash, &first)
	if err != nil {
		return err
	}
	v.start.Entry = max(first.Int64-1, 0)
	v.last = v.start
	for more := true; more; {
		var page []*body
		before := v.last
		err := v.ledger.read(ctx, tx, fmt.Sprintf("IN (SELECT n FROM memgate_ledger WHERE n > %d ORDER BY n LIMIT %d)", v.last.Entry, pageSize), func(b *body, hash string) error {
			err := v.link(b, hash)
			if err == nil {
				page = append(page, b)
			}
			return err
		})
		// A fault in these rows is earlier in the chain than the one that ended the page.
		err = cmp.Or(v.checkRows(ctx, tx, before.Entry, page), err)
		if err != nil {
			return err
		}
		more = len(page) == pageSize
	}
	// A prune that is under way, or was interrupted, has dropped only part of what it accounts for.
	maps.DeleteFunc(v.erased, func(_, entry int64) bool { return entry <= v.pruned.Entry })
	switch {
	case v.start != v.pruned && v.start.Entry >= v.pruned.Entry:
		return broken(min(v.pruned.Entry, v.start.Entry)+1, "is missing, and no prune accounts for it")
	case len(v.erased) > 0:
		return broken(slices.Min(slices.Collect(maps.Values(v.erased))), "has lost an old row, and no erase accounts for it")
	case head.Entry > v.last.Entry || slices.ContainsFunc(v.saved, func(h Head) bool { return h.Entry > v.last.Entry }):
		return broken(v.last.Entry+1, "is missing: the end of the chain has been cut off")
	case head != v.last:
		return broken(v.last.Entry, "is not the one that the chain ended with")
	}
	return v.checkKeys(ctx, tx)
}

// link checks that b follows the last entry.
func (v *verifier) link(b *body, hash string) error {
	if len(v.sums) == 0 {
		v.start.Hash, v.last.Hash = b.Previous, b.Previous
	}
	switch {
	case b.Number != v.last.Entry+1:
		return broken(v.last.Entry+1, "is missing")
	case b.Previous != v.last.Hash:
		return broken(v.last.Entry, "has been rewritten: the next entry follows another")
	case slices.ContainsFunc(v.saved, func(h Head) bool { return h.Entry == b.Number && h.Hash != hash }):
		return broken(b.Number, "is not the saved head: it, or one before it, has been rewritten")
	case b.Call == callPrune && b.Of >= v.pruned.Entry:
		v.pruned = Head{b.Of, b.OfHash}
	}
	v.last = Head{b.Number, hash}
	var sum uint64
	for _, key := range b.keys() {
		sum += hashKey(key)
	}
	v.sums = append(v.sums, sum)
	return nil
}

// hashKey has a random seed, so that nobody can make up one key that equals the sum of others.
func hashKey(key int64) uint64 { return maphash.Comparable(seed, key) }

var seed = maphash.MakeSeed()

// checkRows checks the old rows of a page, which follows the entry after.
func (v *verifier) checkRows(ctx context.Context, tx *sql.Tx, after int64, page []*body) error {
	type row struct {
		key  int64
		hash string
	}
	stored := map[place]row{}
	var p place
	var key int64
	var salt, data string
	query := fmt.Sprintf(`SELECT n, i, k, salt, data FROM memgate_ledger_rows WHERE n > %d AND n <= %d`, after, v.last.Entry)
	err := v.ledger.each(ctx, tx, query, []any{&p.entry, &p.index, &key, &salt, &data}, func() error {
		stored[p] = row{key, saltedHash(salt, data)}
		return nil
	})
	if err != nil {
		return err
	}
	for _, b := range page {
		for i, r := range b.Records {
			found, exists := stored[place{b.Number, int64(i)}]
			switch {
			case b.Call == callErase:
				delete(v.erased, rowKey(b.Collection, r))
			case !b.changes() || b.Rows[i] == "":
			case !exists:
				v.erased[rowKey(b.Collection, r)] = b.Number
			case found != row{rowKey(b.Collection, r), b.Rows[i]}:
				return broken(b.Number, "has an old row that has been edited")
			}
		}
	}
	return nil
}

// checkKeys checks the index, without which a search would pass an entry over.
func (v *verifier) checkKeys(ctx context.Context, tx *sql.Tx) error {
	var key, n int64
	err := v.ledger.each(ctx, tx, `SELECT k, n FROM memgate_ledger_keys`, []any{&key, &n}, func() error {
		if n > v.start.Entry && n <= v.last.Entry {
			v.sums[n-v.start.Entry-1] -= hashKey(key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(v.sums, func(sum uint64) bool { return sum != 0 })
	if i >= 0 {
		return broken(v.start.Entry+1+int64(i), "has been hidden from searches: its rows in memgate_ledger_keys were edited")
	}
	return nil
}
