package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// The replies below are what the servers send when a call meets a write or a delete. Load
// brings them about too rarely for a test to wait.

// failing returns a store with one trusted record, whose next n requests that
// match get the status 500 and body.
func failing(t *testing.T, backend string, match func(*http.Request) bool, body string) (s *memgate.Store, n *atomic.Int64) {
	n = new(atomic.Int64)
	h := testserver.Intercept(t, backend, func(w http.ResponseWriter, r *http.Request) bool {
		fail := match(r) && n.Add(-1) >= 0
		if fail {
			http.Error(w, body, http.StatusInternalServerError)
		}
		return fail
	})
	s = testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
	must.Succeed(t, errOf(s.Put(t.Context(), memgate.Record{ID: "a", Vector: []float32{1, 0}, Trust: trust.Trusted})))
	return s, n
}

func TestAChromaSearchThatMeetsADeleteIsTriedAgain(t *testing.T) {
	s, failures := failing(t, "chroma", func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/query") },
		`{"error":"InternalError","message":"Error executing plan: Internal error: Error finding id"}`)
	q := memgate.Query{Vector: []float32{1, 0}, MinTrust: trust.Trusted}
	failures.Store(2)
	if hits, err := s.Search(t.Context(), q); err != nil || len(hits) != 1 {
		t.Errorf("after two failures: %v, %v", hits, err)
	}
	failures.Store(100)
	if hits, err := s.Search(t.Context(), q); !errors.Is(err, memgate.ErrUnavailable) || len(hits) != 0 {
		t.Errorf("while the failure lasts: %v, %v", hits, err)
	}
}

func TestAChromaSearchThatMeetsTheFirstWriteIsTriedAgain(t *testing.T) {
	s, failures := failing(t, "chroma", func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/query") },
		`{"error":"InternalError","message":"Error executing plan: Internal error: Error creating hnsw segment reader: Nothing found on disk"}`)
	failures.Store(2)
	if hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 0}, MinTrust: trust.Trusted}); err != nil || len(hits) != 1 {
		t.Errorf("after two failures: %v, %v", hits, err)
	}
}

func TestARecordThatWeaviatesIndexLacksIsStillProtected(t *testing.T) {
	var hidden atomic.Pointer[string]
	h := testserver.Intercept(t, "weaviate", func(w http.ResponseWriter, r *http.Request) bool {
		class := hidden.Load()
		if class == nil || !strings.HasSuffix(r.URL.Path, "/graphql") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data":{"Get":{%q:[]}}}`, *class)
		return true
	})
	name := testserver.Scratch(t, h)
	s := testserver.Open(t, h, name, memgate.Options{})
	must.Succeed(t, errOf(s.Put(t.Context(), memgate.Record{ID: "a", Vector: []float32{1, 0}, Trust: trust.Owner})))
	hidden.Store(&name)
	if _, err := s.Put(t.Context(), memgate.Record{ID: "a", Vector: []float32{1, 0}, Trust: trust.Untrusted}); !errors.Is(err, memgate.ErrProtected) {
		t.Errorf("got %v", err)
	}
}

func TestAWeaviatePatchSkipsARowDeletedUnderIt(t *testing.T) {
	for cause, want := range map[string]error{"object not found": nil, "store is read-only": memgate.ErrUnavailable} {
		s, failures := failing(t, "weaviate", func(r *http.Request) bool { return r.Method == http.MethodPatch },
			fmt.Sprintf(`{"error":[{"message":"msg:repo.merge code:500 err:merge into index a: update local object: shard=\"b\": %s"}]}`, cause))
		failures.Store(1)
		if _, err := s.Relabel(t.Context(), memgate.ByID("a"), trust.Untrusted); !errors.Is(err, want) || failures.Load() > 0 {
			t.Errorf("%s: got %v, with %d failures unsent", cause, err, failures.Load())
		}
	}
}
