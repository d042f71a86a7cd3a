package weaviate_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
	"github.com/memgate/memgate/weaviate"
)

var nearQuery = regexp.MustCompile(`\{Get\{(\w+)\(.*nearVector`)

// Each class also has an object with no vector, which no search returns.
func TestAGraphThatReachesNothingChangesNoHit(t *testing.T) {
	var queries atomic.Int32
	cut := testserver.Intercept(t, "weaviate", func(w http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		class := nearQuery.FindSubmatch(body)
		if class != nil {
			queries.Add(1)
			fmt.Fprintf(w, `{"data":{"Get":{%q:[]}}}`, class[1])
		}
		return class != nil
	})
	c := dial(t)
	for _, opts := range []weaviate.Options{{VectorName: "meaning"}, {Distance: "dot"}, {Distance: "l2-squared"}, {Distance: "manhattan"}} {
		h := harness.Weaviate(c, opts)
		name := testserver.Scratch(t, h)
		s := testserver.Open(t, h, name, memgate.Options{})
		records := make([]memgate.Record, 12)
		for i := range records {
			records[i] = memgate.Record{Text: fmt.Sprint(i), Vector: []float32{2, float32(i), 1}, Trust: []trust.Level{trust.Trusted, trust.Untrusted}[i%2]}
		}
		_, err := s.Put(t.Context(), records...)
		must.Succeed(t, err)
		_, err = c.Data().Creator().WithClassName(name).WithProperties(map[string]any{"trust": "trusted"}).Do(t.Context())
		must.Succeed(t, err)
		q := memgate.Query{Vector: []float32{1, 3.3, 0}, MinTrust: trust.Trusted}
		want, err := s.Search(t.Context(), q)
		must.Succeed(t, err)
		got, err := testserver.Open(t, cut, name, memgate.Options{}).Search(t.Context(), q)
		same := slices.EqualFunc(got, want, func(a, b memgate.Hit) bool { return a.Text == b.Text && math.Abs(a.Score-b.Score) < 1e-4 })
		if err != nil || len(got) != 6 || !same || queries.Swap(0) == 0 {
			t.Errorf("%+v: got %+v, %v; want %+v", opts, got, err, want)
		}
	}
}
