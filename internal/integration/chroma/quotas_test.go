package chroma_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate/internal/testserver"
)

// quotas stands in for Chroma Cloud: a proxy to the test server that enforces the
// figures at docs.trychroma.com/cloud/quotas-limits. Where that page is silent it
// is strict: a null counts as a key, and a filter's values are limited as a row's are.
type quotas struct {
	address        string
	breaches, busy atomic.Int32 // requests refused with 422, and with 429

	server   http.Handler
	mu       sync.Mutex
	underWay map[string]int
}

func toServer(t *testing.T) http.Handler {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testserver.Target(t, "chroma").Address()})
}

func serve(t *testing.T, h http.Handler) (address string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func newQuotas(t *testing.T, server http.Handler) *quotas {
	q := &quotas{server: server, underWay: map[string]int{}}
	q.address = serve(t, q)
	return q
}

func (q *quotas) storeURL() string { return "chroma://" + q.address + "?cloud=true" }

func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": kind, "message": message})
}

// peek decodes a request's body, and leaves it to be read again.
func peek(r *http.Request, into any) error {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return json.Unmarshal(body, into)
}

func (q *quotas) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	collection, op := path.Split(r.URL.Path)
	kind := map[string]string{"get": "read", "query": "read", "add": "write", "upsert": "write", "update": "write", "delete": "write"}[op]
	if kind == "" {
		q.server.ServeHTTP(w, r)
		return
	}
	var body rowsRequest
	if err := peek(r, &body); err != nil {
		refuse(w, http.StatusBadRequest, "ChromaError", err.Error())
		return
	}
	if breach := body.breach(op); breach != "" {
		q.breaches.Add(1)
		refuse(w, http.StatusUnprocessableEntity, "ChromaError", "Quota exceeded: "+breach)
		return
	}
	// The reply is held back until the request no longer counts, or the client's next could overlap it.
	reply := httptest.NewRecorder()
	if q.add(collection+kind, 1) > 10 {
		q.busy.Add(1)
		refuse(reply, http.StatusTooManyRequests, "ChromaError", "Too many requests")
	} else {
		q.server.ServeHTTP(reply, r)
	}
	q.add(collection+kind, -1)
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func (q *quotas) add(key string, n int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.underWay[key] += n
	return q.underWay[key]
}

type rowsRequest struct {
	IDs, Documents []string
	Embeddings     []any
	Metadatas      []map[string]any
	Where          map[string]any
	Limit          int
	Results        int `json:"n_results"`
}

func (r rowsRequest) breach(op string) (first string) {
	check := func(what string, n, quota int) {
		if n > quota && first == "" {
			first = fmt.Sprintf("%s is %d, and the limit is %d", what, n, quota)
		}
	}
	pair := func(key string, v any) {
		check("a key's size", len(key), 36)
		list, _ := v.([]any)
		for _, v := range append(list, v) {
			text, _ := v.(string)
			check("a value's size", len(text), 4096)
		}
	}
	if op == "get" && r.IDs == nil && r.Limit == 0 {
		return "a get has no limit"
	}
	check("the number of rows", max(len(r.IDs), r.Limit, r.Results), 300)
	for _, id := range r.IDs {
		check("an id's size", len(id), 128)
	}
	for _, document := range r.Documents {
		check("a document's size", len(document), 16_384)
	}
	for _, vector := range r.Embeddings {
		packed, _ := vector.(string)
		plain, _ := vector.([]any)
		check("the dimension", len(packed)*3/4/4+len(plain), 4096)
	}
	for _, metadata := range r.Metadatas {
		check("the number of keys", len(metadata), 32)
		for key, v := range metadata {
			pair(key, v)
		}
	}
	check("the number of predicates", predicates(r.Where, pair), 8)
	return first
}

func predicates(where map[string]any, each func(key string, operand any)) (n int) {
	for key, v := range where {
		parts, _ := v.([]any)
		for _, part := range parts {
			n += predicates(part.(map[string]any), each)
		}
		tests, _ := v.(map[string]any)
		for _, operand := range tests {
			n++
			each(key, operand)
		}
	}
	return n
}
