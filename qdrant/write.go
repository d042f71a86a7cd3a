package qdrant

import (
	"context"
	"errors"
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
	written := false
	err := c.with(ctx, func(s *shape) error {
		points := make([]*pb.PointStruct, len(rows))
		for i, row := range rows {
			payload, err := pb.TryValueMap(row.Fields)
			if err != nil {
				return backend.Invalid("%w", err)
			}
			points[i] = &pb.PointStruct{Id: encodeID(row.ID), Payload: payload, Vectors: s.vectorOf(row)}
		}
		reply, err := c.points.Upsert(ctx, &pb.UpsertPoints{CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Points: points})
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
			unchanged, _ := updating.translate(driver.Query{Filter: asRead(p), Under: p.Under})
			selector := &pb.Filter{Must: append([]*pb.Condition{pb.NewHasID(encodeID(p.ID))}, unchanged.GetMust()...)}
			set := &pb.PointsUpdateOperation_SetPayload{Payload: payload, PointsSelector: pb.NewPointsSelectorFilter(selector)}
			if p.Under != "" {
				set.Key = new(path("", p.Under))
			}
			operations[i] = pb.NewPointsUpdateSetPayload(set)
		}
		reply, err := c.points.UpdateBatch(ctx, &pb.UpdateBatchPoints{
			CollectionName: c.name, Wait: new(true), Ordering: s.ordering(), Operations: operations,
		})
		return completed(err, reply.GetResult()...)
	})
}

// asRead matches a point whose CompareKeys are as p found them.
func asRead(p driver.Patch) filter.Expr {
	was := p.Was
	if p.Under != "" {
		was, _ = was[p.Under].(map[string]any)
	}
	var same []filter.Expr
	for _, key := range p.CompareKeys {
		if v := was[key]; v == nil {
			same = append(same, filter.Missing(key))
		} else if value.IsScalar(v) {
			same = append(same, filter.Eq(key, v))
		}
	}
	return filter.And(same...)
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
