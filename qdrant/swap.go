package qdrant

import (
	"context"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Swap writes each point that is as it was read. Qdrant skips the others in
// silence, so it reads the points back, and names those in a [driver.PartialError].
func (c *collection) Swap(ctx context.Context, swaps []driver.Swap) error {
	var inserts, replacements, deletes, unsure []driver.Swap
	for _, swap := range swaps {
		switch {
		case swap.Delete && swap.Was == nil: // there was nothing to delete
		case swap.Delete:
			deletes = append(deletes, swap)
		case swap.Was == nil:
			inserts = append(inserts, swap)
		default:
			replacements = append(replacements, swap)
		}
		if !swap.Row.Fresh {
			unsure = append(unsure, swap)
		}
	}
	if len(unsure) == 0 {
		return c.Put(ctx, rowsOf(swaps))
	}
	sent := false
	for _, step := range []struct {
		swaps []driver.Swap
		send  func(context.Context, []driver.Swap) error
	}{{inserts, c.insert}, {replacements, c.replace}, {deletes, c.deleteIf}} {
		if len(step.swaps) == 0 {
			continue
		}
		if err := step.send(ctx, step.swaps); err != nil && sent {
			return backend.AfterWrites(err)
		} else if err != nil {
			return err
		}
		sent = true
	}
	return backend.AfterWrites(c.confirm(ctx, unsure))
}

func rowsOf(swaps []driver.Swap) []driver.Row {
	rows := make([]driver.Row, len(swaps))
	for i, swap := range swaps {
		rows[i] = swap.Row
	}
	return rows
}

// insert adds the points whose ids are free. A server before 1.17 would ignore
// the mode and overwrite the others, but Open has refused it.
func (c *collection) insert(ctx context.Context, swaps []driver.Swap) error {
	return c.upsert(ctx, rowsOf(swaps), func(_ *shape, request *pb.UpsertPoints) {
		request.UpdateMode = pb.UpdateMode_InsertOnly.Enum()
	})
}

func (c *collection) replace(ctx context.Context, swaps []driver.Swap) error {
	return c.upsert(ctx, rowsOf(swaps), func(s *shape, request *pb.UpsertPoints) {
		unlimited := *s
		unlimited.strict = nil // strict mode does not check an upsert's filter
		request.UpdateMode, request.UpdateFilter = pb.UpdateMode_UpdateOnly.Enum(), unlimited.anyAsRead(swaps)
	})
}

// deleteIf removes the points that are as they were read. Under strict mode it
// compares only the keys that have an index.
func (c *collection) deleteIf(ctx context.Context, swaps []driver.Swap) error {
	return c.with(ctx, func(s *shape) error {
		size := len(swaps)
		if s.strict != nil && s.strict.FilterMaxConditions != nil {
			size = 1 // each point needs all the conditions that a filter may have
		}
		var operations []*pb.PointsUpdateOperation
		for some := range slices.Chunk(swaps, size) {
			operations = append(operations, deletion(s.forUpdates().anyAsRead(some)))
		}
		return c.update(ctx, s, operations)
	})
}

func deletion(where *pb.Filter) *pb.PointsUpdateOperation {
	return pb.NewPointsUpdateDeletePoints(&pb.PointsUpdateOperation_DeletePoints{Points: pb.NewPointsSelectorFilter(where)})
}

// anyAsRead matches those points of swaps that are as they were read. There must
// be one swap at least, since an empty filter matches every point.
func (s *shape) anyAsRead(swaps []driver.Swap) *pb.Filter {
	each := make([]*pb.Condition, len(swaps))
	for i, swap := range swaps {
		each[i] = pb.NewFilterAsCondition(s.asRead(swap.Row.ID, swap.Was, swap.Under, swap.CompareKeys))
	}
	return &pb.Filter{Should: each}
}

// confirm reads the points of swaps back, and names those that do not show their swap.
func (c *collection) confirm(ctx context.Context, swaps []driver.Swap) error {
	ids := make([]string, len(swaps))
	for i, swap := range swaps {
		ids[i] = swap.Row.ID
	}
	stored, err := c.Get(ctx, driver.Query{IDs: ids})
	if err != nil {
		return err
	}
	skipped := backend.NotMade(swaps, stored)
	if len(skipped) == 0 {
		return nil
	}
	if err := c.retract(ctx, swaps, stored); err != nil {
		return err
	}
	return backend.Partial(skipped)
}

// retract follows each insert that lost with a delete of its digest, which matches
// nothing now. Before 1.19, a restart judges the conditions in Qdrant's log again:
// if the winner has since been deleted, the loser is then inserted, and the winner's
// delete does not match it. See https://github.com/qdrant/qdrant/issues/9575.
func (c *collection) retract(ctx context.Context, swaps []driver.Swap, stored []driver.Row) error {
	now := make(map[string]map[string]any, len(stored))
	for _, row := range stored {
		now[row.ID] = row.Fields
	}
	return c.with(ctx, func(s *shape) error {
		var operations []*pb.PointsUpdateOperation
		for _, swap := range swaps {
			row := swap.Row
			digest, _ := inside(row.Fields, swap.Under)[stamp.KeyDigest].(string)
			if swap.Was != nil || digest == "" || inside(now[row.ID], swap.Under)[stamp.KeyDigest] == digest {
				continue
			}
			loser := s.forUpdates().asRead(row.ID, row.Fields, swap.Under, []string{stamp.KeyDigest})
			if len(loser.GetMust()) > 1 { // strict mode may leave only the id, which is the winner's too
				operations = append(operations, deletion(loser))
			}
		}
		if len(operations) == 0 {
			return nil
		}
		return c.update(ctx, s, operations)
	})
}
