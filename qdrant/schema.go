package qdrant

import (
	"cmp"
	"context"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/memgate/memgate/driver"
)

var indexTypes = map[driver.Kind]pb.FieldType{
	driver.String: pb.FieldType_FieldTypeKeyword, driver.Int: pb.FieldType_FieldTypeInteger,
	driver.Float: pb.FieldType_FieldTypeFloat, driver.Bool: pb.FieldType_FieldTypeBool,
}

// Prepare indexes a new collection before its first points, because the graph
// gets links for an indexed value only while it is being built.
func (c *collection) Prepare(ctx context.Context, schema driver.Schema) error {
	s := c.known.Load()
	if s != nil && !schema.Reindex && (s.points > 0 || len(s.unindexed(schema)) == 0) {
		return nil
	}
	s, err := c.reload(ctx)
	if s == nil && err == nil && schema.Dimension > 0 {
		s, err = c.create(ctx, schema)
	}
	if s == nil || s.points > 0 && !schema.Reindex || len(s.unindexed(schema)) == 0 {
		return err
	}
	for _, f := range s.unindexed(schema) {
		reply, err := c.points.CreateFieldIndex(ctx, &pb.CreateFieldIndexCollection{
			CollectionName: c.name, Wait: new(true), FieldName: path(schema.Under, f.Name), FieldType: new(indexTypes[f.Kind]),
		})
		if err := completed(err, reply.GetResult()); err != nil {
			return typed(err)
		}
	}
	_, err = c.reload(ctx)
	return err
}

// unindexed passes over a key with an index of another type, which a new one would replace.
func (s *shape) unindexed(schema driver.Schema) []driver.Field {
	return slices.DeleteFunc(slices.Clone(schema.Fields), func(f driver.Field) bool {
		key := path(schema.Under, f.Name)
		return !f.Index || key == "" || s.indexes[key] != nil
	})
}

// exactKB is how much of the eligible vectors is always searched exactly: about 42,000 of 384 dimensions.
const exactKB = 64_000

// Both are twice Qdrant's defaults, with which a filter that passes half of the
// points leaves some queries in the wrong neighbourhood altogether. The beam
// that builds a graph is also the one that searches it.
const links, beam = 32, 200

func (c *collection) create(ctx context.Context, schema driver.Schema) (*shape, error) {
	vector := &pb.VectorParams{Size: uint64(schema.Dimension), Distance: c.distanceFor(schema)} //nolint:gosec // it is positive
	request := &pb.CreateCollection{CollectionName: c.name, VectorsConfig: pb.NewVectorsConfig(vector)}
	if name := c.opts.VectorName; name != "" {
		request.VectorsConfig = pb.NewVectorsConfigMap(map[string]*pb.VectorParams{name: vector})
	}
	request.HnswConfig = &pb.HnswConfigDiff{M: new(uint64(links)), EfConstruct: new(uint64(beam)), FullScanThreshold: new(uint64(exactKB))}
	if schema.Identities {
		request.HnswConfig.M = new(uint64(0))
	}
	if n := c.opts.Replicas; n > 0 {
		request.ReplicationFactor = &n
		request.WriteConsistencyFactor = new(n/2 + 1)
	}
	_, err := c.collections.Create(ctx, request)
	s, reloadErr := c.reload(ctx)
	if s == nil && err != nil && status.Code(err) != codes.AlreadyExists {
		return nil, typed(err)
	}
	return s, reloadErr
}

func (c *collection) distanceFor(schema driver.Schema) pb.Distance {
	for distance, name := range distances {
		if name == schema.Distance {
			return distance
		}
	}
	return cmp.Or(c.opts.Distance, pb.Distance_Cosine)
}

// Drop deletes the collection. An alias's stays.
func (c *collection) Drop(ctx context.Context) error {
	defer c.known.Store(nil)
	_, err := c.collections.Delete(ctx, &pb.DeleteCollection{CollectionName: c.name})
	return typed(err)
}
