package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func randomVector() []float32 {
	return several(384, func() float32 { return float32(rand.NormFloat64()) })
}

// fill writes rows of which every other one is eligible.
func fill(b *testing.B, r *rig, rows int) {
	for range rows / 1000 {
		records := make([]memgate.Record, 1000)
		for i := range records {
			records[i] = memgate.Record{
				Text: strings.Repeat("word ", 40), Vector: randomVector(), Metadata: map[string]any{"page": i}, Trust: []trust.Level{trust.Trusted, trust.Untrusted}[i%2],
			}
		}
		_, err := r.operator.Put(b.Context(), records...)
		must.Succeed(b, err)
	}
}

// BenchmarkPython races Chroma's Python client through the gateway against the same straight to Chroma. Run it with -benchtime 1x.
func BenchmarkPython(b *testing.B) {
	chroma, r := realChroma(b)
	fill(b, r, 100_000)
	out, err := testserver.Python(b, "../libraries/python/time_gateway.py", r.name, chroma.url, r.start().url).CombinedOutput()
	var straight, gated float64
	if _, unread := fmt.Sscan(string(out), &straight, &gated); err != nil || unread != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	b.ReportMetric(straight, "straight-ms")
	b.ReportMetric(gated, "gated-ms")
	b.ReportMetric(gated/straight, "ratio")
}

// BenchmarkOwnWork is the time of a query in the handler, less that in the store.
func BenchmarkOwnWork(b *testing.B) {
	r := newRig(b, "sqlite")
	fill(b, r, 1000)
	var inStore time.Duration
	var start time.Time
	r.opts.Limits.Rate = 1e6
	r.opts.Store.Hooks = []memgate.Hook{{
		Start: func(ctx context.Context, _ memgate.Call) context.Context { start = time.Now(); return ctx },
		Done:  func(context.Context, memgate.Call, memgate.Outcome) { inStore += time.Since(start) },
	}}
	g := r.gateway()
	body := jsonOf(b, object{"query_embeddings": [][]float32{randomVector()}})
	method, path := r.start().route("query")
	for b.Loop() {
		request := httptest.NewRequestWithContext(b.Context(), method, path, strings.NewReader(body))
		reply := httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer bot")
		g.ServeHTTP(reply, request)
		if reply.Code != http.StatusOK {
			b.Fatal(reply.Body)
		}
	}
	b.ReportMetric(float64((b.Elapsed()-inStore).Microseconds())/float64(b.N), "own-µs/op")
}

// BenchmarkCrowd reports the live heap after the first and the last of ten rounds by 200 clients. Run it with -benchtime 1x.
func BenchmarkCrowd(b *testing.B) {
	r := newRig(b, "sqlite")
	r.opts.Store.Logger = slog.New(slog.DiscardHandler)
	c := r.start()
	heaps := several(10, func() float64 {
		must.Succeed(b, crowd(c, 20))
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / (1 << 20)
	})
	b.ReportMetric(heaps[0], "first-MiB")
	b.ReportMetric(heaps[9], "last-MiB")
	b.ReportMetric(slices.Max(heaps), "most-MiB")
}
