package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Reembed gives the records that where matches new vectors, unless they have no
// text or are known to be from the embedder's model already.
func (a *Admin) Reembed(ctx context.Context, where filter.Expr) (changed int, err error) {
	req := request{name: "reembed", phrase: "reembed", where: where}
	if a.Embedder == nil {
		req.invalid = table.Invalid("there is no embedder: set Options.Embedder")
	}
	ctx = settings.Allowing(ctx, settings.Allowance{Model: true})
	return a.operate(ctx, req, func(ctx context.Context, op *operation) error {
		err := op.scan(ctx, where, func(page []*stamp.Entry) error {
			for batch := range slices.Chunk(slices.DeleteFunc(page, op.isEmbedded), batchSize) {
				if err := op.reembed(ctx, batch); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return op.noteIfArrived(ctx, where)
	})
}

func (op *operation) isEmbedded(e *stamp.Entry) bool {
	return e.Text == "" || e.Model != "" && e.Model == op.Model
}

// noteIfArrived stores that the collection has the embedder's model, unless where has left out a record that may not.
func (op *operation) noteIfArrived(ctx context.Context, where filter.Expr) error {
	arrived := len(op.unsettled) == 0 && !table.IsDryRun(ctx)
	err := op.scan(ctx, filter.Not(where), func(page []*stamp.Entry) error {
		arrived = arrived && len(slices.DeleteFunc(page, op.isEmbedded)) == 0
		return nil
	})
	if err != nil || !arrived {
		return err
	}
	return op.Settings.NoteReembedded(ctx)
}

// reembedTries is how often a record is embedded while another process keeps replacing its text.
const reembedTries = 3

// reembed gives a batch new vectors. A backend that cannot tell that a text has
// just been replaced puts the old one's vector on it, so that record is embedded again.
func (op *operation) reembed(ctx context.Context, batch []*stamp.Entry) error {
	for try := 0; try < reembedTries && len(batch) > 0; try++ {
		job := &reembedJob{op: op}
		err := job.run(ctx, batch)
		if try == 0 {
			op.changed += job.sent
		}
		if err != nil {
			return err
		}
		batch = job.rewritten
	}
	for _, e := range batch {
		op.unsettled = append(op.unsettled, e.ID)
	}
	return nil
}

type reembedJob struct {
	op     *operation
	drafts []table.Draft
	rowIDs []string

	sent      int
	rewritten []*stamp.Entry // those whose text was no longer the embedded one when they were read back
}

func (j *reembedJob) run(ctx context.Context, batch []*stamp.Entry) error {
	op := j.op
	for _, e := range batch {
		j.drafts = append(j.drafts, table.Draft{ID: e.ID, Text: e.Text, RowID: e.Row.ID})
		j.rowIDs = append(j.rowIDs, e.Row.ID)
	}
	if err := op.Embed(ctx, j.drafts); err != nil {
		return err
	}
	dimension, err := op.CheckVectors(ctx, j.drafts)
	if err != nil {
		return fmt.Errorf("%w; for a model of another width, export the records and import them into a new collection", err)
	}
	schema := op.Codec.Schema(op.Indexes, &stamp.Writing{Records: []stamp.Record{{Model: op.Model}}})
	schema.Dimension = dimension
	if err := op.Prepare(ctx, schema); err != nil {
		return err
	}
	return op.Apply(ctx, j.rowIDs, j)
}

func (j *reembedJob) Load(ctx context.Context) (*table.Batch, error) {
	return j.op.LoadRows(ctx, j.rowIDs)
}

func (j *reembedJob) Decide(_ context.Context, b *table.Batch) (plan table.Plan, _ error) {
	for _, d := range j.drafts {
		if e := b.Stored[d.RowID]; e != nil && e.Text == d.Text { // a new text came with its own vector
			plan.Edits = append(plan.Edits, table.SetVector(d.Vector, b.Codec.Remodel(e, b.Model)))
		}
	}
	plan.ReadBack, plan.Use.Reembeds = true, true
	return plan, nil
}

func (j *reembedJob) Verify(_ context.Context, b *table.Batch, r table.Result) (again bool, _ error) {
	j.sent = r.Done
	for _, edit := range r.Edits {
		if now := r.After[edit.RowID()]; now != nil && now.Text != b.Stored[edit.RowID()].Text {
			j.rewritten = append(j.rewritten, now)
		}
	}
	return false, r.Err
}
