package sqlite_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/philippgille/chromem-go"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkAgainstChromem searches 100,000 x 384 vectors, 99% of them eligible, in turns.
func BenchmarkAgainstChromem(b *testing.B) {
	const n, dimension = 100_000, 384
	rng := rand.New(rand.NewPCG(1, 1))
	vector := func() []float32 {
		v := make([]float32, dimension)
		for i := range v {
			v[i] = float32(rng.NormFloat64())
		}
		return v
	}
	s, err := memgate.Open(b.Context(), sqlite.New(filepath.Join(b.TempDir(), "bench.db")), "memories", &memgate.Options{IdentityRefresh: time.Nanosecond})
	must.Succeed(b, err)
	defer s.Close()
	search := func(v []float32) {
		_, err := s.Search(b.Context(), memgate.Query{Vector: v, MinTrust: trust.Trusted})
		must.Succeed(b, err)
	}
	other, err := chromem.NewDB().CreateCollection("bench", nil, nil)
	must.Succeed(b, err)
	records := make([]memgate.Record, n)
	for i := range records {
		r := memgate.Record{ID: fmt.Sprint(i), Text: "text", Vector: vector(), Trust: trust.Trusted}
		if i%100 == 0 {
			r.Trust = trust.Untrusted
		}
		records[i] = r
		must.Succeed(b, other.AddDocument(b.Context(), chromem.Document{ID: r.ID, Content: r.Text, Embedding: r.Vector, Metadata: map[string]string{"trust": string(r.Trust)}}))
	}
	_, err = s.Put(b.Context(), records...)
	must.Succeed(b, err)
	before, began := heap(), time.Now()
	search(vector())
	load, memory := time.Since(began), heap()-before

	var ours, theirs time.Duration
	for b.Loop() {
		v, start := vector(), time.Now()
		search(v)
		middle := time.Now()
		_, err := other.QueryEmbedding(b.Context(), v, 10, map[string]string{"trust": "trusted"}, nil)
		must.Succeed(b, err)
		ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
	}
	b.ReportMetric(ours.Seconds()*1e3/float64(b.N), "memgate-ms")
	b.ReportMetric(theirs.Seconds()*1e3/float64(b.N), "chromem-ms")
	b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
	b.ReportMetric(memory/(n*dimension*4), "heap/vectors")
	b.ReportMetric(load.Seconds(), "first-search-s")
}
