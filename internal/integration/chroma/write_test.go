package chroma_test

import (
	"net/http"
	"path"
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
		{"a generated id", "", trust.Trusted, "add"},
		{"a free id", "note", trust.Untrusted, "get add get"},
		{"a rewrite", "note", trust.Untrusted, "get get upsert get"},
		{"a takeover", "note", trust.Trusted, "get delete add get"},
	} {
		if got := put(test.id, test.label); got != test.want {
			t.Errorf("%s took %q, want %q", test.name, got, test.want)
		}
	}
}
