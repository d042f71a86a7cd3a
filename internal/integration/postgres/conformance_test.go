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
	conformance.Run(t, harness.Postgres(testserver.Pool(t, url), postgres.Options{Graph: true}))
}

func TestConformanceAdaptiveInASchema(t *testing.T) {
	h := harness.Postgres(testserver.Pool(t, testserver.URL(t, "postgres")), postgres.Options{Schema: testserver.Create(t, "SCHEMA"), Distance: "euclidean"})
	h.Adaptive = true
	testserver.RunCases(t, h, testserver.Core+"|^0[89]|^1[16]")
}
