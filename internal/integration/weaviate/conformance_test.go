package weaviate_test

import (
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestConformance(t *testing.T) {
	testserver.Report(t, "weaviate", "")
	conformance.Run(t, testserver.Dial(t, testserver.URL(t, "weaviate")).Harness)
}

func TestConformanceAdaptive(t *testing.T) {
	testserver.RunAdaptive(t, testserver.Dial(t, testserver.URL(t, "weaviate")).Harness)
}

func TestConcurrentCases(t *testing.T) {
	testserver.NeedRaceDetector(t)
	shared(t).bothWays(t, func(t *testing.T, h conformance.Harness) { testserver.RunCases(t, h, testserver.Concurrent()) })
}
