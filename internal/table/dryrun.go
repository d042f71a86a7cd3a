package table

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
)

// A DryRun is what the calls under one context would have changed.
type DryRun struct {
	dimension atomic.Int64

	mu      sync.Mutex
	patched map[string]bool
}

type dryRunKey struct{}

// WithDryRun returns a context under which every call decides and counts as
// usual, but changes no row, tier or schema, and tells no hook of a change.
func WithDryRun(ctx context.Context) (context.Context, *DryRun) {
	dry := &DryRun{patched: map[string]bool{}}
	return context.WithValue(ctx, dryRunKey{}, dry), dry
}

// IsDryRun reports whether ctx is that of a dry run.
func IsDryRun(ctx context.Context) bool { return dryRunOf(ctx) != nil }

func dryRunOf(ctx context.Context) *DryRun {
	dry, _ := ctx.Value(dryRunKey{}).(*DryRun)
	return dry
}

// Patched returns the ids of the rows that would have been patched.
func (d *DryRun) Patched() map[string]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.patched)
}

// rehearse returns the result that a plan has when nothing fails or races.
func (d *DryRun) rehearse(b *Batch, plan Plan) Result {
	d.dimension.CompareAndSwap(0, dimensionOf(plan.Edits))
	d.mu.Lock()
	defer d.mu.Unlock()
	r := Result{Plan: plan, Done: len(plan.Edits), After: Entries{}}
	for _, e := range plan.Edits {
		if e.kind == patch {
			d.patched[e.RowID()] = true
		}
		if row, exists := e.after(); exists && plan.ReadBack {
			r.After[row.ID] = b.DecodeRow(row)
		}
	}
	return r
}
