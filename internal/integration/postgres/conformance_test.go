package postgres_test

import (
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestConformance(t *testing.T) {
	testserver.Report(t, "postgres", "")
	conformance.Run(t, testserver.Dial(t, testserver.URL(t, "postgres")).Harness)
}

func TestConformanceThroughPgBouncerWithAGraph(t *testing.T) {
	url := testserver.PgBouncer(t)
	testserver.Report(t, "pgbouncer", "ran in front of postgres, in transaction mode")
	h := harness.Postgres(testserver.Pool(t, url), postgres.Options{Graph: true})
	// A pooler can affect any statement, and a graph only what a search reaches.
	testserver.RunCases(t, h, testserver.EveryCall(t), testserver.Rules(9, 11),
		testserver.Named(t, "10-no-starvation/flood-of-low-labels", "10-no-starvation/flood-of-copies"), testserver.IfLong(conformance.Cases()))
}

func TestConformanceAdaptiveInASchema(t *testing.T) {
	h := harness.Postgres(testserver.Pool(t, testserver.URL(t, "postgres")), postgres.Options{Schema: testserver.Create(t, "SCHEMA"), Distance: "euclidean"})
	h.Adaptive = true
	testserver.RunCases(t, h, testserver.EveryCall(t), testserver.Rules(9, 11), testserver.IfLong(testserver.Rules(8, 16, 21)))
}

func TestConcurrentCases(t *testing.T) {
	testserver.NeedRaceDetector(t)
	testserver.RunCases(t, testserver.Dial(t, testserver.URL(t, "postgres")).Harness, testserver.Concurrent())
}
