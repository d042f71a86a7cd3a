package chroma_test

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func TestTheRequestsOfAPut(t *testing.T) {
	var mu sync.Mutex
	var sent []string
	h := testserver.Intercept(t, "chroma", func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, path.Base(r.URL.Path))
		return false
	})
	s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{IdentityRefresh: time.Hour})
	put := func(id string, label trust.Level) (requests string) {
		_, err := s.Put(t.Context(), memgate.Record{ID: id, Trust: label, Vector: spiral(0)})
		must.Succeed(t, err)
		mu.Lock()
		defer mu.Unlock()
		requests, sent = strings.Join(sent, " "), nil
		return requests
	}
	put("", trust.Trusted) // creates the collection
	for _, test := range []struct {
		name, id string
		label    trust.Level
		want     string
	}{
		{"a generated id", "", trust.Trusted, "add get"},
		{"a free id", "note", trust.Untrusted, "get add get"},
		{"a rewrite", "note", trust.Untrusted, "get get upsert get"},
		{"a takeover", "note", trust.Trusted, "get delete add get"},
	} {
		if got := put(test.id, test.label); got != test.want {
			t.Errorf("%s took %q, want %q", test.name, got, test.want)
		}
	}
}

// It has a server of its own, since the lists would turn up in other tests' rows.
func TestTheListsOfADroppedCollectionReachNoRecord(t *testing.T) {
	url := testserver.Own(t, "chroma", 1)[0].URL
	h := testserver.Dial(t, url).Harness
	ctx, poison := t.Context(), memgate.Record{Vector: spiral(0), Metadata: map[string]any{"tags": []any{"poison"}}}
	kept := testserver.Open(t, h, "kept", memgate.Options{})
	_, err := kept.Put(ctx, memgate.Record{Vector: spiral(1)})
	must.Succeed(t, err)
	_, err = testserver.Open(t, h, "dropped", memgate.Options{}).Put(ctx, slices.Repeat([]memgate.Record{poison}, 20)...)
	must.Succeed(t, err)
	must.Succeed(t, vendorClient(t, strings.Replace(url, "chroma:", "http:", 1)).DeleteCollection(ctx, "dropped"))

	_, err = kept.Put(ctx, slices.Repeat([]memgate.Record{{Vector: spiral(2)}}, 20)...)
	must.Succeed(t, err)
	for hit, err := range kept.List(ctx, memgate.Selection{}) {
		if err != nil || len(hit.Metadata) > 0 {
			t.Fatalf("got %v, %v", hit.Metadata, err)
		}
	}
}
