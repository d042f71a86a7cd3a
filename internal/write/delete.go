package write

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Delete removes the records with these ids, or none if one is protected.
func Delete(ctx context.Context, h table.Handle, ids []string) error {
	err := run(ctx, h, "delete", func(ctx context.Context, call *table.Call) error {
		caller, err := h.Writer(ctx, h.RefuseStamps())
		if err != nil || len(ids) == 0 {
			return err
		}
		rowIDs, err := h.RowIDs(ids)
		if err != nil {
			return err
		}
		if caller.IsOperator() && !call.WantsChanges() {
			return h.Apply(ctx, rowIDs, purgeJob{h.Table, policy.Distinct(rowIDs)})
		}
		job := &deleteJob{Handle: h, caller: caller, ids: ids}
		err = h.Apply(ctx, rowIDs, job)
		return table.AfterChanges(job.deleted, err)
	})
	return h.Wrap("delete from", err)
}

// DeleteWhere removes the records that where matches, and returns how many. It
// streams them twice, so that it removes none if one is protected.
func DeleteWhere(ctx context.Context, h table.Handle, where filter.Expr) (deleted int, err error) {
	err = run(ctx, h, "delete-where", func(ctx context.Context, _ *table.Call) error {
		deleted, err = deleteWhere(ctx, h, where)
		return h.Wrap("delete from", table.AfterChanges(deleted, err))
	})
	return deleted, err
}

func deleteWhere(ctx context.Context, h table.Handle, where filter.Expr) (deleted int, _ error) {
	sel := table.Selection{Where: where}
	caller, err := h.Writer(ctx, h.RefuseStamps())
	if err := cmp.Or(err, h.CheckSelection(ctx, sel)); err != nil {
		return 0, err
	}
	if native.TestsNothing(where) {
		return 0, table.Invalid("the filter tests nothing: say which records to delete")
	}
	b, err := h.LoadAs(ctx, caller, nil)
	if err != nil {
		return 0, err
	}
	snap, err := b.Following(ctx, where)
	if err != nil {
		return 0, err
	}
	matches := snap.Gate(h.View.Own(), sel)
	matches.WithExpired = caller.IsOperator()
	if !caller.IsOperator() {
		if err := matches.Each(ctx, func(page []*stamp.Entry) error { return mayDeleteAll(b, page) }); err != nil {
			return 0, err
		}
	}
	err = matches.Each(ctx, func(page []*stamp.Entry) error {
		if len(page) == 0 {
			return nil
		}
		job := &deleteJob{Handle: h, caller: caller, matches: &matches}
		for _, e := range page {
			job.ids = append(job.ids, e.ID)
		}
		rowIDs, err := h.RowIDs(job.ids)
		if err != nil {
			return err
		}
		err = h.Apply(ctx, rowIDs, job)
		deleted += job.deleted
		return err
	})
	return deleted, err
}

func mayDeleteAll(b *table.Batch, page []*stamp.Entry) error {
	for _, e := range page {
		if err := b.Rules.MayDelete(b.Caller, &e.Stored); err != nil {
			return fmt.Errorf("%w: record %q %w", table.ErrProtected, e.ID, err)
		}
	}
	return nil
}

// A deleteJob removes those of ids that exist and still match, if the caller may delete them all.
type deleteJob struct {
	table.Handle
	caller  policy.Caller
	ids     []string
	matches *table.Gate // nil for all
	deleted int
}

func (j *deleteJob) Load(ctx context.Context) (*table.Batch, error) {
	named := make([]stamp.Source, len(j.ids))
	for i, id := range j.ids {
		named[i].ID = id
	}
	return j.LoadAs(ctx, j.caller, named)
}

func (j *deleteJob) Decide(_ context.Context, b *table.Batch) (plan table.Plan, _ error) {
	var refused []table.Refusal
	var rowIDs []string
	for i, id := range j.ids {
		old := b.Find(id)
		if j.caller.IsOperator() {
			old = b.Stored[j.Codec.RowID(id)] // even if it has expired
		}
		if old == nil || j.matches != nil && !j.matches.Matches(j.matches.Where, old) {
			continue
		}
		if err := b.Rules.MayDelete(b.Caller, &old.Stored); err != nil {
			refused = append(refused, table.Refusal{Index: i, ID: id, Why: err})
		}
		rowIDs = append(rowIDs, old.Row.ID)
	}
	for _, id := range policy.Distinct(rowIDs) {
		plan.Edits = append(plan.Edits, table.Delete(id))
	}
	return plan, j.Refuse(refused...)
}

// Verify has the records that lost a race judged again.
func (j *deleteJob) Verify(_ context.Context, _ *table.Batch, r table.Result) (again bool, _ error) {
	j.deleted += r.Done
	skipped := r.Skipped()
	j.ids = slices.DeleteFunc(slices.Clone(j.ids), func(id string) bool { return !skipped[j.Codec.RowID(id)] })
	return len(skipped) > 0, r.Err
}

// A purgeJob is the operator's Delete when no hook wants the old rows. The operator
// may delete anything, so it needs no tiers, and works while those cannot be loaded.
type purgeJob struct {
	*table.Table
	rowIDs []string
}

// Load reads the rows only while they may be of format 1, and have the only copy of their links.
func (j purgeJob) Load(ctx context.Context) (*table.Batch, error) {
	if err := j.Agree(ctx); err != nil {
		return nil, err
	}
	snap := j.WithoutTiers(ctx)
	if snap.Upgraded() {
		return &table.Batch{Snapshot: snap}, nil
	}
	return snap.LoadRows(ctx, j.rowIDs)
}

func (j purgeJob) Decide(context.Context, *table.Batch) (plan table.Plan, _ error) {
	for _, id := range j.rowIDs {
		plan.Edits = append(plan.Edits, table.Purge(id))
	}
	return plan, nil
}

func (purgeJob) Verify(_ context.Context, _ *table.Batch, r table.Result) (again bool, _ error) {
	return false, r.Err
}
