package backend

import (
	"context"
	"errors"
	"io"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// Explain is the driver's Explain, or empty if it has none.
func (c *Collection) Explain(ctx context.Context, q driver.Query) (string, error) {
	text, err := Passing{c.raw}.Explain(ctx, q)
	if errors.Is(err, errors.ErrUnsupported) {
		return "", nil
	}
	return text, Typed(ctx, err)
}

// Rank is the driver's Rank. It returns [errors.ErrUnsupported] if there is none.
func (c *Collection) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	page, err := Passing{c.raw}.Rank(ctx, q, corpus)
	return page, Typed(ctx, err)
}

// Ordered is the driver's Ordered. It returns [errors.ErrUnsupported] if there is none.
func (c *Collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	page, err := Passing{c.raw}.Ordered(ctx, q, o)
	return page, Typed(ctx, err)
}

// Lacks is the driver's Lacks. It returns [errors.ErrUnsupported] if there is none.
func (c *Collection) Lacks(ctx context.Context, under, key string) (bool, error) {
	lacks, err := Passing{c.raw}.Lacks(ctx, under, key)
	return lacks, Typed(ctx, err)
}

// Describe is the driver's Describe. For a driver with none, a collection exists if it has a row.
func (c *Collection) Describe(ctx context.Context) (driver.Description, error) {
	d, err := Passing{c.raw}.Describe(ctx)
	if !errors.Is(err, errors.ErrUnsupported) {
		return d, Typed(ctx, err)
	}
	rows, err := c.Sample(ctx, driver.Query{Limit: 1, Vectors: true})
	d.Dimension = c.Info.Dimension
	if len(rows) > 0 {
		d.Dimension = max(d.Dimension, len(rows[0].Vector))
	}
	d.Exists = len(rows) > 0 || d.Dimension > 0
	return d, err
}

// Drop is the driver's Drop. It returns [errors.ErrUnsupported] if there is none.
func (c *Collection) Drop(ctx context.Context) error { return Typed(ctx, Passing{c.raw}.Drop(ctx)) }

// Passing is the base of a wrapper round a driver's collection. It passes on
// every call, those of the optional interfaces too.
type Passing struct{ driver.Collection }

// Close closes the collection, if it can be closed.
func (p Passing) Close() error {
	if closer, ok := p.Collection.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Explain returns the collection's native filter, if it is a [driver.Explainer].
func (p Passing) Explain(ctx context.Context, q driver.Query) (string, error) {
	if c, ok := p.Collection.(driver.Explainer); ok {
		return c.Explain(ctx, q)
	}
	return "", errors.ErrUnsupported
}

// Rank returns the nearest ids, if the collection is a [driver.Ranker].
func (p Passing) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	if c, ok := p.Collection.(driver.Ranker); ok {
		return c.Rank(ctx, q, corpus)
	}
	return driver.Page{}, errors.ErrUnsupported
}

// Ordered returns rows in order, if the collection is a [driver.Orderer].
func (p Passing) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if c, ok := p.Collection.(driver.Orderer); ok {
		return c.Ordered(ctx, q, o)
	}
	return driver.Page{}, errors.ErrUnsupported
}

// Lacks reports whether a row may be without key, if the collection is a [driver.Orderer].
func (p Passing) Lacks(ctx context.Context, under, key string) (bool, error) {
	if c, ok := p.Collection.(driver.Orderer); ok {
		return c.Lacks(ctx, under, key)
	}
	return false, errors.ErrUnsupported
}

// Swap writes rows that are unchanged, if the collection is a [driver.Swapper].
func (p Passing) Swap(ctx context.Context, swaps []driver.Swap) error {
	if c, ok := p.Collection.(driver.Swapper); ok {
		return c.Swap(ctx, swaps)
	}
	return errors.ErrUnsupported
}

// PatchIf patches rows that are unchanged, if the collection is a [driver.Patcher].
func (p Passing) PatchIf(ctx context.Context, patches []driver.Patch) error {
	if c, ok := p.Collection.(driver.Patcher); ok {
		return c.PatchIf(ctx, patches)
	}
	return errors.ErrUnsupported
}

// Describe describes the collection, if it is a [driver.Describer].
func (p Passing) Describe(ctx context.Context) (driver.Description, error) {
	if c, ok := p.Collection.(driver.Describer); ok {
		return c.Describe(ctx)
	}
	return driver.Description{}, errors.ErrUnsupported
}

// PatchVectors replaces vectors, if the collection is a [driver.VectorPatcher].
func (p Passing) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	if c, ok := p.Collection.(driver.VectorPatcher); ok {
		return c.PatchVectors(ctx, swaps)
	}
	return errors.ErrUnsupported
}

// Drop removes the collection, if it is a [driver.Dropper].
func (p Passing) Drop(ctx context.Context) error {
	if c, ok := p.Collection.(driver.Dropper); ok {
		return c.Drop(ctx)
	}
	return errors.ErrUnsupported
}
