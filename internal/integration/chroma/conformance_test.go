package chroma_test

import (
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestConformance(t *testing.T) {
	testserver.Report(t, "chroma", "")
	conformance.Run(t, onClient(t, vendorClient(t, serverURL(t)), nil))
}

// chromahttp shares all of the adapter but the sending of requests.
func TestConformanceWithoutTheVendorsClient(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	testserver.RunCases(t, h, testserver.EveryCall(t), testserver.Rules(18, 19), testserver.IfLong(conformance.Cases()))
}

func TestConformanceAdaptive(t *testing.T) {
	testserver.RunAdaptive(t, onClient(t, vendorClient(t, serverURL(t)), nil))
}

func TestConcurrentCases(t *testing.T) {
	testserver.NeedRaceDetector(t)
	testserver.RunCases(t, onClient(t, vendorClient(t, serverURL(t)), nil), testserver.Concurrent())
}
