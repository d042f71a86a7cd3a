package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// openCases starts the part of a call that works on the links and the cases.
func (op *operation) openCases(ctx context.Context) (err error) {
	op.work, err = op.Casework(ctx)
	if err != nil {
		return err
	}
	op.useCases()
	return nil
}

// useCases makes the call rank records by the cases as it has changed them.
func (op *operation) useCases() {
	op.Snapshot = op.WithCases(op.work.Index())
	op.flagRules = nil
}

// catchUp takes into the open quarantines all that has been made from their records
// since they began. A label or a flag has held that so far, and this call may change those.
func (op *operation) catchUp(ctx context.Context) error {
	open := op.work.Quarantines()
	if len(open) == 0 {
		return nil
	}
	if _, err := op.work.Rescan(ctx); err != nil {
		return err
	}
	err := op.work.Publish(ctx, open)
	op.useCases()
	return err
}

// openCaughtUp is openCases and then catchUp.
func (op *operation) openCaughtUp(ctx context.Context) error {
	if err := op.openCases(ctx); err != nil {
		return err
	}
	return op.catchUp(ctx)
}

// adopt gives the links and the cases what records of format 1 stand for.
func (op *operation) adopt(ctx context.Context, records []*policy.Record) error {
	facts, err := op.OldFacts(ctx, op.work, records)
	if err != nil || len(facts.Links)+len(facts.Groups) == 0 {
		return err
	}
	if err := facts.Adopt(ctx, op.work); err != nil {
		return err
	}
	op.useCases()
	return op.takeOnLowerings(ctx, facts.Links)
}

// takeOnLowerings lowers the versions of links that have just come in, if their sources have been lowered.
func (op *operation) takeOnLowerings(ctx context.Context, links []stamp.Link) error {
	var groups []stamp.Group
	for _, link := range links {
		groups = append(groups, op.Rules.InheritedLowerings(link)...)
	}
	opened, err := op.work.Open(ctx, groups)
	if err != nil || len(opened) == 0 {
		return err
	}
	err = op.work.Publish(ctx, opened)
	op.useCases()
	return err
}

// uncovered returns those of roots that add something to the open ones.
func (op *operation) uncovered(roots []stamp.Root) []stamp.Root {
	open := map[stamp.Key][]stamp.Root{}
	for _, root := range op.work.Roots() {
		open[root.At] = append(open[root.At], root)
	}
	return slices.DeleteFunc(lineage.SplitRoots(roots), func(root stamp.Root) bool {
		return slices.ContainsFunc(open[root.At], func(o stamp.Root) bool { return policy.Covers(o, root) })
	})
}

// startRoots starts roots, and returns once no write can escape them, nor any other open quarantine.
func (op *operation) startRoots(ctx context.Context, roots []stamp.Root) error {
	if len(roots) > 0 {
		size, err := op.work.Size(ctx, roots)
		if err != nil {
			return err
		}
		if err := policy.MayHold(size); err != nil {
			return table.Invalid("%w", err)
		}
	}
	return op.changeRoots(ctx, roots, nil)
}

// changeRoots starts some roots and then ends others, unless a hook refuses that.
func (op *operation) changeRoots(ctx context.Context, start, end []stamp.Root) error {
	ended := map[string]bool{}
	for _, root := range end {
		ended[root.String()] = true
	}
	before := op.work.Roots()
	after := slices.DeleteFunc(slices.Concat(before, start), func(root stamp.Root) bool { return ended[root.String()] })
	return op.ChangeRoots(ctx, before, after, func() error {
		op.rootsChanged += len(start) + len(end)
		if len(start) > 0 || len(end) == 0 {
			if err := op.open(ctx, start); err != nil {
				return err
			}
		}
		if len(end) == 0 {
			return nil
		}
		return op.work.End(ctx, end)
	})
}

func (op *operation) open(ctx context.Context, roots []stamp.Root) error {
	groups := make([]stamp.Group, len(roots))
	for i, root := range roots {
		groups[i].Root = root
	}
	opened, err := op.work.Open(ctx, groups)
	if err != nil {
		return err
	}
	return op.settle(ctx, policy.Distinct(append(opened, op.work.Quarantines()...)))
}

func (op *operation) settle(ctx context.Context, cases []*lineage.Case) error {
	if len(cases) == 0 {
		return nil
	}
	err := op.work.Settle(ctx, cases, op.Exclusively)
	if errors.Is(err, lineage.ErrOutrun) {
		op.outrun = err // the rest of the call is still worth making
		return nil
	}
	return err
}

// reachedRows returns the ids of this collection's rows that may have a version which roots reach.
func (op *operation) reachedRows(ctx context.Context, roots []stamp.Root) (rowIDs []string, _ error) {
	if len(roots) == 0 {
		return nil, nil
	}
	g, err := op.work.Graph(ctx)
	if err != nil {
		return nil, err
	}
	for i, reached := range g.Walk(roots, 1) {
		for _, ref := range append(reached, stamp.Ref{Source: roots[i].Source, At: roots[i].At}) {
			if op.Rules.Home.Has(ref.Source, ref.At) {
				rowIDs = append(rowIDs, op.Codec.RowID(ref.ID))
			}
		}
	}
	slices.Sort(rowIDs)
	return slices.Compact(rowIDs), nil
}
