package memgate

import (
	"context"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
)

// Quarantine makes the records that where matches rank untrusted, with all
// that was derived from them in this collection, until [Store.Release].
func (s *Store) Quarantine(ctx context.Context, where filter.Expr) (changed int, err error) {
	return s.operate(ctx, "quarantine in", where, nil, func(op *operation) error {
		tree, err := op.lineage(ctx)
		if err != nil {
			return err
		}
		linked := map[string]string{} // the ids of the matches that have relatives, by row
		err = op.each(ctx, where, func(e ranked) (*driver.Row, error) {
			if tree.Has(e.Row.ID) {
				linked[e.Row.ID] = e.ID
				return nil, nil
			}
			return op.requarantine(e, append(slices.Clone(e.Quarantine), e.ID)), nil
		})
		if err != nil {
			return err
		}
		// The matches come last, since a quarantine can stop where from matching them again.
		roots := sortedKeys(linked)
		return op.eachOf(ctx, append(tree.Descendants(roots...), roots...), func(e ranked) (*driver.Row, error) {
			by := slices.Clone(e.Quarantine)
			for _, row := range append(tree.Ancestors(e.Row.ID), e.Row.ID) {
				if id, matched := linked[row]; matched {
					by = append(by, id)
				}
			}
			return op.requarantine(e, by), nil
		})
	})
}

// Release ends the quarantine of the records that where matches, wherever it
// reached. A record is restored when no quarantine is left on it. That of a
// record since deleted is ended only by naming it with [ByID].
func (s *Store) Release(ctx context.Context, where filter.Expr) (changed int, err error) {
	return s.operate(ctx, "release in", where, nil, func(op *operation) error {
		released, err := op.releasedSources(ctx, where)
		if err != nil {
			return err
		}
		// The matches come last, as in Quarantine.
		twice := 0 // records that both passes change
		if len(released) > 0 {
			err := op.each(ctx, Quarantined(), func(e ranked) (*driver.Row, error) {
				by := slices.DeleteFunc(slices.Clone(e.Quarantine), func(id string) bool { return id != e.ID && released[id] })
				patch := op.requarantine(e, by)
				if patch != nil && slices.Contains(by, e.ID) && op.matches(where, e) {
					twice++
				}
				return patch, nil
			})
			if err != nil {
				return err
			}
		}
		err = op.each(ctx, where, func(e ranked) (*driver.Row, error) {
			return op.requarantine(e, slices.DeleteFunc(slices.Clone(e.Quarantine), func(id string) bool { return id == e.ID })), nil
		})
		if err == nil {
			op.changed -= twice
		}
		return err
	})
}

// releasedSources returns the ids that where matches among those whose
// quarantine has reached another record.
func (op *operation) releasedSources(ctx context.Context, where filter.Expr) (map[string]bool, error) {
	released := map[string]bool{}
	err := op.each(ctx, Quarantined(), func(e ranked) (*driver.Row, error) {
		for _, id := range e.Quarantine {
			if id != e.ID {
				released[id] = true
			}
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	deleted := func(id string) ranked {
		return ranked{Entry: &stamp.Entry{Record: stamp.Record{ID: id, Stamp: stamp.Stamp{Quarantine: []string{id}}}}}
	}
	for ids := range slices.Chunk(sortedKeys(released), op.rows.Info.MaxBatch) {
		rowIDs := make([]string, len(ids))
		for i, id := range ids {
			rowIDs[i] = op.codec.RowID(id)
		}
		stored, err := op.load(ctx, rowIDs)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			e, exists := stored[rowIDs[i]]
			if exists && !op.matches(where, e) || !exists && (!op.matches(where, deleted(id)) || op.matches(where, deleted(""))) {
				delete(released, id)
			}
		}
	}
	return released, nil
}

// requarantine returns the patch that makes by e's set of quarantines, or nil if it is already.
func (op *operation) requarantine(e ranked, by []string) *driver.Row {
	slices.Sort(by)
	if by = slices.Compact(by); slices.Equal(by, e.Quarantine) {
		return nil
	}
	return new(op.codec.Requarantine(e.Entry, by))
}
