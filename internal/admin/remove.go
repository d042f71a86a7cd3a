package admin

import (
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Sweep deletes the records that have expired, and the named conversations that have long been idle.
func (a *Admin) Sweep(ctx context.Context) (deleted int, err error) {
	return a.operate(ctx, request{name: "sweep", phrase: "sweep"}, func(ctx context.Context, op *operation) error {
		err := op.scan(ctx, filter.Le(native.FactExpires, op.Rules.Now), func(page []*stamp.Entry) error {
			return op.removeExpired(ctx, page)
		})
		if err != nil || table.IsDryRun(ctx) {
			return err
		}
		return op.unlessDenied("idle conversations were not swept", op.Conversations.Sweep(ctx))
	})
}

func (op *operation) removeExpired(ctx context.Context, page []*stamp.Entry) error {
	rowIDs := make([]string, len(page))
	for i, e := range page {
		rowIDs[i] = e.Row.ID
	}
	_, err := op.remove(ctx, rowIDs, func(e *stamp.Entry) bool { return op.Rules.Expired(&e.Stored) })
	return err
}

// remove deletes those of the rows that doomed picks when they are read again, and returns their records' ids.
func (op *operation) remove(ctx context.Context, rowIDs []string, doomed func(*stamp.Entry) bool) (ids []string, _ error) {
	for batch := range slices.Chunk(rowIDs, batchSize) {
		job := &removeJob{op: op, rowIDs: batch, doomed: doomed}
		err := op.Apply(ctx, batch, job)
		ids = append(ids, job.removed...)
		op.changed += len(job.removed)
		if err != nil {
			return ids, err
		}
	}
	return ids, nil
}

type removeJob struct {
	op      *operation
	rowIDs  []string
	doomed  func(*stamp.Entry) bool
	removed []string
}

func (j *removeJob) Load(ctx context.Context) (*table.Batch, error) {
	return j.op.LoadRows(ctx, j.rowIDs)
}

func (j *removeJob) Decide(_ context.Context, b *table.Batch) (plan table.Plan, _ error) {
	for _, rowID := range j.rowIDs {
		if e := b.Stored[rowID]; e != nil && j.doomed(e) {
			plan.Edits = append(plan.Edits, table.Delete(rowID))
		}
	}
	return plan, nil
}

// Verify has the rows that lost a race judged again.
func (j *removeJob) Verify(_ context.Context, b *table.Batch, r table.Result) (again bool, _ error) {
	skipped, done := r.Skipped(), r.Done
	j.rowIDs = nil
	for _, edit := range r.Edits {
		if skipped[edit.RowID()] {
			j.rowIDs = append(j.rowIDs, edit.RowID())
		} else if done > 0 {
			j.removed, done = append(j.removed, b.Stored[edit.RowID()].ID), done-1
		}
	}
	return len(skipped) > 0, r.Err
}
