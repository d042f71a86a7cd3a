package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// quarantined matches the records in quarantine.
var quarantined = filter.Eq(native.FactQuarantined, true)

// holds has, by row id, the ids of the quarantines that start at each row.
type holds map[string][]string

// Quarantine holds the records that where matches, and all that was made from them.
func (a *Admin) Quarantine(ctx context.Context, where filter.Expr) (changed int, err error) {
	return a.operate(ctx, request{name: "quarantine", where: where}, func(ctx context.Context, op *operation) error {
		if err := op.loadLinks(ctx); err != nil {
			return err
		}
		roots := holds{} // the matches that have links
		op.followUp = func(ctx context.Context, written []string) error { return op.holdWritten(ctx, written, roots) }
		holdOwn := op.only(where, func(e *stamp.Entry) policy.Change { return policy.HoldOwn(&e.Stored) })
		err := op.scan(ctx, where, func(page []*stamp.Entry) error {
			var unlinked []*stamp.Entry
			for _, e := range page {
				if op.links.Has(e.Row.ID) {
					roots[e.Row.ID] = []string{e.ID}
				} else {
					unlinked = append(unlinked, e)
				}
			}
			return op.patchPage(ctx, unlinked, holdOwn)
		})
		if err != nil {
			return err
		}
		for _, deleted := range op.links.DeletedSources {
			for _, id := range deleted {
				if rowID := op.Codec.RowID(id); op.links.Records[rowID] == nil && op.names(where, id) {
					roots[rowID] = []string{id}
				}
			}
		}
		// The matches come last, since a quarantine can stop where from matching
		// them when an interrupted call is repeated.
		rowIDs := slices.Sorted(maps.Keys(roots))
		return op.patchByID(ctx, append(op.links.Descendants(rowIDs), rowIDs...), op.holding(roots))
	})
}

// names reports whether where matches a held record of which only the id is known.
func (op *operation) names(where filter.Expr, id string) bool {
	matches := func(id string) bool {
		e := &stamp.Entry{}
		e.ID, e.Quarantine = id, []string{id}
		return op.Matches(where, e)
	}
	return matches(id) && !matches("")
}

// holding returns the rule that gives each row its own holds among roots, and its ancestors'.
func (op *operation) holding(roots holds) rule {
	inherited := op.links.Spread(roots, stamp.MaxHolds+1)
	return func(e *stamp.Entry) policy.Change {
		return policy.Hold(&e.Stored, slices.Concat(roots[e.Row.ID], inherited[e.Row.ID])...)
	}
}

// addStoredHolds adds to roots the holds that the linked rows already have.
func (op *operation) addStoredHolds(roots holds) {
	for rowID, r := range op.links.Records {
		if r != nil && len(r.Quarantine) > 0 {
			roots[rowID] = append(roots[rowID], r.Quarantine...)
		}
	}
}

// holdWritten gives rows that were written during a quarantine the holds that their sources now have.
func (op *operation) holdWritten(ctx context.Context, written []string, roots holds) error {
	if _, err := op.links.AddWritten(ctx, written); err != nil {
		return err
	}
	op.addStoredHolds(roots)
	return op.patchByID(ctx, append(op.links.Descendants(written), written...), op.holding(roots))
}

func (op *operation) anyQuarantined(ctx context.Context) (bool, error) {
	for page, err := range op.selecting(quarantined).Pages(ctx) {
		if err != nil {
			return false, err
		}
		if len(page) > 0 {
			return true, nil
		}
	}
	return false, nil
}

// spreadHolds gives every row the holds that its ancestors have.
func (op *operation) spreadHolds(ctx context.Context) error {
	if err := op.loadLinks(ctx); err != nil {
		return err
	}
	roots := holds{}
	op.addStoredHolds(roots)
	op.followUp = func(ctx context.Context, written []string) error { return op.holdWritten(ctx, written, roots) }
	return op.patchByID(ctx, op.links.Descendants(slices.Sorted(maps.Keys(roots))), op.holding(roots))
}
