package admin

import (
	"context"
	"slices"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Quarantine holds the records that where matches, and all that was made from them.
func (a *Admin) Quarantine(ctx context.Context, where filter.Expr) (changed int, err error) {
	return a.operate(ctx, request{name: "quarantine", where: where, invalid: checkTests(where)}, func(ctx context.Context, op *operation) error {
		sel, err := op.selector(where)
		if err != nil {
			return err
		}
		if err := op.openCases(ctx); err != nil {
			return err
		}
		roots, err := op.selectRoots(ctx, sel)
		if err != nil {
			return err
		}
		started := op.uncovered(roots)
		if err := op.startRoots(ctx, started); err != nil {
			return err
		}
		if len(started) == 0 { // it may repeat a call that was cut short, and that where no longer matches
			roots = op.ownQuarantines()
		}
		return op.flag(ctx, roots)
	})
}

// selectRoots returns a root for each record that sel matches, and for each id and version that it names and no row has.
func (op *operation) selectRoots(ctx context.Context, sel selector) (roots []stamp.Root, _ error) {
	g, err := op.work.Graph(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now().UnixMilli()
	past := func(id string) policy.Past { return g.Past(op.Rules.Home.At(stamp.Source{ID: id})) }
	found := map[stamp.Version]bool{}
	add := func(e *stamp.Entry, by policy.Selector) {
		roots = append(roots, op.Rules.RootOn(&e.Stored, by, past(e.ID), now))
		if len(sel.versions) > 0 {
			found[op.Rules.Home.Version(&e.Stored)] = true
		}
	}
	err = op.scan(ctx, sel.where, func(page []*stamp.Entry) error {
		for _, e := range page {
			if by := sel.by(e); by != policy.ByID {
				add(e, by)
			}
		}
		if err := policy.MayHold(len(roots)); err != nil {
			return table.Invalid("%w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Each id is read once, so that it cannot be missed between having a row and having none.
	for ids := range slices.Chunk(sel.ids, batchSize) {
		b, err := op.LoadIDs(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if e := b.Find(id); e == nil {
				roots = append(roots, op.Rules.RootOnID(id, past(id), now))
			} else if op.MatchesAs(sel.where, withID(e, id), op.Rules.Home.Version(&e.Stored)) {
				add(e, policy.ByID)
			}
		}
	}
	for _, v := range sel.versions {
		if ref := op.refOf(g, v); !found[v] && sel.namesVersion(ref.ID, v) {
			roots = append(roots, policy.RootOnVersion(ref))
		}
	}
	return roots, nil
}

// withID returns e under another of its names. A row that has lost its stamp has only its row's id.
func withID(e *stamp.Entry, id string) *stamp.Entry {
	named := *e
	named.ID = id
	return &named
}

// refOf returns a version that no row of this collection has. It stands for its
// own id, unless the links know that it has had one here.
func (op *operation) refOf(g *graph.Graph, v stamp.Version) stamp.Ref {
	for _, ref := range g.InLife(v.Life()) {
		if ref.Version == v && op.Rules.Home.Has(ref.Source, ref.At) {
			return ref
		}
	}
	ref := op.Rules.Home.Unknown(stamp.Source{ID: string(v)}, 0)
	ref.Version = v
	return ref
}
