package gateway

import (
	"fmt"
	"log/slog"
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

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}

func onEachBackend(b *testing.B, bench func(b *testing.B, r *rig)) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		b.Run(backend, func(b *testing.B) {
			fixed := key("fixed", trust.Trusted, trust.Trusted)
			fixed.Scope, fixed.Shared = map[string]string{"user": "alice"}, app().Shared
			r := rigWithUsers(b, backend, fixed)
			r.opts.Limits.Rate, r.opts.Store.Logger = 1e6, slog.New(slog.DiscardHandler)
			bench(b, r)
		})
	}
}

func fillShared(b *testing.B, r *rig, rows int) {
	records := several(rows, func() memgate.Record {
		return memgate.Record{Text: strings.Repeat("word ", 40), Vector: randomVector(), Metadata: map[string]any{"user": "everyone"}}
	})
	_, err := r.operator.Put(b.Context(), records...)
	must.Succeed(b, err)
}

// BenchmarkHeaders takes turns between a query with the four headers that narrow it, and one
// by a key that has the same view built in. A third is in a conversation too, and finds nothing new.
func BenchmarkHeaders(b *testing.B) {
	onEachBackend(b, func(b *testing.B, r *rig) {
		fillShared(b, r, 2000)
		c := r.start()
		narrowed := c.user("alice").with("Min-Trust: trusted", "Max-Trust: external")
		clients := []client{c.as("fixed"), narrowed, narrowed.with("Conversation: 1")}
		times := make([][]time.Duration, len(clients))
		body := jsonOf(b, object{"query_embeddings": [][]float32{randomVector()}})
		for n := 0; b.Loop(); n++ {
			for _, i := range [][]int{{0, 1, 2}, {1, 0, 2}}[n%2] {
				times[i] = append(times[i], timed(func() { clients[i].does("query", body) }))
			}
		}
		b.ReportMetric(median(times[1])/median(times[0]), "headers-ratio")
		b.ReportMetric(median(times[2])/median(times[0]), "conversation-ratio")
	})
}

// BenchmarkTurns compares a conversation's thousandth turn, of a search and a note, with the tenth
// of others. The two take turns, on the same store. Run it with -benchtime 1x.
func BenchmarkTurns(b *testing.B) {
	onEachBackend(b, func(b *testing.B, r *rig) {
		fillShared(b, r, 2000)
		alice := r.start().user("alice")
		turn := func(conversation string) time.Duration {
			c := alice.with("Conversation: " + conversation)
			search := jsonOf(b, object{"vector": randomVector(), "limit": 5})
			note := jsonOf(b, object{"records": []object{{"text": "a note", "vector": randomVector()}}})
			return timed(func() {
				c.wants(200, "", "POST", "/v1/collections/"+r.name+"/search", search)
				c.wants(200, "", "POST", "/v1/collections/"+r.name+"/put", note)
			})
		}
		for range 985 {
			turn("long")
		}
		var late, early []time.Duration
		for i := range 31 {
			for range 9 {
				turn(fmt.Sprint(i))
			}
			early, late = append(early, turn(fmt.Sprint(i))), append(late, turn("long"))
		}
		b.ReportMetric(median(early)/1e6, "tenth-ms")
		b.ReportMetric(median(late)/median(early), "ratio")
	})
}

// BenchmarkUsers reports the live heap after 1,000 users and after 100,000, who each have a conversation. Run it with -benchtime 1x.
func BenchmarkUsers(b *testing.B) {
	r := rigWithUsers(b, "sqlite")
	r.opts.Limits.Rate, r.opts.Store.Logger = 1e6, slog.New(slog.DiscardHandler)
	c := r.start()
	c.puts("page", forEveryone)
	for n := 1; n <= 100_000; n++ {
		c.user(fmt.Sprint(n)).with("Conversation: 1").gets(200, "page", "get", `{"limit":1}`)
		if n == 1000 || n == 100_000 {
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(m.HeapAlloc)/(1<<20), fmt.Sprintf("MiB-at-%d", n))
		}
	}
}
