package weaviatedb

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/backend"
)

// patient is a server that waits for a new class's index. Weaviate lists a class in its schema a moment
// before it has one, so a request that overlaps another's creating it fails, and has done nothing.
type patient struct{ Server }

func noIndex(err error) bool { return says(err, "non-existing index", "could not find index") }

func untilIndexed(ctx context.Context, try func() error) error {
	return backend.Retry(ctx, backend.WhileCreated, func() (bool, error) {
		err := try()
		return noIndex(err), err
	})
}

func (p patient) AddProperty(ctx context.Context, class string, property Property) error {
	return untilIndexed(ctx, func() error { return p.Server.AddProperty(ctx, class, property) })
}

func (p patient) Query(ctx context.Context, q Query) (objects []Object, _ error) {
	err := untilIndexed(ctx, func() (err error) {
		objects, err = p.Server.Query(ctx, q)
		return err
	})
	return objects, err
}

func (p patient) Put(ctx context.Context, at Place, objects []Object) (results []Result, _ error) {
	err := untilIndexed(ctx, func() (err error) {
		results, err = p.Server.Put(ctx, at, objects)
		otherwise := func(r Result) bool { return len(r.Failures) == 0 || !noIndex(errors.New(r.Failures[0])) }
		if err == nil && len(results) > 0 && !slices.ContainsFunc(results, otherwise) {
			return errors.New(results[0].Failures[0])
		}
		return err
	})
	return results, err
}

func (p patient) Merge(ctx context.Context, at Place, o Object) error {
	return untilIndexed(ctx, func() error { return p.Server.Merge(ctx, at, o) })
}

func (p patient) Delete(ctx context.Context, at Place, id string) error {
	return untilIndexed(ctx, func() error { return p.Server.Delete(ctx, at, id) })
}

func (p patient) DeleteBatch(ctx context.Context, at Place, ids []string) (all bool, _ error) {
	err := untilIndexed(ctx, func() (err error) {
		all, err = p.Server.DeleteBatch(ctx, at, ids)
		return err
	})
	return all, err
}
