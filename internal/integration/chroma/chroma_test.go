package chroma_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func serverURL(t *testing.T) string { return "http://" + testserver.Target(t, "chroma").Address() }

func vendorClient(t *testing.T, server string, opts ...chromago.ClientOption) *chromago.APIClientV2 {
	// The constructor replaces the whole process's default transport.
	defer func(before http.RoundTripper) { http.DefaultClient.Transport = before }(http.DefaultClient.Transport)
	client, err := chromago.NewHTTPClient(append([]chromago.ClientOption{chromago.WithBaseURL(server), chromago.WithHTTPClient(&http.Client{})}, opts...)...)
	must.Succeed(t, err)
	return client.(*chromago.APIClientV2)
}

// onClient returns a harness whose driver is on chroma-go's client.
func onClient(t *testing.T, client chromago.Client, opts *chroma.Options) conformance.Harness {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	h.Driver = chroma.New(client, opts)
	return h
}

func TestEverySpace(t *testing.T) {
	client := vendorClient(t, serverURL(t))
	for space, want := range map[string]string{"cosine": "0.600", "ip": "3.000", "l2": "0.183"} {
		h := onClient(t, client, &chroma.Options{Space: space})
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		_, err := s.Put(t.Context(), memgate.Record{Vector: []float32{3, 4}})
		must.Succeed(t, err)
		if hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 0}}); err != nil || fmt.Sprintf("%.3f", hits[0].Score) != want {
			t.Errorf("%s: got %+v, %v; want the score %s", space, hits, err, want)
		}
	}
}

// The collection is as Python's client makes it, naming the model that chroma-go
// would download into the home directory. One of its keys has no index.
func TestACollectionWithTheDefaultModelAndASchema(t *testing.T) {
	home := t.TempDir()
	server := serverURL(t)
	t.Setenv("HOME", home)
	client := vendorClient(t, server)
	h := onClient(t, client, nil)
	type m = map[string]any
	for _, settings := range []m{
		{"configuration": m{"embedding_function": m{"type": "known", "name": "default", "config": m{}}}},
		{"schema": m{"defaults": m{}, "keys": m{"trust": m{"string": m{"string_inverted_index": m{"enabled": false, "config": m{}}}}}}},
	} {
		name := testserver.Scratch(t, h)
		settings["name"] = name
		_, err := client.ExecuteRequest(t.Context(), http.MethodPost, "tenants/default_tenant/databases/default_database/collections", settings)
		must.Succeed(t, err)
		must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{{ID: uuid.New(), Text: "old", Vector: []float32{1, 1}}}))
		s := testserver.Open(t, h, name, memgate.Options{})
		_, err = s.Put(t.Context(), memgate.Record{Text: "poison", Vector: []float32{1, 0}, Trust: trust.Untrusted})
		must.Succeed(t, err)
		if hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 0}, MinTrust: trust.Trusted}); err != nil || len(hits) != 1 || hits[0].Text != "old" {
			t.Errorf("%v: got %+v, %v", settings, hits, err)
		}
	}
	if files, _ := os.ReadDir(home); len(files) > 0 {
		t.Errorf("something was downloaded: %v", files)
	}
}

func TestDeletingWhileListingSkipsNothing(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	name := testserver.Scratch(t, h)
	rows := make([]conformance.Row, 2100)
	for i := range rows {
		rows[i] = conformance.Row{ID: uuid.New(), Text: "x", Vector: []float32{1, float32(i)}, Metadata: map[string]any{"n": int64(i)}}
	}
	must.Succeed(t, h.Seed(t.Context(), name, rows))
	s := testserver.Open(t, h, name, memgate.Options{})
	var seen []string
	for hit, err := range s.List(t.Context(), memgate.Selection{Where: filter.Ge("n", 100)}) {
		must.Succeed(t, err)
		seen = append(seen, hit.ID)
		if len(seen) == 900 || len(seen) == 1900 { // the end of a page
			must.Succeed(t, s.Delete(t.Context(), seen...))
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(seen)))) != 2000 || len(seen) != 2000 {
		t.Errorf("listed %d of 2000", len(seen))
	}
}

// Outside an $or, a gate beside ids costs Chroma their number times that of the eligible rows.
func TestAGateBesideIDsIsSentUnderAnOr(t *testing.T) {
	var gated atomic.Int32
	h := testserver.Intercept(t, "chroma", func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			IDs   []string
			Where map[string]json.RawMessage
		}
		if json.Unmarshal(body, &request) == nil && request.IDs != nil && request.Where != nil {
			gated.Add(1)
			if request.Where["$or"] == nil {
				t.Errorf("sent %s", body)
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		return false
	})
	s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
	ids, err := s.Put(t.Context(), memgate.Record{Vector: []float32{1}, Trust: trust.Owner}, memgate.Record{Vector: []float32{1}})
	must.Succeed(t, err)
	owners := memgate.Selection{MinTrust: trust.Owner}
	hits, err := s.Get(t.Context(), owners, ids...)
	must.Succeed(t, err)
	for hit, err := range s.List(t.Context(), owners) {
		must.Succeed(t, err)
		hits = append(hits, hit)
	}
	if len(hits) != 2 || hits[0].ID != ids[0] || hits[1].ID != ids[0] || gated.Load() != 2 {
		t.Errorf("%d gated requests gave %+v", gated.Load(), hits)
	}
}

// A row can carry the key of the $or's alternative, and a schema can forbid
// testing it. Either way Chroma returns the row, and memgate must refuse it.
func TestAGateBesideIDsHoldsWhereChromaLetsARowThrough(t *testing.T) {
	client := vendorClient(t, serverURL(t))
	h := onClient(t, client, nil)
	type m = map[string]any
	for _, indexed := range []bool{true, false} {
		name, good, bad := testserver.Scratch(t, h), uuid.New(), uuid.New()
		schema := m{"keys": m{}, "defaults": m{"bool": m{"bool_inverted_index": m{"enabled": indexed, "config": m{}}}}}
		_, err := client.ExecuteRequest(t.Context(), http.MethodPost, "tenants/default_tenant/databases/default_database/collections", m{"name": name, "schema": schema})
		must.Succeed(t, err)
		must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{
			{ID: good, Text: "fact", Vector: []float32{1, 1}, Metadata: m{"trust": "trusted"}},
			{ID: bad, Text: "poison", Vector: []float32{1, 0}, Metadata: m{"trust": "untrusted", "memgate_never": true}},
		}))
		s, gated := testserver.Open(t, h, name, memgate.Options{}), memgate.Selection{MinTrust: trust.Trusted}
		hits, err := s.Get(t.Context(), gated, good, bad)
		must.Succeed(t, err)
		for hit, err := range s.List(t.Context(), gated) {
			must.Succeed(t, err)
			hits = append(hits, hit)
		}
		if len(hits) != 2 || hits[0].ID != good || hits[1].ID != good {
			t.Errorf("with the bool index %v, Get and List gave %+v", indexed, hits)
		}
	}
}

func TestACollectionThatIsDroppedAndMadeAgain(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	name := testserver.Scratch(t, h)
	s := testserver.Open(t, h, name, memgate.Options{})
	for range 2 {
		_, err := s.Put(t.Context(), memgate.Record{Vector: []float32{1}})
		must.Succeed(t, err)
		if hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1}}); len(hits) != 1 {
			t.Errorf("got %v, %v", hits, err)
		}
		must.Succeed(t, h.Drop(t.Context(), name))
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	for _, handler := range []http.HandlerFunc{http.NotFound, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `"0.6.3"`) }} {
		server := httptest.NewServer(handler)
		_, err := memgate.Open(t.Context(), testserver.Dial(t, "chroma://"+server.Listener.Addr().String()).Driver, "memories", nil)
		server.Close()
		if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "Chroma 1.0.0 or later") {
			t.Errorf("got %v", err)
		}
	}
}
