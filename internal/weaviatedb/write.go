package weaviatedb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Put replaces or adds objects in one batch, and fails if any of them does.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	s, err := c.shape(ctx)
	if s == nil {
		return cmp.Or(err, errors.New("the class was dropped during the write"))
	}
	if err := c.checkDimension(ctx, rows); err != nil {
		return err
	}
	objects := make([]Object, len(rows))
	for i, row := range rows {
		properties := make(map[string]any, len(row.Fields)+1)
		maps.Copy(properties, row.Fields)
		properties[keyWidth] = int64(len(s.properties))
		objects[i] = Object{ID: row.ID, Properties: properties}
		if err := addRest(&objects[i], row.Rest); err != nil {
			return err
		}
		s.setVector(&objects[i], row.Vector)
	}
	results, err := c.server.Put(ctx, s.Place, objects)
	if err != nil {
		return typed(err)
	}
	// Each object's failure comes with the status 200.
	for _, result := range results {
		if len(result.Failures) > 0 {
			return typed(fmt.Errorf("object %s: %.1000s", result.ID, result.Failures[0]))
		}
	}
	if len(results) != len(rows) {
		return fmt.Errorf("the reply accounts for %d of %d objects", len(results), len(rows))
	}
	return nil
}

// checkDimension does what a replicated class does not, nor one whose first
// objects still wait in the queue of ASYNC_INDEXING. It would store a vector of
// the wrong length, and then fail every search.
func (c *collection) checkDimension(ctx context.Context, rows []driver.Row) error {
	want := int(c.dimension.Load())
	differs := func(row driver.Row) bool { return len(row.Vector) != want }
	if !slices.ContainsFunc(rows, differs) {
		return nil
	}
	// Another program may have made the class anew, so a refusal rests on a fresh read.
	want, err := c.firstDimension(ctx)
	if want == 0 {
		return err
	}
	c.dimension.Store(int64(want))
	if i := slices.IndexFunc(rows, differs); i >= 0 {
		return backend.Invalid("the vector has dimension %d, not %d", len(rows[i].Vector), want)
	}
	return nil
}

// Patch merges fields into the objects that exist, one at a time.
func (c *collection) Patch(ctx context.Context, rows []driver.Row) error {
	return c.mergeAll(ctx, rows, func(s *shape, row driver.Row) error {
		o := Object{ID: row.ID, Properties: row.Fields}
		if row.Fields[stamp.KeyDigest] != nil && s.prepared() { // the digest may cover a new property
			o.Properties = maps.Clone(row.Fields)
			o.Properties[keyWidth] = int64(len(s.properties))
		}
		if len(s.vectorizers) > 0 && !s.vectorsUnreadable {
			if err := c.keepVectors(ctx, s, &o); err != nil {
				return err
			}
		}
		return c.server.Merge(ctx, s.Place, o)
	})
}

// PatchVectors replaces one vector of each object that exists, one at a time.
func (c *collection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	rows := make([]driver.Row, len(swaps))
	for i, s := range swaps {
		rows[i] = s.Row
	}
	if err := c.checkDimension(ctx, rows); err != nil {
		return err
	}
	return c.mergeAll(ctx, rows, func(s *shape, row driver.Row) error {
		if s.vectorsUnreadable {
			return errMultiVectors
		}
		o := Object{ID: row.ID, Properties: map[string]any{}}
		if err := c.keepVectors(ctx, s, &o); err != nil {
			return err
		}
		s.setVector(&o, row.Vector)
		return c.server.Merge(ctx, s.Place, o)
	})
}

func (s *shape) setVector(o *Object, vector []float32) {
	switch {
	case s.vectorName == "":
		o.Vector = vector
	case o.Vectors == nil:
		o.Vectors = map[string]any{s.vectorName: vector}
	default:
		o.Vectors[s.vectorName] = vector
	}
}

func (c *collection) mergeAll(ctx context.Context, rows []driver.Row, merge func(*shape, driver.Row) error) error {
	s, err := c.shape(ctx)
	if s == nil {
		return err
	}
	return forEach(ctx, rows, func(row *driver.Row) error {
		err := merge(s, *row)
		if notFound(err) || deletedMidMerge(err) || noTenant(err) {
			return nil
		}
		return typed(err)
	})
}

// keepVectors gives o its stored vectors. Without them, a class's vectorizer would
// embed it again, and a vector that the user supplied would be lost.
func (c *collection) keepVectors(ctx context.Context, s *shape, o *Object) error {
	stored, err := c.server.Get(ctx, s.Place, o.ID, true)
	if err != nil {
		return err
	} else if stored.ID != o.ID {
		return ErrMalformed
	}
	o.Vector, o.Vectors = stored.Vector, stored.Vectors
	return nil
}

// Delete removes objects. A missing object, tenant or class is no error.
func (c *collection) Delete(ctx context.Context, ids []string) error {
	s, err := c.shape(ctx)
	if s == nil || len(ids) == 0 {
		return err
	}
	if s.replicated { // a batch deletes only what one replica can find
		return forEach(ctx, named(ids), func(row *driver.Row) error {
			err := c.server.Delete(ctx, s.Place, row.ID)
			if notFound(err) || noTenant(err) {
				return nil
			}
			return err
		})
	}
	all, err := c.server.DeleteBatch(ctx, s.Place, ids)
	switch {
	case noTenant(err):
		return nil
	case err != nil:
		return err
	case !all:
		return errors.New("not every object was deleted")
	}
	return nil
}
