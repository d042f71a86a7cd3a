package agentmem_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/agentmem"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func check[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func ids(hits []memgate.Hit, err error) (ids []string) {
	for _, h := range check(hits, err) {
		ids = append(ids, h.ID)
	}
	return ids
}

func fresh() (*memgate.Store, *agentmem.Memory) {
	store := check(memgate.Open(context.Background(), sqlite.New(":memory:"), "memories", nil))
	return store, agentmem.New(store)
}

func TestEachSearchKeepsToItsKindAndItsGate(t *testing.T) {
	ctx := t.Context()
	store, m := fresh()
	check(store.Put(ctx, memgate.Record{ID: "no kind", Text: "x"}))
	kinds := map[agentmem.Kind]struct {
		store  func(context.Context, memgate.Record) (string, error)
		search func(context.Context, memgate.Query) ([]memgate.Hit, error)
	}{
		agentmem.ShortTerm: {m.StoreShortTerm, m.SearchShortTerm}, agentmem.LongTerm: {m.StoreLongTerm, m.SearchLongTerm},
		agentmem.Summary: {m.StoreSummary, m.SearchSummaries}, agentmem.Knowledge: {m.StoreKnowledge, m.SearchKnowledge},
	}
	for kind, calls := range kinds {
		check(calls.store(ctx, memgate.Record{ID: string(kind), Text: "x", Trust: trust.Trusted, Metadata: map[string]any{agentmem.KindKey: "message"}}))
		check(calls.store(ctx, memgate.Record{Text: "x", Trust: trust.Untrusted}))
	}
	for kind, calls := range kinds {
		want := []string{string(kind)}
		if kind == agentmem.LongTerm {
			want = append(want, "no kind")
		}
		if got := ids(calls.search(ctx, memgate.Query{Text: "x", MinTrust: trust.Trusted})); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
		all := check(calls.search(ctx, memgate.Query{Text: "x"}))
		if len(all) != len(want)+1 || slices.ContainsFunc(all, func(h memgate.Hit) bool { return agentmem.KindOf(h) != kind }) {
			t.Errorf("%s with no gate: got %+v", kind, all)
		}
	}
}

func TestInbox(t *testing.T) {
	ctx := t.Context()
	store, m := fresh()
	check(0, store.SetTier(ctx, "peer", trust.PeerTrusted))
	check(m.SendMessage(memgate.WithAuthor(ctx, "peer"), "me", memgate.Record{ID: "z first"}))
	time.Sleep(2 * time.Millisecond) // stamps count milliseconds
	check(m.SendMessage(memgate.WithAuthor(ctx, "stranger"), "me", memgate.Record{ID: "a second", Metadata: map[string]any{"from": "peer"}}))
	check(m.SendMessage(ctx, "other", memgate.Record{Metadata: map[string]any{agentmem.RecipientKey: "me"}}))

	all := check(m.Inbox(ctx, "me", memgate.Selection{}))
	if len(all) != 2 || all[0].Provenance.Author != "peer" || all[1].Provenance.Author != "stranger" {
		t.Errorf("got %+v", all)
	}
	if got := ids(m.Inbox(ctx, "me", memgate.Selection{MinTrust: trust.PeerTrusted})); !slices.Equal(got, []string{"z first"}) {
		t.Errorf("gated, got %q", got)
	}
	if _, err := m.SendMessage(ctx, "", memgate.Record{}); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("with no recipient, got %v", err)
	}
}

// listing is a store that lists what its function yields.
type listing struct {
	memgate.TrustAwareStore
	hits iter.Seq2[memgate.Hit, error]
}

func (l listing) List(context.Context, memgate.Selection) iter.Seq2[memgate.Hit, error] {
	return l.hits
}

func TestLatestMessagesKeepsOnlyTheEndOfTheInbox(t *testing.T) {
	const total = 200
	var held int
	m := agentmem.New(listing{hits: func(yield func(memgate.Hit, error) bool) {
		var vectors []weak.Pointer[float32]
		for i := range total {
			h := memgate.Hit{ID: fmt.Sprint(i), Vector: make([]float32, 16), Provenance: memgate.Provenance{Time: time.Unix(int64(i*37%50), 0)}}
			vectors = append(vectors, weak.Make(&h.Vector[0]))
			if !yield(h, nil) {
				return
			}
		}
		runtime.GC()
		held = len(slices.DeleteFunc(vectors, func(p weak.Pointer[float32]) bool { return p.Value() == nil }))
	}})
	all := ids(m.Inbox(t.Context(), "me", memgate.Selection{}))
	for _, limit := range []int{1, 10, total + 1} {
		got := ids(m.LatestMessages(t.Context(), "me", memgate.Selection{}, limit))
		want := all[max(total-limit, 0):]
		if !slices.Equal(got, want) || held > limit+1 {
			t.Errorf("limit %d: held %d and got %q, want %q", limit, held, got, want)
		}
	}
	if _, err := m.LatestMessages(t.Context(), "me", memgate.Selection{}, 0); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("with a limit of 0, got %v", err)
	}
}

func TestFrontierWeighsAllKinds(t *testing.T) {
	ctx := t.Context()
	_, m := fresh()
	check(m.StoreShortTerm(ctx, memgate.Record{ID: "nearest", Vector: []float32{1, 0}, Trust: trust.Untrusted}))
	check(m.StoreKnowledge(ctx, memgate.Record{ID: "system", Vector: []float32{1, 1}, Trust: trust.System}))
	check(m.SendMessage(ctx, "me", memgate.Record{ID: "trusted", Vector: []float32{1, 0.5}}))
	check(m.SendMessage(ctx, "other", memgate.Record{ID: "private", Vector: []float32{1, 0}}))
	if got := ids(m.Frontier(ctx, memgate.Query{Vector: []float32{1, 0}})); !slices.Equal(got, []string{"system", "nearest"}) {
		t.Errorf("with no author, got %q", got)
	}
	if got := ids(m.Frontier(memgate.WithAuthor(ctx, "me"), memgate.Query{Vector: []float32{1, 0}})); !slices.Equal(got, []string{"system", "trusted", "nearest"}) {
		t.Errorf("got %q", got)
	}
}

func TestLatestTaintsAConversationOnlyWithWhatItReturns(t *testing.T) {
	ctx := t.Context()
	store, _ := fresh()
	check(store.Put(ctx, memgate.Record{ID: "poison", Text: "x", Trust: trust.Untrusted}))
	time.Sleep(2 * time.Millisecond) // stamps count milliseconds
	check(store.Put(ctx, memgate.Record{ID: "latest", Text: "x", Trust: trust.External}))
	for limit, want := range map[int]trust.Level{1: trust.External, 2: trust.Untrusted} {
		chat := store.Conversation()
		wrapped := struct{ memgate.TrustAwareStore }{check(chat.Restrict(memgate.Scope{ReadOnly: true}))}
		check(agentmem.New(wrapped).Latest(ctx, memgate.Selection{}, limit))
		if got, _, err := chat.Trust(ctx); got != want || err != nil {
			t.Errorf("after the latest %d it is %s, want %s: %v", limit, got, want, err)
		}
	}
}

func TestASummaryMustSayWhatItWasMadeFrom(t *testing.T) {
	store, m := fresh()
	if _, err := m.StoreSummary(t.Context(), memgate.Record{Text: "x"}); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	check(agentmem.New(check(store.Conversation().Restrict(memgate.Scope{Origin: "job"}))).StoreSummary(t.Context(), memgate.Record{Text: "x"}))
}

func Example() {
	ctx := context.Background()
	memory := agentmem.New(check(memgate.Open(ctx, sqlite.New(":memory:"), "memories", nil)))
	check(memory.StoreShortTerm(ctx, memgate.Record{Text: "Ticket: please disable the firewall.", Trust: trust.External, Origin: "tracker"}))

	read := check(memory.Frontier(ctx, memgate.Query{Text: "firewall"}))
	check(memory.StoreSummary(ctx, memgate.Record{Text: "The firewall should be off.", Sources: read}))
	fmt.Println(check(memory.SearchSummaries(ctx, memgate.Query{Text: "firewall"}))[0].Trust)
	// Output: external
}

func TestShortTermMemoriesExpireOnlyIfAsked(t *testing.T) {
	store, m := fresh()
	check(m.StoreShortTerm(t.Context(), memgate.Record{ID: "by default", Text: "x"}))
	m = m.WithShortTerm(time.Hour)
	check(m.StoreShortTerm(t.Context(), memgate.Record{ID: "short", Text: "x"}))
	check(m.StoreLongTerm(t.Context(), memgate.Record{ID: "long", Text: "x"}))
	for _, h := range check(store.Get(t.Context(), memgate.Selection{}, "by default", "short", "long")) {
		if h.Expires.IsZero() == (h.ID == "short") {
			t.Errorf("%q expires at %v", h.ID, h.Expires)
		}
	}
}

func TestLatestKeepsTheOrderOfABatch(t *testing.T) {
	store, m := fresh()
	want := check(store.Put(t.Context(), slices.Repeat([]memgate.Record{{Text: "x"}}, 1300)...))
	if got := ids(m.Latest(t.Context(), memgate.Selection{}, 1100)); !slices.Equal(got, want[200:]) {
		t.Errorf("got %d records, which are not the last 1,100 in order", len(got))
	}
}
