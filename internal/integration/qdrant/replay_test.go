package qdrant_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/google/go-replayers/grpcreplay"
	"google.golang.org/grpc"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
)

var record = flag.Bool("record", false, "record testdata/replay again, against a real server")

// recordable leaves out the cases that are too large, or depend on the order of goroutines.
func recordable(c conformance.Case) bool { return c.Kind != conformance.Scale && !c.Concurrent }

// checkThrough runs a case with a fixed clock and fixed random ids, so that it
// makes the same requests every time.
func checkThrough(t *testing.T, c conformance.Case, target connect.Target, intercept grpc.UnaryClientInterceptor) {
	// gRPC needs the real clock, so its calls are made outside the bubble.
	calls, results := make(chan func() error), make(chan error)
	defer close(calls)
	go func() {
		for call := range calls {
			results <- call()
		}
	}()
	client, err := connect.QdrantClient(target, "", grpc.WithUnaryInterceptor(
		func(_ context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			time.Sleep(time.Millisecond) // the fixed clock moves only so
			calls <- func() error { return intercept(context.Background(), method, request, reply, conn, invoke, opts...) }
			return <-results
		}))
	must.Succeed(t, err)
	defer client.Close()
	h := harness.Qdrant(client, qdrant.Options{}, nil)
	h.Prefix = "memgate_replay"
	cryptotest.SetGlobalRandom(t, 1)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		_, err := c.Check(t.Context(), h)
		must.Succeed(t, err)
	})
}

// TestReplay answers the adapter's requests from recordings of a real server.
// A request that differs from the recorded one fails.
func TestReplay(t *testing.T) {
	cases := testserver.Where(recordable)
	if !testserver.Available("qdrant") {
		testserver.Report(t, "qdrant", fmt.Sprintf("replayed %d of %d cases from recordings; there was no server", len(cases), len(conformance.Cases())))
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			path := "testdata/replay/" + strings.ReplaceAll(c.Name, "/", ".") + ".gz"
			if *record {
				var data bytes.Buffer
				packer, _ := gzip.NewWriterLevel(&data, gzip.BestCompression)
				recorder, err := grpcreplay.NewRecorderWriter(packer, &grpcreplay.RecorderOptions{})
				must.Succeed(t, err)
				checkThrough(t, c, testserver.Target(t, "qdrant"), recorder.InterceptUnary)
				must.Succeed(t, recorder.Close())
				must.Succeed(t, packer.Close())
				must.Succeed(t, os.WriteFile(path, data.Bytes(), 0o600))
			}
			data, err := os.ReadFile(path)
			if errors.Is(err, os.ErrNotExist) {
				t.Fatal("the case has no recording: with a qdrant on PATH, run scripts/with-servers go test ./internal/integration/qdrant -run TestReplay -record")
			}
			must.Succeed(t, err)
			unpacked, err := gzip.NewReader(bytes.NewReader(data))
			must.Succeed(t, err)
			replayer, err := grpcreplay.NewReplayerReader(unpacked, &grpcreplay.ReplayerOptions{})
			must.Succeed(t, err)
			checkThrough(t, c, connect.Target{Host: "127.0.0.1", Port: 1}, replayer.InterceptUnary) // never dialled
		})
	}
}
