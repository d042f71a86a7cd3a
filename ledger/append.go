package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/memgate/memgate/internal/stamp"
)

// A draft is an entry that has no number yet.
type draft struct {
	body
	rows [][]byte // the old row of each record
}

// flush enters what is waiting in the queue, and the count of any refusals that are not.
func (l *Ledger) flush(ctx context.Context) error {
	l.queue.addCount()
	return l.append(ctx, nil, nil)
}

// append extends the chain with what is in the queue and then with drafts, which are
// of one call, in one transaction. first, if set, runs in it once it has the lock.
func (l *Ledger) append(ctx context.Context, drafts []*draft, first func(*sql.Tx) error) error {
	return l.exclusively(ctx, func() error {
		waiting := l.queue.peek()
		if len(waiting)+len(drafts) == 0 {
			return nil
		}
		err := l.extend(ctx, waiting, drafts, first)
		// A caller that gives up, or that lacks a seal key, shows nothing about the database.
		if err == nil || ctx.Err() == nil && first == nil {
			l.health.note(err)
		}
		if err == nil {
			l.queue.drop(len(waiting))
		}
		return err
	})
}

// exclusively calls f while nothing else in this process extends the chain.
func (l *Ledger) exclusively(ctx context.Context, f func() error) error {
	select {
	case l.writing <- struct{}{}:
		defer func() { <-l.writing }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tolerated is how far this machine's clock may be from the database's. To correct less would only add the jitter of a request.
const tolerated = 250 * time.Millisecond

// lockHead takes the database's write lock.
func (l *Ledger) lockHead(ctx context.Context, tx *sql.Tx) (head Head, _ error) {
	err := tx.QueryRowContext(ctx, l.sql(`UPDATE memgate_ledger_head SET n = n RETURNING n, hash`)).Scan(&head.Entry, &head.Hash)
	return head, err
}

// behind returns what puts this machine's times on the database's clock, which all of a ledger's processes share.
func (l *Ledger) behind(ctx context.Context, tx *sql.Tx) (time.Duration, error) {
	if l.sqlite {
		return 0, nil
	}
	var millis int64
	sent := now()
	err := tx.QueryRowContext(ctx, `SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint`).Scan(&millis)
	theirs, answered := time.UnixMilli(millis), now()
	if theirs.After(sent.Add(-tolerated)) && theirs.Before(answered.Add(tolerated)) {
		return 0, err
	}
	return theirs.Sub(answered), err
}

// extend is the transaction of [Ledger.append].
func (l *Ledger) extend(ctx context.Context, waiting, drafts []*draft, first func(*sql.Tx) error) error {
	return l.transact(ctx, sql.LevelReadCommitted, func(tx *sql.Tx) error {
		head, err := l.lockHead(ctx, tx)
		if err != nil {
			return err
		}
		if first != nil {
			if l.keys.Lacks(head.Hash) { // a store checks this for its own calls
				return lacksKey(head.Entry)
			}
			if err := first(tx); err != nil {
				return err
			}
		}
		added := extension{head: head, signer: l.keys.Current(), operator: l.operator}
		added.behind, err = l.behind(ctx, tx)
		if err != nil {
			return err
		}
		for i, d := range slices.Concat(waiting, drafts) {
			if i > len(waiting) { // the call's later entries name its first
				d.PartOf = cmp.Or(d.PartOf, drafts[0].Number)
			}
			if err := added.add(d); err != nil {
				return err
			}
		}
		return l.store(ctx, tx, &added)
	})
}

// An extension is what one transaction adds to the chain.
type extension struct {
	head                   Head
	signer                 stamp.Signer
	operator               string
	behind                 time.Duration
	entries, keys, oldRows []tuple
}

// add numbers and signs d as the entry after the head.
func (e *extension) add(d *draft) error {
	d.Version = formatVersion
	d.Previous = e.head.Hash
	d.Number = e.head.Entry + 1
	e.oldRows = append(e.oldRows, d.saltRows()...)
	b := d.body // d may be added again
	b.Time = b.Time.Add(e.behind)
	if b.Call != callOutcome {
		b.Operator = e.operator
	}
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	text := string(data)
	e.head = Head{d.Number, e.signer.Sign(signed(text))}
	e.entries = append(e.entries, tuple{[]int64{d.Number, b.Time.UnixMilli()}, []any{text, e.head.Hash}})
	for _, key := range d.keys() {
		e.keys = append(e.keys, tuple{numbers: []int64{key, d.Number}})
	}
	return nil
}

func (l *Ledger) store(ctx context.Context, tx *sql.Tx, e *extension) error {
	if err := l.insert(ctx, tx, "memgate_ledger", e.entries); err != nil {
		return err
	}
	if err := l.insert(ctx, tx, "memgate_ledger_keys", e.keys); err != nil {
		return err
	}
	if err := l.insert(ctx, tx, "memgate_ledger_rows", e.oldRows); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, l.sql(`UPDATE memgate_ledger_head SET n = $1, hash = $2`), e.head.Entry, e.head.Hash)
	return err
}

// saltRows gives d the hashes of its old rows, and returns the rows to store beside it.
func (d *draft) saltRows() (rows []tuple) {
	for i, row := range d.rows {
		if row == nil {
			d.Rows = append(d.Rows, "")
			continue
		}
		salt := rand.Text()
		text := string(row)
		d.Rows = append(d.Rows, saltedHash(salt, text))
		rows = append(rows, tuple{[]int64{d.Number, int64(i), rowKey(d.Collection, d.Records[i])}, []any{salt, text}})
	}
	return rows
}
