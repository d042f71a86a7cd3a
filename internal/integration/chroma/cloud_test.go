package chroma_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// pastCloud has the cases that store more than Cloud allows, and what they store.
var pastCloud = map[string]string{
	"15-no-laundering/too-many-authors": "a lineage of 1,000 authors",
	"20-limits/largest":                 "a text of 1 MiB",
	"20-limits/no-harm":                 "256 KiB of metadata",
}

func TestConformanceWithinCloudQuotas(t *testing.T) {
	h := testserver.Dial(t, newQuotas(t, toServer(t)).storeURL()).Harness
	// Quotas bound the size of a row, a filter, a batch and a page.
	cases := testserver.Union(testserver.Contract(), testserver.Scale(0), testserver.Rules(13, 18, 20), testserver.IfLong(conformance.Cases()))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			skipped, err := c.Check(t.Context(), h)
			for _, fixture := range skipped {
				t.Logf("skipped %q", fixture)
			}
			switch why := pastCloud[c.Name]; {
			case why == "":
				must.Succeed(t, err)
			case err == nil || !strings.Contains(strings.ToLower(err.Error()), "quota"):
				t.Errorf("got %v, want an error that names a quota", err)
			default:
				t.Skipf("Cloud has no room for %s: %v", why, err)
			}
		})
	}
}

// onCloud opens a new collection, and fails the test if any request breaches a quota.
func onCloud(t *testing.T, server http.Handler, opts memgate.Options) (*memgate.Store, *quotas) {
	q := newQuotas(t, server)
	t.Cleanup(func() {
		if n := q.breaches.Load(); n > 0 {
			t.Errorf("%d requests breached a quota", n)
		}
	})
	h := testserver.Dial(t, q.storeURL()).Harness
	return testserver.Open(t, h, testserver.Scratch(t, h), opts), q
}

func count(t *testing.T, s *memgate.Store, sel memgate.Selection) (n int) {
	t.Helper()
	for _, err := range s.List(t.Context(), sel) {
		must.Succeed(t, err)
		n++
	}
	return n
}

func numbered(n int, prefix string) map[string]any {
	metadata := map[string]any{}
	for i := range n {
		metadata[fmt.Sprint(prefix, i)] = "v"
	}
	return metadata
}

func TestCloudQuarantinesThousands(t *testing.T) {
	testserver.NeedLong(t, "sends thousands of rows in Cloud's small batches")
	s, _ := onCloud(t, toServer(t), memgate.Options{})
	records := []memgate.Record{{ID: "source", Vector: spiral(0)}, {ID: "other", Vector: spiral(1)}}
	for i := range 2100 {
		records = append(records, memgate.Record{Vector: spiral(i + 2), Sources: []memgate.Hit{{ID: "source", Trust: trust.Trusted}}})
	}
	_, err := s.Put(t.Context(), records...)
	must.Succeed(t, err)
	if n, err := s.Quarantine(t.Context(), memgate.ByID("source")); n != 2101 || err != nil {
		t.Fatalf("quarantined %d: %v", n, err)
	}
	if hits, err := s.Search(t.Context(), memgate.Query{Vector: spiral(0), MinTrust: trust.Trusted}); err != nil || len(hits) != 1 || hits[0].ID != "other" {
		t.Errorf("got %d hits, %v", len(hits), err)
	}
	if n, err := s.Release(t.Context(), memgate.ByID("source")); n != 2101 || err != nil {
		t.Fatalf("released %d: %v", n, err)
	}
	if n := count(t, s, memgate.Selection{MinTrust: trust.Trusted}); n != 2102 {
		t.Errorf("listed %d", n)
	}
}

func TestCloudRefusesAWholeBatchForOneRecord(t *testing.T) {
	s, _ := onCloud(t, toServer(t), memgate.Options{})
	for want, bad := range map[string]memgate.Record{
		"the text has 16385 bytes":   {Text: strings.Repeat("x", 16_385)},
		"the value of note has 4097": {Metadata: map[string]any{"note": strings.Repeat("x", 4097)}},
		"the value of memgate_extra": {Metadata: numbered(500, "key")},
	} {
		bad.Vector = spiral(0)
		_, err := s.Put(t.Context(), append(slices.Repeat([]memgate.Record{{Vector: spiral(1)}}, 400), bad)...)
		at, named := errors.AsType[*memgate.RecordError](err)
		if !errors.Is(err, memgate.ErrInvalid) || !named || at.Index != 400 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if n := count(t, s, memgate.Selection{}); n != 0 {
		t.Errorf("%d records were stored", n)
	}
}

func TestCloudHasRoomToQuarantineTheLargestRecord(t *testing.T) {
	for name, filler := range map[string]string{"plain ids": "x", "ids that JSON escapes": "\x01"} {
		t.Run(name, func(t *testing.T) {
			s, _ := onCloud(t, toServer(t), memgate.Options{SealKeys: [][]byte{make([]byte, 32)}})
			largest := memgate.Record{ID: "largest", Text: strings.Repeat("x", 16_384), Vector: spiral(0), Metadata: numbered(100, "key")}
			largest.Metadata[strings.Repeat("k", 37)], largest.Metadata["a"] = "v", strings.Repeat("x", 4096)
			must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Trusted))
			var sources []memgate.Record
			for i := range 34 {
				sources = append(sources, memgate.Record{ID: fmt.Sprintf("%02d%s", i, strings.Repeat(filler, 126)), Vector: spiral(i + 1)})
			}
			ids, err := s.Put(memgate.WithAuthor(t.Context(), "ann"), sources...)
			must.Succeed(t, err)
			largest.Sources, err = s.Get(t.Context(), memgate.Selection{}, ids...)
			must.Succeed(t, err)
			_, err = s.Put(t.Context(), largest)
			must.Succeed(t, err)
			for held := range slices.Chunk(ids, 17) {
				_, err = s.Quarantine(t.Context(), memgate.ByID(held...))
				must.Succeed(t, err)
			}
			check := func(want trust.Level) {
				t.Helper()
				hits, err := s.Get(t.Context(), memgate.Selection{}, "largest")
				must.Succeed(t, err)
				if hits[0].Trust != want || !maps.Equal(hits[0].Metadata, largest.Metadata) {
					t.Errorf("it is %s with %d keys, want %s", hits[0].Trust, len(hits[0].Metadata), want)
				}
			}
			check(trust.Untrusted)
			_, err = s.Release(t.Context(), memgate.ByID(ids[:33]...))
			must.Succeed(t, err)
			check(trust.Untrusted)
			_, err = s.Release(t.Context(), memgate.ByID(ids[33]))
			must.Succeed(t, err)
			check(trust.Trusted)
		})
	}
}

func TestCloudReplacesEveryKey(t *testing.T) {
	s, _ := onCloud(t, toServer(t), memgate.Options{})
	for _, prefix := range []string{"old", "new"} {
		want := numbered(15, prefix)
		_, err := s.Put(t.Context(), memgate.Record{ID: "note", Vector: spiral(0), Metadata: want})
		must.Succeed(t, err)
		if hits, err := s.Get(t.Context(), memgate.Selection{}, "note"); err != nil || !maps.Equal(hits[0].Metadata, want) {
			t.Errorf("got %+v, %v", hits, err)
		}
	}
}

func TestCloudQuarantinesTheRestBesideARowWithNoRoom(t *testing.T) {
	h := testserver.Dial(t, newQuotas(t, toServer(t)).storeURL()).Harness
	name := testserver.Scratch(t, h)
	must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{
		{ID: "odd", Text: "x", Vector: spiral(0), Metadata: map[string]any{"trust": strings.Repeat("x", 4096)}},
		{ID: "plain", Text: "x", Vector: spiral(1)},
	}))
	s := testserver.Open(t, h, name, memgate.Options{})
	_, err := s.Quarantine(t.Context(), filter.Not(memgate.ByID("none")))
	if n := count(t, s, memgate.Selection{MinTrust: trust.Trusted}); n != 0 || !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), `"odd"`) {
		t.Errorf("%d records are left, after the error %v", n, err)
	}
}

func TestCloudKeepsTheGateInALongFilter(t *testing.T) {
	s, _ := onCloud(t, toServer(t), memgate.Options{})
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Owner))
	var tests []filter.Expr
	for key := range numbered(12, "key") {
		tests = append(tests, filter.Eq(key, "v"))
	}
	_, err := s.Put(t.Context(),
		memgate.Record{ID: "poison", Vector: spiral(0), Metadata: numbered(12, "key"), Trust: trust.Untrusted},
		memgate.Record{ID: "most", Vector: spiral(1), Metadata: numbered(11, "key")},
		memgate.Record{ID: "all", Vector: spiral(2), Metadata: numbered(12, "key")})
	must.Succeed(t, err)
	gate, err := s.Explain(t.Context(), memgate.Selection{MinTrust: trust.Trusted})
	must.Succeed(t, err)
	for want, where := range map[int]filter.Expr{1: filter.And(tests...), 2: filter.Or(tests...)} {
		hits, err := s.Search(t.Context(), memgate.Query{Vector: spiral(0), MinTrust: trust.Trusted, Where: where})
		if err != nil || len(hits) != want || slices.ContainsFunc(hits, func(h memgate.Hit) bool { return h.ID == "poison" || want == 1 && h.ID != "all" }) {
			t.Errorf("got %+v, %v", hits, err)
		}
		if native, err := s.Explain(t.Context(), memgate.Selection{MinTrust: trust.Trusted, Where: where}); !strings.Contains(native, gate) {
			t.Errorf("%s lacks the gate %s: %v", native, gate, err)
		}
	}
}

// The token row logs changes of tier, and a revocation must not fail for want of room there.
func TestCloudTakesManyChangesOfTier(t *testing.T) {
	s, _ := onCloud(t, toServer(t), memgate.Options{})
	for i := range 45 {
		must.Succeed(t, s.SetTier(t.Context(), fmt.Sprint("author ", i), trust.Untrusted))
	}
}

func TestCloudListsEveryRowThatDeletesMove(t *testing.T) {
	var s *memgate.Store
	var ids []string
	var armed atomic.Bool
	server := toServer(t)
	s, _ = onCloud(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var get struct{ Offset, Limit int }
		if peek(r, &get) == nil && get.Offset > 0 && get.Limit == 300 && armed.Swap(false) {
			if err := s.Delete(r.Context(), ids[:100]...); err != nil {
				t.Error(err)
			}
		}
		server.ServeHTTP(w, r)
	}), memgate.Options{})
	records := make([]memgate.Record, 700)
	for i := range records {
		records[i].Vector = []float32{1, float32(i) / 100}
	}
	ids, err := s.Put(t.Context(), records...)
	must.Succeed(t, err)
	armed.Store(true)
	// The graph gives the last 300, so only the listing can find those after the deleted ones.
	hits, err := s.Search(t.Context(), memgate.Query{Vector: records[699].Vector, Limit: 1000})
	if len(hits) != 600 || err != nil || armed.Load() {
		t.Errorf("got %d of the 600 that are left: %v", len(hits), err)
	}
}

func TestCloudTakesTurnsAndWaitsWhenBusy(t *testing.T) {
	var refusals atomic.Int32
	server := toServer(t)
	s, q := onCloud(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if op := path.Base(r.URL.Path); (op == "query" || op == "add") && refusals.Add(1) <= 30 {
			refuse(w, http.StatusTooManyRequests, "ChromaError", "other clients are busy")
			return
		}
		server.ServeHTTP(w, r)
	}), memgate.Options{})
	must.Succeed(t, s.Prepare(t.Context()))
	useAtOnce(t, s, 40)
	if n := q.busy.Load(); n > 0 {
		t.Errorf("%d requests came while ten were under way", n)
	}
}

func useAtOnce(t *testing.T, s *memgate.Store, callers int) {
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			_, err := s.Put(t.Context(), memgate.Record{Vector: spiral(i)})
			if err == nil {
				_, err = s.Search(t.Context(), memgate.Query{Vector: spiral(i), Limit: 1, MinTrust: trust.Trusted})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if n := count(t, s, memgate.Selection{}); n != callers {
		t.Errorf("%d of %d records were stored", n, callers)
	}
}
