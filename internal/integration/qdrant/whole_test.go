package qdrant_test

import (
	"fmt"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
)

func TestAPointKeepsItsOtherVectors(t *testing.T) {
	dense := &pb.VectorParams{Size: 2, Distance: pb.Distance_Dot}
	for own, config := range map[string]*pb.VectorsConfig{
		"": pb.NewVectorsConfig(dense),
		"meaning": pb.NewVectorsConfigMap(map[string]*pb.VectorParams{
			"meaning": dense, "title": dense, "tokens": {Size: 2, Distance: pb.Distance_Dot, MultivectorConfig: &pb.MultiVectorConfig{}},
		}),
	} {
		client, ctx := dial(t), t.Context()
		h := harness.Qdrant(client, qdrant.Options{VectorName: own}, nil)
		name := testserver.Scratch(t, h)
		must.Succeed(t, client.CreateCollection(ctx, &pb.CreateCollection{
			CollectionName: name, VectorsConfig: config, SparseVectorsConfig: pb.NewSparseVectorsConfig(map[string]*pb.SparseVectorParams{"words": {}}),
		}))
		vectors := map[string]*pb.Vector{own: pb.NewVectorDense(near), "words": pb.NewVectorSparse([]uint32{3, 9}, []float32{0.5, 2})}
		if own != "" {
			vectors["title"], vectors["tokens"] = pb.NewVectorDense([]float32{4, 5}), pb.NewVectorMulti([][]float32{{1, 2}, {3, 4}})
		}
		_, err := client.Upsert(ctx, &pb.UpsertPoints{CollectionName: name, Wait: new(true), Points: []*pb.PointStruct{
			{Id: pb.NewIDNum(1), Vectors: pb.NewVectorsMap(vectors), Payload: pb.NewValueMap(map[string]any{"content": "sound"})},
		}})
		must.Succeed(t, err)
		testserver.CheckRowStaysWhole(t, h, name, "1", func() map[string]string {
			points, err := client.Get(ctx, &pb.GetPoints{CollectionName: name, Ids: []*pb.PointId{pb.NewIDNum(1)}, WithVectors: pb.NewWithVectors(true)})
			must.Succeed(t, err)
			found := map[string]string{}
			for name, v := range points[0].GetVectors().GetVectors().GetVectors() {
				found[name] = fmt.Sprint(v)
			}
			if len(found) != len(vectors) {
				t.Errorf("the point has %v", found)
			}
			return found
		})
	}
}
