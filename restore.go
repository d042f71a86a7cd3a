package memgate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/rewind"
	"github.com/memgate/memgate/internal/stamp"
)

func init() {
	rewind.Operate = func(ctx context.Context, store io.Closer, call string, f func(context.Context, rewind.Operator) error) error {
		_, err := store.(*Store).store.c.operate(ctx, call+" in", filter.Expr{}, nil, func(ctx context.Context, op *operation) error {
			return f(ctx, rewinder{op, op.snap.c})
		})
		return err
	}
}

// A rewinder is the operation that the ledger drives.
type rewinder struct {
	op *operation
	c  *collection
}

var (
	errReadsOtherwise = errors.New("does not read here as it did: give the same seal keys and layout")
	errRaced          = errors.New("was changed by another writer at the same moment")
)

// Restore writes rows as they were.
func (r rewinder) Restore(ctx context.Context, steps []rewind.Step, dryRun bool) (left []error, err error) {
	rows := make([]driver.Row, len(steps))
	for i, step := range steps {
		if rows[i].ID = r.rowID(step.Key); step.Row != nil {
			if rows[i], err = rewind.Unpack(step.Row); err != nil {
				return nil, invalid("the old row of %q: %w", step.ID, err)
			}
		}
	}
	if len(steps) > 0 && steps[0].Tier {
		return r.restoreTiers(ctx, steps, rows, dryRun)
	}
	return r.restoreRecords(ctx, steps, rows, dryRun)
}

func (r rewinder) rowID(key rewind.Key) string {
	if key.Tier {
		return identity.RowID(key.ID)
	}
	return r.c.codec.RowID(key.ID)
}

func since(step rewind.Step, now string) policy.Since {
	return policy.Since{Changed: stamp.Content(now) != stamp.Content(step.After), HoldsChanged: step.HoldsChanged || now != step.After}
}

func (r rewinder) restoreTiers(ctx context.Context, steps []rewind.Step, rows []driver.Row, dryRun bool) ([]error, error) {
	ids := make([]string, len(steps))
	for i, step := range steps {
		ids[i] = r.rowID(step.Key)
	}
	stored, err := r.c.directory.Rows(ctx, ids)
	if err != nil {
		return nil, err
	}
	left := make([]error, len(steps))
	var swaps []driver.Swap
	for i, step := range steps {
		now, digest := stored[ids[i]], ""
		if now.ID != "" {
			digest = identity.Digest(now)
		}
		if _, tier := r.c.directory.Read(rows[i]); step.Row != nil && (tier != step.Trust || rows[i].ID != ids[i]) {
			left[i] = errReadsOtherwise
		} else if left[i] = r.op.snap.rules.MayUndo(nil, nil, "", since(step, digest)); left[i] == nil {
			swaps = append(swaps, driver.Swap{Row: rows[i], Delete: step.Row == nil, Was: now.Fields})
		}
	}
	if dryRun {
		return left, nil
	}
	if err = r.c.directory.Restore(ctx, swaps); err == nil {
		r.op.changed += len(swaps)
		r.op.snap, err = r.c.snapshot(ctx)
	}
	return left, err
}

// A restoration is one record on its way back. now and old may be nil.
type restoration struct {
	step     int
	rowID    string
	now, old *stamp.Entry
}

func (r rewinder) restoreRecords(ctx context.Context, steps []rewind.Step, rows []driver.Row, dryRun bool) ([]error, error) {
	// Load the records, and the sources of their old versions.
	l := loaded{snap: r.op.snap}
	olds, err := l.snap.decode(ctx, rows)
	if err != nil {
		return nil, err
	}
	var named []stamp.Source
	rowIDs := make([]string, len(steps))
	for i, step := range steps {
		rowIDs[i], named = r.rowID(step.Key), append(append(named, stamp.Source{ID: step.ID}), olds[i].Lineage.Sources...)
	}
	unlock, err := r.c.locks.Lock(ctx, rowIDs)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := l.read(ctx, named); err != nil {
		return nil, err
	}

	// Ask the policy.
	left := make([]error, len(steps))
	var allowed []restoration
	for i, step := range steps {
		next := restoration{step: i, rowID: rowIDs[i], now: l.rows[rowIDs[i]]}
		if step.Row != nil {
			next.old = olds[i]
		}
		if digestOf(next.old) != step.Before || rows[i].ID != rowIDs[i] {
			left[i] = errReadsOtherwise
		} else if left[i] = l.snap.rules.MayUndo(recordOf(next.now), recordOf(next.old), step.Trust, since(step, digestOf(next.now))); left[i] == nil {
			allowed = append(allowed, next)
			l.records[step.ID] = cmp.Or(recordOf(next.old), recordOf(next.now))
		}
	}
	for i, next := range allowed {
		if next.old != nil {
			allowed[i].old = r.inherit(next.old, l.records)
			l.records[steps[next.step].ID] = &allowed[i].old.Stored
		}
	}
	if dryRun || len(allowed) == 0 {
		return left, nil
	}

	// Call the backend, and read the rows back.
	if err := r.send(ctx, allowed, l.rows); err != nil {
		return nil, err
	}
	after, err := l.snap.load(ctx, rowIDs)
	for _, next := range allowed {
		if r.op.changed++; digestOf(after[next.rowID]) != digestOf(next.old) {
			left[next.step] = errRaced
		}
	}
	return left, err
}

func digestOf(e *stamp.Entry) string {
	if e == nil {
		return ""
	}
	return e.Digest()
}

func recordOf(e *stamp.Entry) *policy.Record {
	if e == nil {
		return nil
	}
	return &e.Stored
}

// inherit returns old with the holds that its sources have.
func (r rewinder) inherit(old *stamp.Entry, sources policy.Records) *stamp.Entry {
	change := policy.Hold(&old.Stored, policy.HoldsFrom(&old.Stored, sources)...)
	if change.Kind == policy.Leave {
		return old
	}
	row := old.Row
	row.Fields = backend.Patched(r.c.codec.Requarantine(old, change.Stamp), row.Fields)
	return r.c.codec.Decode(row)
}

// send patches where it can, since that keeps what a driver's row cannot carry, such as other vectors.
func (r rewinder) send(ctx context.Context, all []restoration, was map[string]*stamp.Entry) error {
	var deletes, puts, vectors []driver.Swap
	var patches []driver.Patch
	var records []stamp.Record
	forms, dimension := make([]driver.Swap, len(all)), 0
	for i, next := range all {
		forms[i] = driver.Swap{Row: driver.Row{ID: next.rowID}, Delete: next.old == nil, Was: loaded{rows: was}.fields(next.rowID)}
		if next.old == nil {
			deletes = append(deletes, forms[i])
			continue
		}
		forms[i].Row, records, dimension = next.old.Row, append(records, next.old.Record), max(dimension, len(next.old.Row.Vector))
		var p driver.Patch
		patchable := false
		if next.now != nil {
			p, patchable = r.c.codec.Revert(next.now, next.old)
		}
		if moved := patchable && !slices.Equal(next.now.Row.Vector, next.old.Row.Vector); moved {
			// Two writes are safe only if the record is the same after each.
			if patchable = next.now.Digest() == next.old.Digest() && len(next.old.Row.Vector) > 0; patchable {
				vectors = append(vectors, driver.Swap{Row: driver.Row{ID: next.rowID, Vector: next.old.Row.Vector}, Was: forms[i].Was})
			}
		}
		if !patchable {
			puts = append(puts, forms[i])
		} else if len(p.Fields) > 0 {
			patches = append(patches, p)
		}
	}
	if _, err := (handle{c: r.c}).prepareFor(ctx, r.op.snap, records, dimension); err != nil {
		return err
	}
	return r.op.snap.send(ctx, len(forms), was, func(i int) driver.Swap { return forms[i] }, func() error {
		_, err := r.c.rows.Swap(ctx, deletes)
		if err == nil {
			_, err = r.c.rows.Swap(ctx, puts)
		}
		if err == nil {
			_, err = r.c.rows.PatchVectors(ctx, vectors)
		}
		if err == nil {
			_, err = r.c.rows.PatchIf(ctx, patches)
		}
		return backend.AfterWrites(err)
	})
}
