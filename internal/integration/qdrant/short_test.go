package qdrant_test

import (
	"errors"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
)

// The collection also has a point with no vector, which no search returns.
func TestAShortPageFromTheGraphIsNotTheEnd(t *testing.T) {
	for name, test := range map[string]struct {
		cut, allowExact bool
		hits            int
		err             error
	}{
		"a whole graph":                 {hits: 2},
		"a cut graph":                   {cut: true, allowExact: true, hits: 2},
		"a cut graph with no exact way": {cut: true, hits: 1, err: memgate.ErrIncomplete},
	} {
		client := dial(t, after(func(m proto.Message) {
			switch request := m.(type) {
			case *pb.CreateCollection:
				request.StrictModeConfig = &pb.StrictModeConfig{Enabled: new(true), SearchAllowExact: &test.allowExact}
			case *pb.QueryPoints:
				request.ScoreThreshold = nil
				if test.cut && !request.GetParams().GetExact() {
					request.ScoreThreshold = new(float32(0.9))
				}
			}
		}, nothing))
		h := harness.Qdrant(client, qdrant.Options{}, nil)
		collection := testserver.Scratch(t, h)
		s := testserver.Open(t, h, collection, memgate.Options{})
		_, err := s.Put(t.Context(), memgate.Record{Vector: near}, memgate.Record{Vector: []float32{0, 1}})
		must.Succeed(t, err)
		bare := &pb.PointStruct{Id: pb.NewIDNum(1), Vectors: pb.NewVectorsMap(nil)}
		_, err = client.Upsert(t.Context(), &pb.UpsertPoints{CollectionName: collection, Wait: new(true), Points: []*pb.PointStruct{bare}})
		must.Succeed(t, err)
		if hits, err := s.Search(t.Context(), memgate.Query{Vector: near}); len(hits) != test.hits || !errors.Is(err, test.err) {
			t.Errorf("%s: got %d hits and %v, want %d and %v", name, len(hits), err, test.hits, test.err)
		}
	}
}
