package admin

import (
	"context"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// batchSize is the most rows that an operation locks at once. A write to one of
// them, or on SQLite any write, waits for that many.
const batchSize = 250

// A rule asks the policy what to do to a record.
type rule func(*stamp.Entry) policy.Change

// patchWhere applies a rule to the records that where matches.
func (op *operation) patchWhere(ctx context.Context, where filter.Expr, f rule) error {
	return op.scan(ctx, where, func(page []*stamp.Entry) error { return op.patchPage(ctx, page, op.only(where, f)) })
}

// only limits a rule to the records that where still matches when they are read again.
func (op *operation) only(where filter.Expr, f rule) rule {
	return func(e *stamp.Entry) policy.Change {
		if !op.Matches(where, e) {
			return policy.Change{}
		}
		return f(e)
	}
}

// patchPage applies a rule to those of a scan's records that it would change.
func (op *operation) patchPage(ctx context.Context, page []*stamp.Entry, f rule) error {
	var rowIDs []string
	for _, e := range page {
		if f(e).Kind != policy.Leave {
			rowIDs = append(rowIDs, e.Row.ID)
		}
	}
	return op.patchByID(ctx, rowIDs, f)
}

// patchByID applies a rule to the rows with these ids, in their order.
func (op *operation) patchByID(ctx context.Context, rowIDs []string, f rule) error {
	for batch := range slices.Chunk(rowIDs, batchSize) {
		job := &patchJob{op: op, rule: f}
		for _, id := range batch {
			job.due = append(job.due, duePatch{rowID: id, rule: f})
		}
		if err := op.Apply(ctx, batch, job); err != nil {
			return err
		}
		for _, d := range job.due {
			op.unsettled = append(op.unsettled, d.id)
		}
	}
	return nil
}

// A patchJob patches rows and reads them back, until each shows its change or
// needs none. Another process may write between any two of those steps.
type patchJob struct {
	op   *operation
	rule rule
	due  []duePatch
	sent []driver.Patch // by the latest try
}

// A duePatch is a row that may still need a patch.
type duePatch struct {
	rowID string
	id    string // the record's, once it has been read
	rule  rule
}

func (j *patchJob) Load(ctx context.Context) (*table.Batch, error) {
	rowIDs := make([]string, len(j.due))
	for i, d := range j.due {
		rowIDs[i] = d.rowID
	}
	return j.op.LoadRows(ctx, rowIDs)
}

func (j *patchJob) Decide(ctx context.Context, b *table.Batch) (table.Plan, error) {
	plan := table.Plan{ReadBack: true, Lifts: j.op.lifts}
	j.sent = nil
	for _, d := range j.due {
		if p, needed := patchFor(b.Codec, b.Stored[d.rowID], d.rule); needed {
			j.sent = append(j.sent, p)
			plan.Edits = append(plan.Edits, table.Patch(p))
		}
	}
	if len(j.sent) == 0 {
		j.due = nil
		return plan, nil
	}
	return plan, b.Prepare(ctx, b.Codec.Schema(b.Indexes, nil))
}

func (j *patchJob) Verify(_ context.Context, b *table.Batch, r table.Result) (again bool, _ error) {
	op := j.op
	if r.Err != nil {
		for _, p := range j.sent[:r.Done] {
			op.count(b.Stored[p.ID])
		}
		return false, r.Err
	}
	j.due = nil
	for _, p := range j.sent {
		was, now := b.Stored[p.ID], r.After[p.ID]
		if now == nil {
			continue
		}
		if now.State == stamp.Broken && was.State != stamp.Broken {
			op.broken = append(op.broken, now.ID)
		}
		if now.Shows(p) {
			op.count(was)
			continue
		}
		next := func(e *stamp.Entry) policy.Change { return policy.Retry(j.rule(e), &was.Stored, &e.Stored) }
		if _, needed := patchFor(b.Codec, now, next); needed {
			j.due = append(j.due, duePatch{rowID: p.ID, id: now.ID, rule: next})
		}
	}
	return len(j.due) > 0, nil
}

// count counts a changed row, once.
func (op *operation) count(was *stamp.Entry) {
	if !op.counted[was.Row.ID] {
		op.changed++
	}
	if op.counted != nil {
		op.counted[was.Row.ID] = true
	}
}

// patchFor returns the patch that makes the change which f asks for. e may be nil.
func patchFor(codec *stamp.Codec, e *stamp.Entry, f rule) (p driver.Patch, needed bool) {
	if e == nil || e.Unstampable {
		return p, false
	}
	switch change := f(e); change.Kind {
	case policy.Leave:
	case policy.Vouch:
		p = codec.Restamp(e, change.Stamp, codec.Keys.Current())
	case policy.Amend:
		p = codec.Restamp(e, change.Stamp, e.Signer)
	case policy.SetFlag:
		p = codec.Requarantine(e, change.Stamp)
	}
	return p, len(p.Fields) > 0
}
