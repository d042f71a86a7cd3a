package qdrant_test

import (
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestConformance(t *testing.T) {
	testserver.Report(t, "qdrant", "")
	conformance.Run(t, testserver.Dial(t, testserver.URL(t, "qdrant")).Harness)
}

func TestConformanceAdaptive(t *testing.T) {
	testserver.RunAdaptive(t, testserver.Dial(t, testserver.URL(t, "qdrant")).Harness)
}

func TestConcurrentCases(t *testing.T) {
	testserver.NeedRaceDetector(t)
	testserver.RunCases(t, testserver.Dial(t, testserver.URL(t, "qdrant")).Harness, testserver.Concurrent())
}
