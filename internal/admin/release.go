package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Release ends the quarantine of the records that where matches, wherever it reached.
func (a *Admin) Release(ctx context.Context, where filter.Expr) (changed int, err error) {
	return a.operate(ctx, request{name: "release", where: where, invalid: checkTests(where)}, func(ctx context.Context, op *operation) error {
		sel, err := op.selector(where)
		if err != nil {
			return err
		}
		if err := op.openCases(ctx); err != nil {
			return err
		}
		flagged, err := op.listFlagged(ctx)
		if err != nil {
			return err
		}
		ended, err := op.selectReleased(ctx, sel)
		if err != nil {
			return err
		}
		if len(ended) > 0 {
			err = op.changeRoots(ctx, nil, ended)
		} else {
			err = op.work.Announce(ctx) // it may repeat a call that removed a case, and did not say so
		}
		if err != nil {
			return err
		}
		return op.unflag(ctx, flagged)
	})
}

// listFlagged returns all the rows that have a flag. It adopts the old flags, of which a case may know nothing.
func (op *operation) listFlagged(ctx context.Context) (rows flaggedRows, _ error) {
	var old []*policy.Record
	err := op.scan(ctx, filter.Expr{}, func(page []*stamp.Entry) error {
		op.noteFlagged(&rows, page)
		for _, e := range page {
			if e.OldFlag {
				old = append(old, &e.Stored)
			}
		}
		return nil
	})
	if err != nil {
		return rows, err
	}
	return rows, op.adopt(ctx, old)
}

// selectReleased returns the roots whose quarantine sel ends.
func (op *operation) selectReleased(ctx context.Context, sel selector) (ended []stamp.Root, _ error) {
	for roots := range slices.Chunk(op.ownQuarantines(), op.Info.MaxBatch) {
		ids := make([]string, len(roots))
		for i, root := range roots {
			ids[i] = root.ID
		}
		b, err := op.LoadIDs(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			if op.Rules.Releases(root, op.releasing(sel, root, b.Find(root.ID))) {
				ended = append(ended, root)
			}
		}
	}
	return ended, nil
}

// releasing says how sel selects a root. e has the root's id now, and may be nil.
func (op *operation) releasing(sel selector, root stamp.Root, e *stamp.Entry) policy.Releasing {
	r := policy.Releasing{Named: sel.named[root.At]}
	if len(root.Takes) > 0 && len(sel.versions) > 0 && sel.namesVersion(root.ID, root.Takes[0]) {
		r.Version = root.Takes[0]
	}
	switch {
	case e == nil || !op.Matches(sel.where, e):
	case sel.by(e) == policy.ByVersion:
		r.Version = cmp.Or(r.Version, op.Rules.Home.Version(&e.Stored))
	default:
		r.Matched = &e.Stored
	}
	return r
}
