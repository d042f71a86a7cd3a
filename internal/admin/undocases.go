package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// undoing is what an undo has done to the cases. Its steps restore the rows that
// the entries name, and [History.EndUndo] sees to those that have been written since.
type undoing struct {
	started, ended []stamp.Root
	open           map[table.RootsKey][]stamp.Root // nil until it is needed
	lowerings      map[trust.Level]stamp.Key
}

var errRootsChanged = errors.New("has been quarantined, released or relabelled since")

// lowering returns the undo's own lowering to a level.
func (u *undoing) lowering(level trust.Level) stamp.Lowering {
	if u.lowerings[level] == 0 {
		u.lowerings[level] = stamp.NewKey()
	}
	return stamp.Lowering{Call: u.lowerings[level], Level: level}
}

// BeginUndo must come before an undo's other calls.
func (h History) BeginUndo(ctx context.Context) error { return h.op.openCaughtUp(ctx) }

// EndUndo makes the flags and the labels of this collection's other rows follow the cases.
// hasRoots says that the entries have keys of that kind.
func (h History) EndUndo(ctx context.Context, hasRoots bool) error {
	op := h.op
	if op.work.InMemory {
		return nil
	}
	// It may repeat an undo that changed a case, and did not say so.
	if hasRoots && len(h.undo.started)+len(h.undo.ended) == 0 {
		if err := op.work.Announce(ctx); err != nil {
			return err
		}
	}
	if err := op.lowerLabels(ctx, h.undo.started, nil); err != nil {
		return err
	}
	if err := op.flag(ctx, quarantinesOf(h.undo.started)); err != nil {
		return err
	}
	rowIDs, err := op.reachedRows(ctx, quarantinesOf(h.undo.ended))
	if err != nil || len(rowIDs) == 0 {
		return err
	}
	var flagged flaggedRows
	for page, err := range op.selecting(filter.Expr{}).PagesAmong(ctx, rowIDs) {
		if err != nil {
			return err
		}
		op.noteFlagged(&flagged, page)
	}
	return op.unflag(ctx, flagged)
}

func quarantinesOf(roots []stamp.Root) []stamp.Root {
	return slices.DeleteFunc(slices.Clone(roots), func(root stamp.Root) bool { return !root.IsQuarantine() })
}

func (h History) rootsOn(id, containment string) []stamp.Root {
	if h.undo.open == nil {
		h.undo.open = h.op.RootsByKey(h.op.work.Roots())
	}
	return h.undo.open[table.RootsKey{At: h.op.Rules.Home.At(stamp.Source{ID: id}), Containment: containment}]
}

func (h History) changeRoots(ctx context.Context, start, end []stamp.Root) error {
	if len(start)+len(end) == 0 {
		return nil
	}
	h.undo.started = append(h.undo.started, start...)
	h.undo.ended = append(h.undo.ended, end...)
	h.undo.open = nil
	defer h.op.useCases()
	if err := h.op.changeRoots(ctx, start, end); err != nil {
		return err
	}
	// A record that is back in a lowering takes with it all that was made from it meanwhile.
	var calls []stamp.Key
	for _, root := range end {
		if root.Lifted {
			calls = append(calls, root.Lowering)
		}
	}
	cases := h.op.work.Lowerings(calls)
	for _, c := range cases {
		h.undo.started = append(h.undo.started, c.Roots()...)
	}
	return h.op.settle(ctx, cases)
}

// restoreRoots gives ids the roots that they had.
func (h History) restoreRoots(ctx context.Context, steps []Step) (left []error, _ error) {
	left = make([]error, len(steps))
	var start, end []stamp.Root
	for i, step := range steps {
		now := h.rootsOn(step.ID, step.Containment)
		if step.changedSince(table.RootsDigest(now)) {
			left[i] = errRootsChanged
			continue
		}
		var old []stamp.Root
		if !step.removes() {
			var err error
			old, err = table.UnpackRoots(step.Row)
			if err != nil {
				return nil, table.Invalid("the old quarantines of %q: %w", step.ID, err)
			}
		}
		start = append(start, without(old, now)...)
		end = append(end, without(now, old)...)
	}
	return left, h.changeRoots(ctx, start, end)
}

func without(roots, others []stamp.Root) []stamp.Root {
	return slices.DeleteFunc(slices.Clone(roots), func(root stamp.Root) bool {
		return slices.ContainsFunc(others, func(other stamp.Root) bool { return other.String() == root.String() })
	})
}

// prepareCases gives the cases what the rows that a job restores call for, before any of those is back.
func (h History) prepareCases(ctx context.Context, job *undoJob) error {
	op := h.op
	b, err := job.Load(ctx)
	if err != nil {
		return err
	}
	job.judge(b)
	var restored []*policy.Record
	var start, end []stamp.Root
	for _, r := range job.allowed {
		if r.old == nil {
			continue
		}
		old, now := recordOf(r.old), recordOf(r.now)
		restored = append(restored, old)
		if level, lowers := op.Rules.UndoLowers(now, old); lowers {
			start = append(start, op.Rules.LoweringOn(old, policy.Past{}, h.undo.lowering(level)))
		}
		if step := job.steps[r.step]; now != nil && stamp.Content(step.After) == stamp.Content(step.Before) && step.After == r.now.Digest() {
			end = append(end, h.oldRoots(policy.UndoReleases(now, old))...)
		}
	}
	h.undo.open = nil
	if err := op.adopt(ctx, restored); err != nil {
		return err
	}
	return h.changeRoots(ctx, lineage.SplitRoots(start), end)
}

func (h History) oldRoots(ids []string) (roots []stamp.Root) {
	for _, id := range ids {
		roots = append(roots, slices.DeleteFunc(slices.Clone(h.rootsOn(id, table.InQuarantines)), func(root stamp.Root) bool { return !root.Old })...)
	}
	return roots
}
