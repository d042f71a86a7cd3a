package harness

import (
	"context"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/qdrant"
)

// Qdrant returns the harness for client. adjust, if set, changes the collections that Seed creates.
func Qdrant(client *pb.Client, opts qdrant.Options, adjust func(*pb.CreateCollection)) conformance.Harness {
	create := func(ctx context.Context, name string, dimension int) error {
		if exists, err := client.CollectionExists(ctx, name); exists || err != nil {
			return err
		}
		vector := &pb.VectorParams{Size: uint64(dimension), Distance: max(opts.Distance, pb.Distance_Cosine)} //nolint:gosec // a length
		request := &pb.CreateCollection{CollectionName: name, VectorsConfig: pb.NewVectorsConfig(vector)}
		if opts.VectorName != "" {
			request.VectorsConfig = pb.NewVectorsConfigMap(map[string]*pb.VectorParams{opts.VectorName: vector, "other": vector})
		}
		if opts.Replicas > 0 {
			request.ReplicationFactor = &opts.Replicas
		}
		if adjust != nil {
			adjust(request)
		}
		return client.CreateCollection(ctx, request)
	}
	seed := func(ctx context.Context, name string, rows []conformance.Row) error {
		if err := create(ctx, name, len(rows[0].Vector)); err != nil {
			return err
		}
		points := make([]*pb.PointStruct, len(rows))
		for i, row := range rows {
			payload, err := pb.TryValueMap(flat(row, qdrant.LangChainGo().Text))
			if err != nil {
				return err
			}
			points[i] = &pb.PointStruct{Id: pb.NewID(row.ID), Payload: payload, Vectors: pb.NewVectorsDense(row.Vector)}
			if opts.VectorName != "" {
				points[i].Vectors = pb.NewVectorsMap(map[string]*pb.Vector{opts.VectorName: pb.NewVectorDense(row.Vector)})
			}
		}
		_, err := client.Upsert(ctx, &pb.UpsertPoints{CollectionName: name, Wait: new(true), Points: points})
		return err
	}
	drop := func(ctx context.Context, name string) error {
		_, err := client.GetCollectionsClient().Delete(ctx, &pb.DeleteCollection{CollectionName: name})
		return err
	}
	return conformance.Harness{Driver: qdrant.New(client, &opts), Seed: seed, Drop: drop}
}
