package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Step takes back the latest changes to one [Key].
type Step struct {
	Key
	// After is the digest that those changes left, or empty if they deleted it.
	After string
	// Row is as a hook was given it, and is nil if those changes added it. Before
	// and Trust are what it had then.
	Row    []byte
	Before string
	Trust  trust.Level
}

func (s Step) removes() bool { return s.Row == nil }

// changedSince reports whether the step's key has changed in more than its flag, given the digest that it has now.
func (s Step) changedSince(now string) bool { return stamp.Content(now) != stamp.Content(s.After) }

var (
	errReadsOtherwise = errors.New("does not read here as it did: give the same seal keys and layout")
	errStaysHeld      = errors.New("stays as it is: the quarantines that reach it have changed since")
	errNotWhole       = errors.New("was entered without its other columns, vectors or references: history has its text")
	errOtherModel     = errors.New("had a vector of another model: repeat the call with the collection's embedder")
	errRaced          = errors.New("was changed by another writer at the same moment")
)

// Restore takes the steps that the policy allows, in order. For each of the
// others, left says why. The steps are all of one kind.
func (h History) Restore(ctx context.Context, steps []Step) (left []error, err error) {
	op := h.op
	if len(steps) > 0 && steps[0].Kind == Roots {
		return h.restoreRoots(ctx, steps)
	}
	rowIDs, rows := make([]string, len(steps)), make([]driver.Row, len(steps))
	for i, step := range steps {
		rowIDs[i] = op.rowID(step.Key)
		if step.removes() {
			rows[i].ID = rowIDs[i]
			continue
		}
		rows[i], err = table.Unpack(step.Row)
		if err != nil {
			return nil, table.Invalid("the old row of %q: %w", step.ID, err)
		}
	}
	if len(steps) > 0 && steps[0].Kind == Tier {
		return op.restoreTiers(ctx, steps, rowIDs, rows)
	}
	job := &undoJob{op: op, steps: steps, rowIDs: rowIDs, rows: rows}
	if err := h.prepareCases(ctx, job); err != nil {
		return nil, err
	}
	err = op.Apply(ctx, rowIDs, job)
	return job.left, err
}

func (op *operation) restoreTiers(ctx context.Context, steps []Step, rowIDs []string, olds []driver.Row) (left []error, _ error) {
	stored, err := op.Identities.Rows(ctx, rowIDs)
	if err != nil {
		return nil, err
	}
	left = make([]error, len(steps))
	var swaps []driver.Swap
	for i, step := range steps {
		_, tier := op.Identities.Read(olds[i])
		if !step.removes() && (tier != step.Trust || olds[i].ID != rowIDs[i]) {
			left[i] = errReadsOtherwise
			continue
		}
		digest := ""
		now, exists := stored[rowIDs[i]]
		if exists {
			digest = identity.Digest(now)
		}
		left[i] = op.Rules.MayUndo(nil, nil, "", step.changedSince(digest))
		if left[i] == nil {
			swaps = append(swaps, driver.Swap{Row: olds[i], Delete: step.removes(), Was: now.Fields, CompareKeys: []string{stamp.KeyDigest}})
		}
	}
	done, err := op.Identities.Restore(ctx, swaps)
	if err != nil {
		op.changed += done
		return left, err
	}
	op.changed += len(swaps)
	return left, op.reloadTiers(ctx)
}

// An undoJob puts records back as they were. Its slices have one item for each step.
type undoJob struct {
	op     *operation
	steps  []Step
	rowIDs []string
	rows   []driver.Row

	// What the latest try has read and decided.
	olds    []*stamp.Entry
	left    []error
	allowed []restoration
}

// A restoration is one record on its way back. now is nil if it has been
// deleted, and old if it is to be removed.
type restoration struct {
	step     int
	now, old *stamp.Entry
}

func (j *undoJob) Load(ctx context.Context) (_ *table.Batch, err error) {
	j.olds, err = j.op.Decode(ctx, j.rows)
	if err != nil {
		return nil, err
	}
	return j.op.LoadRows(ctx, j.rowIDs)
}

func (j *undoJob) Decide(ctx context.Context, b *table.Batch) (table.Plan, error) {
	flagging, err := j.op.flagging(ctx)
	if err != nil {
		return table.Plan{}, err
	}
	j.judge(b)
	for i, r := range j.allowed {
		j.allowed[i].old = reflagged(b, flagging, r.old)
	}
	j.allowed = slices.DeleteFunc(j.allowed, func(r restoration) bool {
		stays := r.now != nil && digestOf(r.old) == r.now.Digest() && r.now.Digest() != j.steps[r.step].Before
		if stays {
			j.left[r.step] = errStaysHeld
		}
		return stays
	})
	if err := j.leaveOrMend(ctx, b); err != nil || len(j.allowed) == 0 {
		return table.Plan{}, err
	}
	plan := table.Plan{ReadBack: true}
	var records []stamp.Record
	dimension := 0
	for _, r := range j.allowed {
		if r.old == nil {
			plan.Edits = append(plan.Edits, table.Delete(j.rowIDs[r.step]))
			continue
		}
		plan.Edits = append(plan.Edits, revert(b.Codec, r.now, r.old))
		records = append(records, r.old.Record)
		dimension = max(dimension, len(r.old.Row.Vector))
	}
	_, err = b.PrepareFor(ctx, records, dimension)
	return plan, err
}

// judge asks the policy about each step.
func (j *undoJob) judge(b *table.Batch) {
	j.left, j.allowed = make([]error, len(j.steps)), nil
	for i, step := range j.steps {
		r := restoration{step: i, now: b.Stored[j.rowIDs[i]]}
		if !step.removes() {
			r.old = j.olds[i]
		}
		if digestOf(r.old) != step.Before || j.olds[i].Row.ID != j.rowIDs[i] {
			j.left[i] = errReadsOtherwise
			continue
		}
		j.left[i] = b.Rules.MayUndo(recordOf(r.now), recordOf(r.old), step.Trust, step.changedSince(digestOf(r.now)))
		if j.left[i] == nil {
			j.allowed = append(j.allowed, r)
		}
	}
}

func (j *undoJob) Verify(ctx context.Context, b *table.Batch, result table.Result) (again bool, _ error) {
	j.op.changed += result.Done
	skipped := result.Skipped()
	if len(skipped) > 0 { // the other steps were taken
		result.After, result.Err = b.Load(ctx, j.rowIDs)
	}
	if result.Err != nil {
		return false, result.Err
	}
	for _, r := range j.allowed {
		if rowID := j.rowIDs[r.step]; skipped[rowID] || digestOf(result.After[rowID]) != digestOf(r.old) {
			j.left[r.step] = errRaced
		}
	}
	return false, nil
}

// reflagged returns old, which may be nil, with the flag that it should have now.
func reflagged(b *table.Batch, flagging policy.Rules, old *stamp.Entry) *stamp.Entry {
	if old == nil {
		return nil
	}
	change := flagging.Flag(&old.Stored)
	if change.Kind == policy.Leave || old.Unstampable {
		return old
	}
	row := old.Row
	row.Fields = backend.Patched(b.Codec.Requarantine(old, change.Stamp), row.Fields)
	return b.DecodeRow(row)
}

func digestOf(e *stamp.Entry) string {
	if e == nil {
		return ""
	}
	return e.Digest()
}

func recordOf(e *stamp.Entry) *policy.Record {
	if e == nil {
		return nil
	}
	return &e.Stored
}
