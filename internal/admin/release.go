package admin

import (
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Release ends the quarantine of the records that where matches, wherever it reached.
func (a *Admin) Release(ctx context.Context, where filter.Expr) (changed int, err error) {
	return a.operate(ctx, request{name: "release", where: where}, func(ctx context.Context, op *operation) error {
		ids, marked, err := op.inheritedHolds(ctx)
		if err != nil {
			return err
		}
		holders, err := op.selectHolders(ctx, where, ids)
		if err != nil {
			return err
		}
		// The matches come last, as in Quarantine.
		if err := op.releaseDescendants(ctx, holders); err != nil {
			return err
		}
		err = op.patchWhere(ctx, where, func(e *stamp.Entry) policy.Change { return policy.ReleaseOwn(&e.Stored) })
		if err != nil || !marked {
			return err
		}
		return op.unmark(ctx, where)
	})
}

// inheritedHolds returns the ids whose quarantine has reached another record, and
// whether any record has the marker for unnamed holds.
func (op *operation) inheritedHolds(ctx context.Context) (ids []string, anyMarked bool, err error) {
	seen := map[string]bool{}
	err = op.scan(ctx, quarantined, func(page []*stamp.Entry) error {
		for _, e := range page {
			inherited, marked := policy.InheritedHolds(&e.Stored)
			anyMarked = anyMarked || marked
			for _, id := range inherited {
				if !seen[id] {
					seen[id] = true
					ids = append(ids, id)
				}
			}
		}
		return nil
	})
	return ids, anyMarked, err
}

// selectHolders returns those of ids that where matches or names.
func (op *operation) selectHolders(ctx context.Context, where filter.Expr, ids []string) (map[string]policy.Holder, error) {
	holders := map[string]policy.Holder{}
	for ids := range slices.Chunk(ids, op.Info.MaxBatch) {
		rowIDs := make([]string, len(ids))
		for i, id := range ids {
			rowIDs[i] = op.Codec.RowID(id)
		}
		stored, err := op.Load(ctx, rowIDs)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			h := policy.Holder{Named: op.names(where, id)}
			if e := stored[rowIDs[i]]; e != nil {
				h.Record, h.Matched = lineage.WithoutContent(e), op.Matches(where, e)
			}
			if h.Selected() {
				holders[id] = h
			}
		}
	}
	return holders, nil
}

// releaseDescendants ends the holds that holders have on other records.
func (op *operation) releaseDescendants(ctx context.Context, holders map[string]policy.Holder) error {
	if len(holders) == 0 {
		return nil
	}
	if err := op.loadLinks(ctx); err != nil {
		return err
	}
	descendants := map[string]map[string]bool{} // of each holder, worked out when first needed
	descends := func(e *stamp.Entry, id string) bool {
		if descendants[id] == nil {
			descendants[id] = op.links.CertainDescendants(op.Codec.RowID(id))
		}
		return descendants[id][e.Row.ID]
	}
	return op.patchWhere(ctx, quarantined, func(e *stamp.Entry) policy.Change {
		return policy.Release(&e.Stored, func(id string) bool {
			h, selected := holders[id]
			return selected && id != e.ID && h.Releases(&e.Stored, func() bool { return descends(e, id) })
		})
	})
}

// unmark takes the marker for unnamed holds off the records that have no held ancestor.
func (op *operation) unmark(ctx context.Context, where filter.Expr) error {
	if err := op.loadLinks(ctx); err != nil {
		return err
	}
	named := func(id string) bool { return op.names(where, id) }
	var held, sourceDeleted []string
	err := op.scan(ctx, quarantined, func(page []*stamp.Entry) error {
		for _, e := range page {
			if policy.HeldByName(&e.Stored) {
				held = append(held, e.Row.ID)
			}
			if policy.HeldByDeletedSource(&e.Stored, op.links.DeletedSources[e.Row.ID], named) {
				sourceDeleted = append(sourceDeleted, e.Row.ID)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	ancestorHeld := op.links.Below(append(held, sourceDeleted...))
	for _, id := range sourceDeleted {
		ancestorHeld[id] = true
	}
	return op.patchWhere(ctx, quarantined, func(e *stamp.Entry) policy.Change {
		return policy.Unmark(&e.Stored, op.links.Records[e.Row.ID], ancestorHeld[e.Row.ID])
	})
}
