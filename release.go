package memgate

import (
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Release ends the quarantine of the records that where matches, wherever it
// reached, and returns how many records it changed. A record is restored when
// no quarantine is left on it. The quarantine of a record that has since been
// deleted is ended only by naming it with [ByID].
func (s *Store) Release(ctx context.Context, where filter.Expr) (changed int, err error) {
	return s.store.c.operate(ctx, "release in", where, nil, func(ctx context.Context, op *operation) error {
		holders, marked, err := op.releasedHolders(ctx, where)
		if err != nil {
			return err
		}
		// The matches come last, as in Quarantine.
		if len(holders) > 0 {
			f, err := op.loadFamily(ctx)
			if err != nil {
				return err
			}
			err = op.patchWhere(ctx, Quarantined(), func(e *stamp.Entry) policy.Change {
				return policy.Release(&e.Stored, func(id string) bool { return id != e.ID && holders[id].letsGo(f, e) })
			})
			if err != nil {
				return err
			}
		}
		err = op.patchWhere(ctx, where, func(e *stamp.Entry) policy.Change {
			return policy.Release(&e.Stored, func(id string) bool { return id == e.ID })
		})
		if err != nil || !marked {
			return err
		}
		return op.unmark(ctx, where)
	})
}

// unmark takes the marker for unnamed holds off the records that have no held
// ancestor. One that is gone may have been held, so it counts until where names
// it, or the record that cited it.
func (op *operation) unmark(ctx context.Context, where filter.Expr) error {
	f, err := op.loadFamily(ctx)
	if err != nil {
		return err
	}
	var held, bereft []string
	err = op.scan(ctx, Quarantined(), func(page []*stamp.Entry) error {
		for _, e := range page {
			if policy.HeldByName(&e.Stored) {
				held = append(held, e.Row.ID)
			}
			unnamed := func(id string) bool { return !op.names(where, id) }
			if slices.Contains(e.Quarantine, stamp.MoreHolds) && slices.ContainsFunc(f.lost[e.Row.ID], unnamed) && unnamed(e.ID) {
				bereft = append(bereft, e.Row.ID)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	stays := f.links.Below(append(held, bereft...))
	for _, id := range bereft {
		stays[id] = true
	}
	return op.patchWhere(ctx, Quarantined(), func(e *stamp.Entry) policy.Change {
		// A record that the family does not know, or knows otherwise, was changed after it was read.
		if known := f.members[e.Row.ID]; stays[e.Row.ID] || known == nil || e.Lineage.HoldCount > known.Lineage.HoldCount {
			return policy.Change{}
		}
		return policy.Unmark(&e.Stored)
	})
}

// names reports whether where matches a held record of which only the id is known.
func (op *operation) names(where filter.Expr, id string) bool {
	matches := func(id string) bool {
		e := &stamp.Entry{}
		e.ID, e.Quarantine = id, []string{id}
		return op.snap.matches(where, e)
	}
	return matches(id) && !matches("")
}

// A holder is an id whose quarantine has reached other records, as a release finds it.
type holder struct {
	rowID          string
	record         *policy.Record // with that id now, or nil
	matched, named bool           // the release's filter matches the record; it names the id
	descendants    map[string]bool
}

// letsGo reports whether the release ends h's hold on e. h may be nil.
func (h *holder) letsGo(f *family, e *stamp.Entry) bool {
	if h == nil {
		return false
	}
	link := policy.Ended
	if h.record != nil {
		link = policy.LinkTo(h.record, &e.Stored)
	}
	if h.record != nil && link != policy.Same {
		// A record between the two may have cited the holder after e was written.
		if h.descendants == nil {
			h.descendants = f.certainDescendants(h.rowID)
		}
		if h.descendants[e.Row.ID] {
			link = policy.Same
		}
	}
	return policy.ReleasesHold(link, h.matched, h.named)
}

// releasedHolders returns the holders that where matches or names, and whether
// any record has the marker for unnamed holds.
func (op *operation) releasedHolders(ctx context.Context, where filter.Expr) (holders map[string]*holder, marked bool, _ error) {
	holders = map[string]*holder{}
	var ids []string
	err := op.scan(ctx, Quarantined(), func(page []*stamp.Entry) error {
		for _, e := range page {
			for _, id := range e.Quarantine {
				if id == stamp.MoreHolds {
					marked = true
				} else if id != e.ID && holders[id] == nil {
					holders[id], ids = &holder{rowID: op.snap.c.codec.RowID(id)}, append(ids, id)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	for ids := range slices.Chunk(ids, op.snap.c.rows.Info.MaxBatch) {
		rowIDs := make([]string, len(ids))
		for i, id := range ids {
			rowIDs[i] = holders[id].rowID
		}
		stored, err := op.snap.load(ctx, rowIDs)
		if err != nil {
			return nil, false, err
		}
		for _, id := range ids {
			h := holders[id]
			if e := stored[h.rowID]; e != nil {
				h.record, h.matched = member(e), op.snap.matches(where, e)
			}
			if h.named = op.names(where, id); !h.matched && !h.named {
				delete(holders, id)
			}
		}
	}
	return holders, marked, nil
}
