package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Relabel sets the label of the records that where matches, and lowers what was made from them.
func (a *Admin) Relabel(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return a.relabel(ctx, "relabel", relabelling{where: where, label: label})
}

// Endorse is Relabel, and also vouches for the records as they stand.
func (a *Admin) Endorse(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return a.relabel(ctx, "endorse", relabelling{where: where, label: label, endorse: true})
}

// maxUnlinked is the most records with no links that one lowering puts in its case.
// A migration lowers millions, which no process should have to keep in memory.
const maxUnlinked = 1000

// A relabelling is one call of Relabel or Endorse.
type relabelling struct {
	*operation
	where   filter.Expr
	label   trust.Level
	endorse bool

	lowering stamp.Lowering
	matched  map[string]string // the write that the scan found, for each row that is yet to be patched
	// The records that it lowers are patched last, so that a call that is repeated
	// still finds them too high, and finishes what was made from them.
	roots    []stamp.Root
	rootRows []string
	unlinked int // of the records that it lowers
	capped   []capped
}

// capped is a match that an earlier lowering has.
type capped struct {
	stamp.Ref
	patched bool // and so counted
}

func (a *Admin) relabel(ctx context.Context, name string, r relabelling) (changed int, err error) {
	req := request{name: name, where: r.where, invalid: cmp.Or(table.CheckLevel("the label", r.label), checkTests(r.where))}
	return a.operate(ctx, req, func(ctx context.Context, op *operation) error {
		r.operation, r.matched, r.lowering = op, map[string]string{}, stamp.Lowering{Call: stamp.NewKey(), Level: r.label}
		if err := op.openCaughtUp(ctx); err != nil {
			return err
		}
		op.lifts = true
		if err := op.scan(ctx, r.where, func(page []*stamp.Entry) error { return r.takePage(ctx, page) }); err != nil {
			return err
		}
		if err := r.addLateRoots(ctx); err != nil {
			return err
		}
		if err := r.lowerRoots(ctx); err != nil {
			return err
		}
		return r.lift(ctx)
	})
}

func (r *relabelling) rule() rule {
	return r.only(r.where, func(e *stamp.Entry) policy.Change {
		if e.WriteDigest() != r.matched[e.Row.ID] {
			return r.Rules.RelabelRewritten(&e.Stored, r.label, r.endorse)
		}
		return r.Rules.Relabel(&e.Stored, r.label, r.endorse)
	})
}

// takePage patches the matches that start no lowering, and keeps the others.
func (r *relabelling) takePage(ctx context.Context, page []*stamp.Entry) error {
	if err := r.knowLinksOf(ctx, page); err != nil {
		return err
	}
	var now []*stamp.Entry
	for _, e := range page {
		r.matched[e.Row.ID] = e.WriteDigest()
		if len(e.Reach.Lowerings) > 0 {
			r.capped = append(r.capped, capped{r.Rules.Home.Ref(&e.Stored), r.rule()(e).Kind != policy.Leave})
		}
		isRoot, err := r.takeRoot(ctx, e)
		if err != nil {
			return err
		}
		if !isRoot {
			now = append(now, e)
		}
	}
	err := r.patchPage(ctx, now, r.rule())
	for _, e := range now {
		delete(r.matched, e.Row.ID)
	}
	return err
}

// knowLinksOf catches up again if a match was written after the links were read.
// Its label may be all that keeps it down.
func (r *relabelling) knowLinksOf(ctx context.Context, page []*stamp.Entry) error {
	if len(r.work.Quarantines()) == 0 {
		return nil
	}
	g, err := r.work.Graph(ctx)
	if err != nil || !slices.ContainsFunc(page, func(e *stamp.Entry) bool { return e.Lineage.Linked && g.LinksOf(e.Lineage.Version) == nil }) {
		return err
	}
	return r.catchUp(ctx)
}

func (r *relabelling) takeRoot(ctx context.Context, e *stamp.Entry) (isRoot bool, _ error) {
	if e.Unstampable || !r.Rules.LowersDescendants(&e.Stored, r.label, r.endorse) {
		return false, nil
	}
	g, err := r.work.Graph(ctx)
	if err != nil {
		return false, err
	}
	past := g.Past(r.Rules.Home.At(stamp.Source{ID: e.ID}))
	if len(past.Versions) == 0 {
		r.unlinked++
		if r.unlinked > maxUnlinked {
			return false, nil
		}
	}
	r.roots = append(r.roots, r.Rules.LoweringOn(&e.Stored, past, r.lowering))
	r.rootRows = append(r.rootRows, e.Row.ID)
	return true, nil
}

// addLateRoots finds the records that were lowered with no root, and that a write has cited meanwhile.
func (r *relabelling) addLateRoots(ctx context.Context) error {
	if r.unlinked <= maxUnlinked {
		return nil
	}
	if err := r.work.Announce(ctx); err != nil { // a writer that sees this reads its sources again
		return err
	}
	added, err := r.work.Rescan(ctx)
	if err != nil {
		return err
	}
	var ids []string
	for _, link := range added {
		for _, ref := range link.From {
			if r.Rules.Home.Has(ref.Source, ref.At) && !r.label.AtLeast(cmp.Or(link.Ceiling, trust.System)) {
				ids = append(ids, ref.ID)
			}
		}
	}
	ids = policy.Distinct(ids)
	b, err := r.LoadIDs(ctx, ids)
	for _, id := range ids {
		if source := b.Records[id]; source != nil && source.Label == string(r.label) {
			r.roots = append(r.roots, r.Rules.LoweringOn(source, policy.Past{}, r.lowering))
		}
	}
	return err
}

func (r *relabelling) lowerRoots(ctx context.Context) error {
	if len(r.roots) == 0 {
		return nil
	}
	if err := r.startRoots(ctx, r.uncovered(r.roots)); err != nil {
		return err
	}
	r.counted = map[string]bool{}
	r.lifts = false // of what it has not matched
	if err := r.lowerLabels(ctx, r.roots, r.rootRows); err != nil {
		return err
	}
	r.lifts = true
	return r.patchByID(ctx, r.rootRows, r.rule())
}

// lowerLabels gives the rows that the lowerings among roots reach the label that the cases leave them, but for those in except.
func (op *operation) lowerLabels(ctx context.Context, roots []stamp.Root, except []string) error {
	rowIDs, err := op.reachedRows(ctx, slices.DeleteFunc(slices.Clone(roots), func(root stamp.Root) bool { return root.IsQuarantine() || root.Lifted }))
	if err != nil || len(rowIDs) == 0 {
		return err
	}
	rules := op.Rules // the hooks are told how each row ranked before the call
	rules.Cases = op.work.Index()
	except = slices.Sorted(slices.Values(except))
	rowIDs = slices.DeleteFunc(rowIDs, func(rowID string) bool {
		_, found := slices.BinarySearch(except, rowID)
		return found
	})
	return op.patchByID(ctx, rowIDs, func(e *stamp.Entry) policy.Change { return rules.LowerToCases(&e.Stored) })
}

// lift takes the matches out of the earlier lowerings that are below their new label.
func (r *relabelling) lift(ctx context.Context) error {
	var lifts []stamp.Root
	raised := 0 // with no patch
	for refs := range slices.Chunk(r.capped, batchSize) {
		ids := make([]string, len(refs))
		for i, ref := range refs {
			ids[i] = ref.ID
		}
		b, err := r.LoadIDs(ctx, ids)
		if err != nil {
			return err
		}
		for _, ref := range refs {
			now := b.Records[ref.ID]
			if now == nil || r.Rules.Home.Version(now) != ref.Version {
				continue
			}
			own := r.Rules.Lifts(now, r.label)
			lifts = append(lifts, own...)
			if len(own) > 0 && !ref.patched {
				raised++
			}
		}
	}
	if len(lifts) == 0 {
		return nil
	}
	if err := r.changeRoots(ctx, r.uncovered(lifts), nil); err != nil {
		return err
	}
	r.changed += raised
	return nil
}
