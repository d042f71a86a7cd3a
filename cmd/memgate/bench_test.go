package main

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// measure returns how long f takes, and the most heap that was live meanwhile.
func measure(b *testing.B, f func() error) (seconds, heap float64) {
	done := make(chan error)
	start := time.Now()
	go func() { done <- f() }()
	for {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = max(heap, float64(stats.HeapAlloc))
		select {
		case err := <-done:
			if err != nil {
				b.Fatal(err)
			}
			return time.Since(start).Seconds(), heap
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// BenchmarkTenTimesTheRecords compares 30,000 records with 3,000. Run it with -benchtime 1x.
func BenchmarkTenTimesTheRecords(b *testing.B) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			ctx := b.Context()
			h := testserver.Dial(b, testserver.URL(b, backend)).Harness
			s := testserver.Open(b, h, testserver.Scratch(b, h), memgate.Options{})
			calls := map[string]func() error{
				"list": func() (err error) {
					for _, err = range s.List(ctx, memgate.Selection{MinTrust: trust.External}) {
						continue
					}
					return err
				},
				"audit":   func() error { _, err := admin.Of(s).Audit(ctx); return err },
				"relabel": func() error { _, err := s.Relabel(ctx, filter.Not(memgate.ByID("none")), trust.External); return err },
			}
			small := map[string][2]float64{}
			for round, batches := range []int{3, 27} {
				for range batches {
					records := make([]memgate.Record, 1000)
					for i := range records {
						records[i] = memgate.Record{Text: "text", Vector: []float32{rand.Float32(), rand.Float32(), rand.Float32()}}
					}
					if _, err := s.Put(ctx, records...); err != nil {
						b.Fatal(err)
					}
				}
				for name, call := range calls {
					if seconds, heap := measure(b, call); round == 0 {
						small[name] = [2]float64{seconds, heap}
					} else {
						b.ReportMetric(seconds/small[name][0], name+"-time-ratio")
						b.ReportMetric(heap/small[name][1], name+"-heap-ratio")
					}
				}
				// So that the next Relabel changes every record too.
				if round == 0 {
					if _, err := s.Relabel(ctx, filter.Not(memgate.ByID("none")), trust.Trusted); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

// noise embeds a text at no cost.
type noise struct{}

func (noise) EmbedQuery(context.Context, string) ([]float32, error) {
	return []float32{rand.Float32(), rand.Float32(), rand.Float32()}, nil
}

func (e noise) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, _ error) {
	for range texts {
		v, _ := e.EmbedQuery(ctx, "")
		vectors = append(vectors, v)
	}
	return vectors, nil
}

// BenchmarkMovingTenTimesTheRecords compares 20,000 records with 2,000. Run it with -benchtime 1x.
func BenchmarkMovingTenTimesTheRecords(b *testing.B) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			small := map[string][2]float64{}
			for _, size := range []int{2000, 20_000} {
				for name, cost := range move(b, backend, size) {
					if first, known := small[name]; known {
						b.ReportMetric(cost[0]/first[0], name+"-time-ratio")
						b.ReportMetric(cost[1]/first[1], name+"-heap-ratio")
					}
					small[name] = cost
				}
			}
		})
	}
}

// move returns the seconds and the heap of each call.
func move(b *testing.B, backend string, size int) map[string][2]float64 {
	ctx := b.Context()
	h := testserver.Dial(b, testserver.URL(b, backend)).Harness
	from := testserver.Open(b, h, testserver.Scratch(b, h), memgate.Options{Embedder: noise{}})
	to := testserver.Open(b, h, testserver.Scratch(b, h), memgate.Options{})
	file, err := os.Create(filepath.Join(b.TempDir(), "export"))
	for i := 0; err == nil && i < size; i += 1000 {
		_, err = from.Put(ctx, slices.Repeat([]memgate.Record{{Text: "text"}}, 1000)...)
	}
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	costs := map[string][2]float64{}
	step := func(name string, f func() error) {
		seconds, heap := measure(b, f)
		costs[name] = [2]float64{seconds, heap}
	}
	step("export", func() error { _, err := from.Export(ctx, file, filter.Expr{}); return err })
	step("import", func() error { _, err := to.Import(ctx, io.NewSectionReader(file, 0, math.MaxInt64), nil); return err })
	step("reembed", func() error { _, err := from.Reembed(ctx, filter.Expr{}); return err })
	return costs
}
