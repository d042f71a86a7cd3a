package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// ownQuarantines returns the roots of the quarantines that began in this collection.
func (op *operation) ownQuarantines() []stamp.Root {
	return slices.DeleteFunc(op.work.Roots(), func(root stamp.Root) bool {
		return !root.IsQuarantine() || !op.Rules.Home.Has(root.Source, root.At)
	})
}

// flagging returns the rules that say what each row's flag should be.
func (op *operation) flagging(ctx context.Context) (policy.Rules, error) {
	if op.flagRules != nil {
		return *op.flagRules, nil
	}
	rules := op.Rules
	rules.Cases = nil
	if roots := op.ownQuarantines(); len(roots) > 0 {
		g, err := op.work.Graph(ctx)
		if err != nil {
			return rules, err
		}
		slices.SortStableFunc(roots, func(a, b stamp.Root) int { return cmp.Compare(a.ID, b.ID) })
		rules.Cases = policy.NewCases(rules.Home, graph.Groups(roots, g.Walk(roots, policy.MaxFlagged)))
	}
	op.flagRules = &rules
	return rules, nil
}

// flag sets the flags of the rows that roots reach.
func (op *operation) flag(ctx context.Context, roots []stamp.Root) error {
	rowIDs, err := op.reachedRows(ctx, roots)
	if err != nil || len(rowIDs) == 0 {
		return err
	}
	op.flagRules = nil
	rules, err := op.flagging(ctx)
	if err != nil {
		return err
	}
	return op.patchByID(ctx, rowIDs, func(e *stamp.Entry) policy.Change { return rules.AddToFlag(&e.Stored) })
}

// flaggedRows is rows that have a flag, and the version that each had.
type flaggedRows struct {
	// An old flag is adopted whenever it is met, and says which root it stands for only while
	// that root's own is still there. So the roots' rows are patched after the others.
	others, roots []string
	versions      map[string]stamp.Version
}

func (op *operation) noteFlagged(f *flaggedRows, page []*stamp.Entry) {
	if f.versions == nil {
		f.versions = map[string]stamp.Version{}
	}
	for _, e := range page {
		switch {
		case len(e.Quarantine) == 0:
			continue
		case slices.Contains(e.Quarantine, e.ID):
			f.roots = append(f.roots, e.Row.ID)
		default:
			f.others = append(f.others, e.Row.ID)
		}
		f.versions[e.Row.ID] = op.Rules.Home.Version(&e.Stored)
	}
}

// unflag leaves on rows only the flags that the open quarantines call for. It reads
// the cases and the links after the rows were listed, so it knows whatever flagged them.
func (op *operation) unflag(ctx context.Context, rows flaggedRows) error {
	if len(rows.versions) == 0 {
		return op.catchUp(ctx)
	}
	if !op.work.InMemory {
		if err := op.work.LoadCases(ctx); err != nil {
			return err
		}
	}
	op.useCases()
	if err := op.catchUp(ctx); err != nil {
		return err
	}
	rules, err := op.flagging(ctx)
	if err != nil {
		return err
	}
	return op.patchByID(ctx, slices.Concat(rows.others, rows.roots), func(e *stamp.Entry) policy.Change {
		if rules.Home.Version(&e.Stored) != rows.versions[e.Row.ID] {
			return policy.Change{}
		}
		return rules.Flag(&e.Stored)
	})
}
