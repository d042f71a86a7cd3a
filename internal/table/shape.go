package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
)

// Describe asks the backend about the collection, which may have been dropped and made again since it was opened.
func (t *Table) Describe(ctx context.Context) (driver.Description, error) {
	known := t.dimension.Load()
	found, err := t.rows.Describe(ctx)
	if err == nil && int64(found.Dimension) != known {
		t.dimension.CompareAndSwap(known, 0)
	}
	return found, err
}

// Dimension returns the length of the collection's vectors, or 0 if that is not
// known. In a dry run it is the length that they would have by now.
func (t *Table) Dimension(ctx context.Context) int {
	known := t.dimension.Load()
	if dry := dryRunOf(ctx); dry != nil && known == 0 {
		return int(dry.dimension.Load())
	}
	return int(known)
}

// DimensionFor is Dimension, but asks the backend before it gives one that would refuse v.
func (t *Table) DimensionFor(ctx context.Context, v []float32) int {
	if known := t.Dimension(ctx); known != 0 && len(v) != 0 && len(v) != known {
		_, _ = t.Describe(ctx) // if it fails, what was known stands
	}
	return t.Dimension(ctx)
}

// checkFirst refuses a write that would create the collection, or give it its dimension, unless it may.
func (b *Batch) checkFirst(ctx context.Context, dimension int) error {
	declared := b.Settings.Declared().Dimension
	switch {
	case b.dimension.Load() != 0, declared != 0 && dimension == declared:
		return nil
	case declared == 0 && (b.Caller.MayCreate() || dimension == 0 && b.Settings.Known().Collection.Used):
		return nil
	}
	rows, err := b.rows.Sample(ctx, driver.Query{Limit: 1})
	if err != nil || len(rows) > 0 { // the backend and the settings hold the write to those
		return err
	}
	switch found, err := b.rows.Describe(ctx); {
	case err != nil || found.Dimension != 0:
		return err
	case declared != 0:
		return Invalid("the vectors have dimension %d, and the collection was created for %d", dimension, declared)
	}
	return fmt.Errorf("%w: %w", ErrProtected, policy.ErrMayNotCreate)
}

// Drop removes the collection, and all that is stored about it.
func (t *Table) Drop(ctx context.Context) error {
	if err := t.rows.Drop(ctx); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	switch found, err := t.Describe(ctx); {
	case err != nil:
		return err
	case found.Exists:
		return fmt.Errorf("%w: it is still there, as an alias would be: drop it with the database's own client", driver.ErrUnavailable)
	}
	return t.Settings.Remove(ctx)
}
