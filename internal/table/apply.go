package table

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
)

// A Job is one kind of change to rows. [Table.Apply] calls its methods in order,
// and calls them all again for each further try.
type Job interface {
	// Load reads what Decide needs.
	Load(ctx context.Context) (*Batch, error)
	// Decide asks the policy what to do. A plan with no edits ends the job.
	Decide(ctx context.Context, b *Batch) (Plan, error)
	// Verify is told what became of the plan. It returns the job's error, and
	// whether to try again. If the tries run out, the last error stands.
	Verify(ctx context.Context, b *Batch, r Result) (again bool, err error)
}

// A Plan is what a job has decided.
type Plan struct {
	// Edits has at most one edit for each row.
	Edits []Edit
	// ReadBack asks for Result.After. A backend skips a patch in silence if the
	// row has changed, so that is the only way to know.
	ReadBack bool
	// Lifts says that the call goes on to lift the lowerings that are below the edits' labels.
	Lifts bool
	// Links are stored before the edits are sent, and then Linked is called, if it is set.
	Links  []stamp.Link
	Linked func(context.Context) error
	// Use has the kind and the model of its new records, if it has any.
	Use settings.Use
}

// Result is what became of a plan.
type Result struct {
	Plan
	// Done is how many edits are known to have been sent. If they are of one kind
	// and none was skipped, those are the first.
	Done int
	// After has the edited rows as they have become, if the plan asked and Err is nil.
	After Entries
	Err   error
}

// Skipped returns the ids of the rows that the backend has left out because another
// process changed them. If there are any, Err says so, and all other edits were made.
func (r Result) Skipped() map[string]bool {
	skipped := map[string]bool{}
	for _, rowID := range backend.Skipped(r.Err) {
		skipped[rowID] = true
	}
	return skipped
}

// Apply is the one loop that changes rows. It locks rowIDs against this table's
// other changes, loads, decides, tells the hooks, links, sends and verifies. A dry run
// stops before the hooks, and verifies the rows as they would have become.
//
// Where the backend can tell that another process has changed a row since it
// was loaded, and nothing has been stored, it starts again from the load.
func (t *Table) Apply(ctx context.Context, rowIDs []string, job Job) error {
	if ctx.Value(exclusiveKey{t}) == nil {
		unlock, err := t.locks.Lock(ctx, rowIDs)
		if err != nil {
			return err
		}
		defer unlock()
	}
	return backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
		b, err := job.Load(ctx)
		if err != nil {
			return false, err
		}
		plan, err := job.Decide(ctx, b)
		if err != nil || len(plan.Edits) == 0 {
			return false, err
		}
		if err := t.Settings.Refuse(plan.Use); err != nil {
			return false, err
		}
		result := t.carryOut(ctx, b, plan)
		if result.Done == 0 && errors.Is(result.Err, driver.ErrChanged) {
			return true, result.Err
		}
		return job.Verify(ctx, b, result)
	})
}

func (t *Table) carryOut(ctx context.Context, b *Batch, plan Plan) Result {
	if dry := dryRunOf(ctx); dry != nil {
		return dry.rehearse(b, plan)
	}
	r := Result{Plan: plan}
	describe := func() ([]Change, error) { return b.describe(plan) }
	r.Err = t.callOf(ctx).change(ctx, len(plan.Edits), describe, func() (err error) {
		if err := t.note(ctx, b.useOf(plan)); err != nil {
			return err
		}
		if err := b.link(ctx, plan); err != nil {
			return err
		}
		r.Done, err = t.send(ctx, b, plan.Edits)
		return err
	})
	if r.Done > 0 {
		t.dimension.CompareAndSwap(0, dimensionOf(plan.Edits))
	}
	if r.Err == nil && plan.ReadBack {
		r.After, r.Err = b.Load(ctx, rowIDsOf(plan.Edits))
	}
	return r
}

type exclusiveKey struct{ t *Table }

// Exclusively waits for this table's changes to end, and runs f before any other
// starts. f can make changes of its own, with the context that it is given.
func (t *Table) Exclusively(ctx context.Context, f func(context.Context) error) error {
	unlock, err := t.locks.LockAll(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return f(context.WithValue(ctx, exclusiveKey{t}, true))
}

// Prepare makes the collection ready for a schema, creating it if it is missing.
// A dry run leaves it as it is.
func (t *Table) Prepare(ctx context.Context, schema driver.Schema) error {
	if dryRunOf(ctx) != nil {
		return nil
	}
	if err := t.Settings.ClearDropped(ctx); err != nil {
		return err
	}
	schema.Distance = t.Settings.Declared().Distance
	return t.rows.Prepare(ctx, schema)
}

// PrepareFor makes the collection ready for records, which decides what metadata
// fits. It returns the keys that have the first claim to a field.
func (b *Batch) PrepareFor(ctx context.Context, records []stamp.Record, dimension int) (declared []string, _ error) {
	if err := b.checkFirst(ctx, dimension); err != nil {
		return nil, err
	}
	w := &stamp.Writing{Records: records, Outside: make([]bool, len(records))}
	for key := range b.Caller.View.Metadata {
		if !slices.Contains(intent.RequestOf(ctx).OwnKeys, key) {
			w.Declared = append(w.Declared, key)
		}
	}
	w.Declared = slices.AppendSeq(w.Declared, maps.Keys(b.Codec.Layout.Defaults))
	for i, r := range records {
		w.Outside[i] = b.Rules.FromOutside(r.Stamp)
	}
	schema := b.Codec.Schema(b.Indexes, w)
	schema.Dimension = dimension
	return append(w.Declared, b.Indexes...), b.Prepare(ctx, schema)
}
