package chroma_test

import (
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func TestAGraphThatReachesNothingChangesNoHit(t *testing.T) {
	var queries atomic.Int32
	cut := testserver.Intercept(t, "chroma", func(w http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) != "query" {
			return false
		}
		queries.Add(1)
		fmt.Fprint(w, `{"ids":[[]],"documents":[[]],"metadatas":[[]],"distances":[[]]}`)
		return true
	})
	for _, space := range []string{"cosine", "ip", "l2"} {
		h := harness.Chroma(serverURL(t), chromahttp.Options{Space: space})
		name := testserver.Scratch(t, h)
		s := testserver.Open(t, h, name, memgate.Options{})
		records := make([]memgate.Record, 12)
		for i := range records {
			records[i] = memgate.Record{Text: fmt.Sprint(i), Vector: []float32{2, float32(i), 1}, Trust: []trust.Level{trust.Trusted, trust.Untrusted}[i%2]}
		}
		_, err := s.Put(t.Context(), records...)
		must.Succeed(t, err)
		q := memgate.Query{Vector: []float32{1, 3.3, 0}, Limit: 4, MinTrust: trust.Trusted}
		want, err := s.Search(t.Context(), q)
		must.Succeed(t, err)
		got, err := testserver.Open(t, cut, name, memgate.Options{}).Search(t.Context(), q)
		same := slices.EqualFunc(got, want, func(a, b memgate.Hit) bool { return a.Text == b.Text && math.Abs(a.Score-b.Score) < 1e-4 })
		if err != nil || len(got) != 4 || !same || queries.Swap(0) == 0 {
			t.Errorf("%s: got %+v, %v; want %+v", space, got, err, want)
		}
	}
}
