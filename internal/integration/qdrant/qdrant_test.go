package qdrant_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/qdrant"
	"github.com/memgate/memgate/trust"
)

var near = []float32{1, 0}

func dial(t *testing.T, opts ...grpc.DialOption) *pb.Client {
	client, err := connect.QdrantClient(testserver.Target(t, "qdrant"), "", opts...)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// after changes requests on their way out, and replies on their way back.
func after(request, reply func(proto.Message)) grpc.DialOption {
	return grpc.WithUnaryInterceptor(func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		request(in.(proto.Message))
		defer reply(out.(proto.Message))
		return invoke(ctx, method, in, out, conn, opts...)
	})
}

func nothing(proto.Message) {}

func TestStrictMode(t *testing.T) {
	for name, test := range map[string]struct {
		config      *pb.StrictModeConfig
		cases, long []conformance.Case
	}{
		"as in Qdrant Cloud": {&pb.StrictModeConfig{},
			testserver.Union(testserver.EveryCall(t), testserver.Contract(), testserver.Rules(8),
				testserver.Named(t, "10-no-starvation/flood-of-authors", "24-a-race-never-raises/stranger-round-owner")),
			testserver.Union(testserver.Rules(3, 16, 21, 22), testserver.Scale(0, 10, 23))},
		"with small limits": {&pb.StrictModeConfig{MaxQueryLimit: new(uint32(7)), FilterMaxConditions: new(uint64(3)), ConditionMaxSize: new(uint64(2))},
			testserver.Union(testserver.Contract(), testserver.Rules(2)), testserver.Union(testserver.Rules(1), testserver.Scale(0))},
	} {
		t.Run(name, func(t *testing.T) {
			test.config.Enabled, test.config.UnindexedFilteringRetrieve, test.config.UnindexedFilteringUpdate = new(true), new(false), new(false)
			client := dial(t, after(func(m proto.Message) {
				if create, ok := m.(*pb.CreateCollection); ok {
					create.StrictModeConfig = test.config
				}
			}, nothing))
			testserver.RunCases(t, harness.Qdrant(client, qdrant.Options{}, nil), test.cases, testserver.IfLong(test.long))
		})
	}
}

func TestNamedVectorsAndExactSearch(t *testing.T) {
	testserver.RunCases(t, harness.Qdrant(dial(t), qdrant.Options{VectorName: "meaning", Exact: true}, nil), testserver.EveryCall(t), testserver.IfLong(testserver.Rules(21)))
}

// An index answers only for its own type, so filters must allow for each kind on each key.
func TestFiltersOverEveryKindOfIndex(t *testing.T) {
	for _, kind := range []pb.FieldType{
		pb.FieldType_FieldTypeKeyword, pb.FieldType_FieldTypeInteger, pb.FieldType_FieldTypeFloat, pb.FieldType_FieldTypeBool, pb.FieldType_FieldTypeText,
	} {
		t.Run(kind.String(), func(t *testing.T) {
			client := dial(t)
			h := harness.Qdrant(client, qdrant.Options{}, nil)
			seed := h.Seed
			h.Seed = func(ctx context.Context, name string, rows []conformance.Row) error {
				err := seed(ctx, name, rows)
				for _, key := range []string{"word", "count", "amount", "flag", "tags", "mixed"} {
					if err == nil && len(rows) > 1 {
						_, err = client.CreateFieldIndex(ctx, &pb.CreateFieldIndexCollection{CollectionName: name, FieldName: key, FieldType: &kind, Wait: new(true)})
					}
				}
				return err
			}
			testserver.RunCases(t, h, testserver.Named(t, "driver/filters-never-select-less"))
		})
	}
}

func TestEveryDistance(t *testing.T) {
	for distance, want := range map[pb.Distance]string{
		pb.Distance_Cosine: "0.600", pb.Distance_Dot: "3.000", pb.Distance_Euclid: "0.183", pb.Distance_Manhattan: "0.143",
	} {
		h := harness.Qdrant(dial(t), qdrant.Options{Distance: distance}, nil)
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		_, err := s.Put(t.Context(), memgate.Record{Vector: []float32{3, 4}}, memgate.Record{Vector: []float32{-9, 9}})
		must.Succeed(t, err)
		if hits, err := s.Search(t.Context(), memgate.Query{Vector: near}); err != nil || fmt.Sprintf("%.3f", hits[0].Score) != want {
			t.Errorf("%s: got %+v, %v; want the score %s", distance, hits, err, want)
		}
	}
}

func TestAnExistingCollection(t *testing.T) {
	ctx, client := t.Context(), dial(t)
	h := harness.Qdrant(client, qdrant.Options{VectorName: "meaning"}, nil)
	name := testserver.Scratch(t, h)
	must.Succeed(t, h.Seed(ctx, name, []conformance.Row{{ID: uuid.New(), Text: "x", Vector: near, Metadata: map[string]any{"trust": "untrusted"}}}))
	vectors := pb.NewVectorsMap(map[string]*pb.Vector{"meaning": pb.NewVectorDense(near), "other": pb.NewVectorDense([]float32{0, 1})})
	_, err := client.Upsert(ctx, &pb.UpsertPoints{CollectionName: name, Wait: new(true), Points: []*pb.PointStruct{{Id: pb.NewIDNum(0), Vectors: vectors}}})
	must.Succeed(t, err)
	indexes := func() int {
		info, err := client.GetCollectionInfo(ctx, name)
		must.Succeed(t, err)
		return len(info.GetPayloadSchema())
	}
	if _, err := memgate.Open(ctx, qdrant.New(client, nil), name, nil); !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), `"meaning" "other"`) {
		t.Errorf("with no VectorName, got %v", err)
	}

	s := testserver.Open(t, h, name, memgate.Options{Indexes: []string{"user"}})
	if n, err := s.Relabel(ctx, memgate.ByID("0"), trust.Owner); n != 1 || indexes() != 0 {
		t.Errorf("Relabel changed %d, %v, and built %d indexes", n, err, indexes())
	}
	points, err := client.Get(ctx, &pb.GetPoints{CollectionName: name, Ids: []*pb.PointId{pb.NewIDNum(0)}, WithVectors: pb.NewWithVectors(true)})
	must.Succeed(t, err)
	if got := points[0].GetVectors().GetVectors().GetVectors()["other"].GetDenseVector().GetData(); !slices.Equal(got, []float32{0, 1}) {
		t.Errorf("the other vector is now %v", got)
	}

	// Strict mode is turned on under an open store.
	must.Succeed(t, client.UpdateCollection(ctx, &pb.UpdateCollection{CollectionName: name,
		StrictModeConfig: &pb.StrictModeConfig{Enabled: new(true), UnindexedFilteringRetrieve: new(false)}}))
	for _, want := range []int{0, 14} {
		hits, err := s.Search(ctx, memgate.Query{Vector: near, MinTrust: trust.Owner, Where: filter.Missing("user")})
		if err != nil || len(hits) != 1 || hits[0].ID != "0" || indexes() != want {
			t.Errorf("got %+v, %v, with %d indexes", hits, err, indexes())
		}
		must.Succeed(t, s.Prepare(ctx))
	}
}

func TestAClosedClientIsAnError(t *testing.T) {
	client := dial(t)
	s, err := memgate.Open(t.Context(), qdrant.New(client, nil), "memgate_scratch", nil)
	must.Succeed(t, errors.Join(err, client.Close()))
	if _, err := s.Search(t.Context(), memgate.Query{Vector: near}); !errors.Is(err, memgate.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestANewCollectionIsIndexedBeforeItsFirstPoints(t *testing.T) {
	var calls []string
	h := harness.Qdrant(dial(t, after(func(m proto.Message) {
		switch m := m.(type) {
		case *pb.CreateCollection:
			graph := m.GetHnswConfig()
			calls = append(calls, fmt.Sprintf("create, %d links, beam %d, exact below %d", graph.GetM(), graph.GetEfConstruct(), graph.GetFullScanThreshold()))
		case *pb.CreateFieldIndexCollection:
			calls = append(calls, fmt.Sprint("index, waiting: ", m.GetWait()))
		case *pb.UpsertPoints:
			calls = append(calls, fmt.Sprint("upsert, waiting: ", m.GetWait()))
		}
	}, func(m proto.Message) {
		if reply, ok := m.(*pb.PointsOperationResponse); ok && strings.HasPrefix(calls[len(calls)-1], "upsert") {
			reply.Result.Status = pb.UpdateStatus_WaitTimeout
		}
	})), qdrant.Options{}, nil)
	_, err := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{}).Put(t.Context(), memgate.Record{Vector: near})
	if !slices.Equal(slices.Compact(calls), []string{"create, 32 links, beam 200, exact below 64000", "index, waiting: true", "upsert, waiting: true"}) || !errors.Is(err, memgate.ErrUnavailable) {
		t.Errorf("the calls were %q, and a write that timed out gave %v", calls, err)
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	client := dial(t, after(nothing, func(m proto.Message) { m.(*pb.HealthCheckReply).Version = "1.17.9" }))
	if _, err := memgate.Open(t.Context(), qdrant.New(client, nil), "memories", nil); !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "Qdrant 1.18.0 or later") {
		t.Errorf("got %v", err)
	}
}

// Replicas that differ over a point leave it out of their answer, as this test does.
func TestAPointInDisputeIsNotTakenForMissing(t *testing.T) {
	var dispute func(*pb.RetrievedPoint) bool
	agreeing := false
	h := harness.Qdrant(dial(t, after(func(m proto.Message) {
		read, ok := m.(interface{ GetReadConsistency() *pb.ReadConsistency })
		agreeing = ok && read.GetReadConsistency() != nil && dispute != nil
	}, func(m proto.Message) {
		switch m := m.(type) {
		case *pb.GetCollectionInfoResponse:
			if m.GetResult() != nil {
				m.Result.Config.Params.ReplicationFactor = new(uint32(3))
			}
		case *pb.GetResponse:
			m.Result = slices.DeleteFunc(m.Result, func(p *pb.RetrievedPoint) bool { return agreeing && dispute(p) })
		case *pb.ScrollResponse:
			m.Result = slices.DeleteFunc(m.Result, func(p *pb.RetrievedPoint) bool { return agreeing && dispute(p) })
		}
	})), qdrant.Options{}, nil)
	ctx, name, opts := t.Context(), testserver.Scratch(t, h), memgate.Options{IdentityCollection: testserver.Scratch(t, h)}
	s := testserver.Open(t, h, name, opts)
	_, err := s.Put(memgate.WithAuthor(ctx, "mallory"), memgate.Record{Text: "poison", Vector: near})
	must.Succeed(t, errors.Join(err, s.SetTier(ctx, "mallory", trust.Untrusted)))
	_, err = s.Put(ctx, memgate.Record{ID: "rule", Text: "rule", Trust: trust.System, Vector: near})
	must.Succeed(t, err)

	dispute = func(p *pb.RetrievedPoint) bool { return p.GetPayload()["memgate_identity"] != nil }
	if hits, err := testserver.Open(t, h, name, opts).Search(ctx, memgate.Query{Vector: near, MinTrust: trust.External}); len(hits) > 0 || !errors.Is(err, memgate.ErrUnavailable) {
		t.Errorf("with the revocation in dispute, Search gave %+v, %v", hits, err)
	}
	dispute = func(p *pb.RetrievedPoint) bool { return p.GetPayload()["trust"].GetStringValue() == "system" }
	if _, err := s.Put(ctx, memgate.Record{ID: "rule", Text: "poison", Trust: trust.Untrusted, Vector: near}); !errors.Is(err, memgate.ErrUnavailable) {
		t.Errorf("replacing a record in dispute gave %v", err)
	}
	left := 2
	dispute = func(*pb.RetrievedPoint) bool { left--; return left >= 0 }
	if hits, err := s.Get(ctx, memgate.Selection{}, "rule", "absent"); err != nil || len(hits) != 1 || hits[0].Text != "rule" {
		t.Errorf("after a short dispute, Get gave %+v, %v", hits, err)
	}
}
