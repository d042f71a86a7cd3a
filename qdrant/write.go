package qdrant

import (
	"context"
	"errors"
	"math"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

// Put upserts whole points, and waits until they can be read.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	return c.upsert(ctx, rows, func(*shape, *pb.UpsertPoints) {})
}

// upsert is Put, under the condition that restrict adds to the request.
func (c *collection) upsert(ctx context.Context, rows []driver.Row, restrict func(*shape, *pb.UpsertPoints)) error {
	written := false
	c.uses.Add(int64(len(rows)))
	err := c.with(ctx, func(s *shape) error {
		points := make([]*pb.PointStruct, len(rows))
		for i, row := range rows {
			payload, err := pb.TryValueMap(row.Fields)
			if err != nil {
				return backend.Invalid("%w", err)
			}
			vectors, err := s.allVectors(row)
			if err != nil {
				return err
			}
			points[i] = &pb.PointStruct{Id: encodeID(row.ID), Payload: payload, Vectors: vectors}
		}
		request := &pb.UpsertPoints{CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Points: points}
		restrict(s, request)
		reply, err := c.points.Upsert(ctx, request)
		written = err == nil
		return completed(err, reply.GetResult())
	})
	if err == nil && !written {
		return errors.New("the collection was dropped during the write")
	}
	return err
}

func (s *shape) vectorOf(row driver.Row) *pb.Vectors {
	if s.vectorName == "" {
		return pb.NewVectorsDense(row.Vector)
	}
	return pb.NewVectorsMap(map[string]*pb.Vector{s.vectorName: pb.NewVectorDense(row.Vector)})
}

// PatchVectors replaces one vector of each point, and keeps its payload and its other vectors.
func (c *collection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	err := c.with(ctx, func(s *shape) error {
		points := make([]*pb.PointVectors, len(swaps))
		for i, swap := range swaps {
			points[i] = &pb.PointVectors{Id: encodeID(swap.Row.ID), Vectors: s.vectorOf(swap.Row)}
		}
		reply, err := c.points.UpdateVectors(ctx, &pb.UpdatePointVectors{CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Points: points})
		return completed(err, reply.GetResult())
	})
	if status.Code(err) == codes.NotFound { // a point has been deleted
		return driver.ErrChanged
	}
	return err
}

// Patch sets payload keys of the points that exist, in one batch.
func (c *collection) Patch(ctx context.Context, rows []driver.Row) error {
	patches := make([]driver.Patch, len(rows))
	for i, row := range rows {
		patches[i] = driver.Patch{ID: row.ID, Fields: row.Fields}
	}
	return c.PatchIf(ctx, patches)
}

// PatchIf sets payload keys of the points whose CompareKeys are unchanged, in
// one batch. Under strict mode it compares only the keys that have an index.
func (c *collection) PatchIf(ctx context.Context, patches []driver.Patch) error {
	if slices.ContainsFunc(patches, func(p driver.Patch) bool { return p.Under != "" && path("", p.Under) == "" }) {
		return errors.ErrUnsupported
	}
	return c.with(ctx, func(s *shape) error {
		operations := make([]*pb.PointsUpdateOperation, len(patches))
		updating := s.forUpdates()
		for i, p := range patches {
			payload, err := pb.TryValueMap(p.Fields) // a null removes its key
			if err != nil {
				return backend.Invalid("%w", err)
			}
			// Naming a missing point is an error, and a filter that finds none is not.
			selector := updating.asRead(p.ID, p.Was, p.Under, p.CompareKeys)
			set := &pb.PointsUpdateOperation_SetPayload{Payload: payload, PointsSelector: pb.NewPointsSelectorFilter(selector)}
			if p.Under != "" {
				set.Key = new(path("", p.Under))
			}
			operations[i] = pb.NewPointsUpdateSetPayload(set)
		}
		return c.update(ctx, s, operations)
	})
}

func (c *collection) update(ctx context.Context, s *shape, operations []*pb.PointsUpdateOperation) error {
	reply, err := c.points.UpdateBatch(ctx, &pb.UpdateBatchPoints{
		CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Operations: operations,
	})
	return completed(err, reply.GetResult()...)
}

// asRead matches the point with this id while keys have the values that they
// have in fields. It compares as many of them as s allows.
func (s *shape) asRead(id string, fields map[string]any, under string, keys []string) *pb.Filter {
	fields = inside(fields, under)
	var same []filter.Expr
	for _, key := range keys {
		if v := fields[key]; v == nil {
			same = append(same, filter.Missing(key))
		} else if matchesItself(v) {
			same = append(same, filter.Eq(key, v))
		}
	}
	unchanged, _ := s.translate(driver.Query{Filter: filter.And(same...), Under: under})
	return &pb.Filter{Must: append([]*pb.Condition{pb.NewHasID(encodeID(id))}, unchanged.GetMust()...)}
}

// inside returns the object field under, or fields itself if under is empty.
func inside(fields map[string]any, under string) map[string]any {
	if under != "" {
		fields, _ = fields[under].(map[string]any)
	}
	return fields
}

// matchesItself reports whether a test for v is sure to find it. An integer index
// lacks fractions, and a range is of floats. A miss would refuse every write to the point.
func matchesItself(v any) bool {
	if n, isNumber := value.Float(v); isNumber {
		return n == math.Trunc(n) && math.Abs(n) < 1<<53
	}
	return value.IsScalar(v)
}

// forUpdates returns s with the limits that strict mode puts on the filter of an
// update, less the one condition that names the point.
func (s *shape) forUpdates() *shape {
	if s.strict == nil {
		return s
	}
	updating := *s
	updating.strict = &pb.StrictModeConfig{UnindexedFilteringRetrieve: s.strict.UnindexedFilteringUpdate, ConditionMaxSize: s.strict.ConditionMaxSize}
	if s.strict.FilterMaxConditions != nil {
		updating.strict.FilterMaxConditions = new(max(s.strict.GetFilterMaxConditions(), 1) - 1)
	}
	return &updating
}

// Delete removes points, and waits until they are gone.
func (c *collection) Delete(ctx context.Context, ids []string) error {
	return c.with(ctx, func(s *shape) error {
		reply, err := c.points.Delete(ctx, &pb.DeletePoints{
			CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Points: pb.NewPointsSelectorIDs(encodeIDs(ids)),
		})
		return completed(err, reply.GetResult())
	})
}
