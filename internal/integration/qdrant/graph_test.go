package qdrant_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
	"github.com/memgate/memgate/trust"
)

func onCircle(angle float64) []float32 {
	return []float32{float32(math.Cos(angle)), float32(math.Sin(angle))}
}

// way names how a request searches.
func way(request *pb.QueryPoints) string {
	switch {
	case request.GetFilter() == nil:
		return "graph"
	case !request.GetParams().GetExact():
		return "filtered graph"
	case slices.ContainsFunc(request.GetFilter().GetMust(), func(c *pb.Condition) bool { return c.GetHasId() != nil }):
		return "neighbours"
	}
	return "exact"
}

// A flood cuts a real graph only at sizes that take minutes, as in BenchmarkMillion. So this
// checks the requests: only a walk under a filter can miss the points next to a flood.
func TestALargeCollectionIsNotWalkedUnderAFilter(t *testing.T) {
	const step, flooded, quiet = 0.002, 0, 1000
	var records []memgate.Record
	for i := range 1500 { // more than the 1,280 points that 10 KB hold
		records = append(records, memgate.Record{ID: fmt.Sprint("fact ", i), Vector: onCircle(float64(i+1) * step), Trust: trust.Trusted})
	}
	for range 200 {
		records = append(records, memgate.Record{Vector: onCircle(0), Trust: trust.Untrusted})
	}
	for name, test := range map[string]struct {
		graph            *pb.HnswConfigDiff
		strict           *pb.StrictModeConfig
		inQuiet, inFlood []string
	}{
		"large":                {inQuiet: []string{"graph", "neighbours"}, inFlood: []string{"graph", "neighbours", "exact"}},
		"small":                {graph: &pb.HnswConfigDiff{FullScanThreshold: new(uint64(20))}, inQuiet: []string{"exact"}},
		"with short lists":     {strict: &pb.StrictModeConfig{Enabled: new(true), ConditionMaxSize: new(uint64(10))}, inQuiet: []string{"exact"}},
		"with no exact search": {strict: &pb.StrictModeConfig{Enabled: new(true), SearchAllowExact: new(false)}, inQuiet: []string{"filtered graph"}},
		"with no whole graph":  {graph: &pb.HnswConfigDiff{M: new(uint64(0))}, inQuiet: []string{"filtered graph"}},
	} {
		t.Run(name, func(t *testing.T) {
			var ways []string
			h := harness.Qdrant(dial(t, after(func(m proto.Message) {
				switch request := m.(type) {
				case *pb.CreateCollection:
					request.HnswConfig.FullScanThreshold, request.StrictModeConfig = new(uint64(10)), test.strict
					proto.Merge(request.GetHnswConfig(), test.graph)
				case *pb.QueryPoints:
					ways = append(ways, way(request))
				}
			}, nothing)), qdrant.Options{}, nil)
			s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
			_, err := s.Put(t.Context(), records...)
			must.Succeed(t, err)
			check := func(at float64, wantWays []string, want ...string) {
				ways = nil
				hits, err := s.Search(t.Context(), memgate.Query{Vector: onCircle(at * step), Limit: len(want), MinTrust: trust.Trusted})
				must.Succeed(t, err)
				var got []string
				for _, hit := range hits {
					got = append(got, hit.ID)
				}
				if !slices.Equal(got, want) || !slices.Equal(ways, wantWays) {
					t.Errorf("found %q by %q, want %q by %q", got, ways, want, wantWays)
				}
			}
			check(quiet+0.25, test.inQuiet, "fact 999", "fact 1000")
			if test.inFlood == nil {
				test.inFlood = test.inQuiet
			}
			check(flooded, test.inFlood, "fact 0", "fact 1")
		})
	}
}
