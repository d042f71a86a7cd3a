package langchaingo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tmc/langchaingo/schema"
	"github.com/tmc/langchaingo/vectorstores"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/langchaingo"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/wordvec"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func check[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func fresh(opts *langchaingo.Options) *langchaingo.Store {
	return langchaingo.New(check(memgate.Open(context.Background(), sqlite.New(":memory:"), "docs", &memgate.Options{Embedder: wordvec.Embedder{}})), opts)
}

func doc(text string, pairs ...any) schema.Document {
	d := schema.Document{PageContent: text, Metadata: map[string]any{}}
	for pair := range slices.Chunk(pairs, 2) {
		d.Metadata[pair[0].(string)] = pair[1]
	}
	return d
}

func finds(t *testing.T, s *langchaingo.Store, want string, options ...vectorstores.Option) {
	t.Helper()
	var got []string
	for _, d := range check(s.SimilaritySearch(t.Context(), "red", 10, options...)) {
		got = append(got, d.PageContent)
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		t.Errorf("found %q, want %q", got, want)
	}
}

// constant embeds every text as "red".
type constant struct{ wordvec.Embedder }

func (c constant) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return c.Embedder.EmbedDocuments(ctx, slices.Repeat([]string{"red"}, len(texts)))
}

func TestOptionsAreHonoured(t *testing.T) {
	ctx := t.Context()
	s := fresh(&langchaingo.Options{IDKey: "source"})
	check(s.AddDocuments(ctx, []schema.Document{doc("stale", "source", 1), doc("blue", "year", 2020)}))
	check(s.AddDocuments(ctx, []schema.Document{doc("red", "source", 1, "year", 2026), doc("duplicate")},
		vectorstores.WithDeduplicater(func(_ context.Context, d schema.Document) bool { return d.PageContent == "duplicate" })))
	check(s.AddDocuments(ctx, []schema.Document{doc("crimson", "source", 1)}, vectorstores.WithNameSpace("other"), vectorstores.WithEmbedder(constant{})))
	finds(t, s, "blue crimson red")
	finds(t, s, "crimson", vectorstores.WithNameSpace("other"))
	finds(t, s, "crimson red", vectorstores.WithScoreThreshold(0.9))
	type m = map[string]any
	for _, f := range []any{
		m{"year": 2026}, m{"year": []int{1, 2026}}, m{"year": m{"$gt": 2020, "$lte": 2026}}, filter.Eq("year", 2026.0),
		m{"$or": []m{{"year": 1}, {"$and": []m{{"source": 1}, {"nameSpace": m{"$nin": []string{"other"}}}}}}},
	} {
		finds(t, s, "red", vectorstores.WithFilters(f))
	}
}

func TestMapFiltersLookInsideListsAndObjects(t *testing.T) {
	type m = map[string]any
	s := fresh(nil)
	check(s.AddDocuments(t.Context(), []schema.Document{
		doc("list", "tags", []string{"x", "y"}), doc("word", "tags", "x"), doc("nested", "doc", m{"lang": "en"}), doc("dotted", "doc.lang", "en"),
	}))
	finds(t, s, "list word", vectorstores.WithFilters(m{"tags": "x"}))
	finds(t, s, "dotted nested", vectorstores.WithFilters(m{"tags": m{"$nin": []string{"x"}}}))
	finds(t, s, "list", vectorstores.WithFilters(m{"tags": m{"$contains": "x"}}))
	finds(t, s, "dotted nested", vectorstores.WithFilters(m{"doc.lang": "en"}))
	finds(t, s, "word", vectorstores.WithFilters(filter.Eq("tags", "x")))
}

func TestTheUsersOwnTrustAndOriginStay(t *testing.T) {
	layout := memgate.Layout{Trust: "gate", Origin: "channel"}
	store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "docs", &memgate.Options{Embedder: wordvec.Embedder{}, Layout: layout}))
	s := langchaingo.New(check(store.Restrict(memgate.Scope{MaxTrust: trust.System})), &langchaingo.Options{MinTrust: trust.Trusted})
	check(s.AddDocuments(t.Context(), []schema.Document{doc("red", "trust", "Smith Family", "origin", "Peru", "channel", "web"), doc("low", "gate", "untrusted")}))
	finds(t, s, "red", vectorstores.WithFilters(map[string]any{"trust": "Smith Family", "origin": "Peru"}))
	want := map[string]any{"trust": "Smith Family", "origin": "Peru", "gate": "trusted", "channel": "web"}
	if got := check(s.SimilaritySearch(t.Context(), "red", 5)); len(got) != 1 || !maps.Equal(got[0].Metadata, want) {
		t.Errorf("got %v", got)
	}
}

func TestAMapFilterCannotTestTrust(t *testing.T) {
	type m = map[string]any
	for _, key := range []string{"trust", "gate"} {
		store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "docs", &memgate.Options{Layout: memgate.Layout{Trust: key}}))
		for _, over := range []memgate.TrustAwareStore{store, check(store.Restrict(memgate.Scope{MaxTrust: trust.System})), store.Conversation()} {
			for _, f := range []any{m{key: "owner"}, map[string]string{strings.ToUpper(key): "owner"}, m{"$or": []m{{"year": 1}, {key: m{"$ne": "untrusted"}}}}} {
				_, err := langchaingo.New(over, nil).SimilaritySearch(t.Context(), "red", 1, vectorstores.WithFilters(f))
				if !errors.Is(err, memgate.ErrInvalid) || !errors.Is(err, filter.ErrTrustKey) || !strings.Contains(err.Error(), "MinTrust") {
					t.Errorf("%v over a %T: got %v", f, over, err)
				}
			}
		}
	}
}

func TestWhatCannotBeHonouredIsAnError(t *testing.T) {
	s := fresh(&langchaingo.Options{IDKey: "source"})
	type m = map[string]any
	for i, option := range []vectorstores.Option{
		vectorstores.WithFilters("year > 1"), vectorstores.WithFilters(m{"a": m{"$regex": "x"}}), vectorstores.WithFilters(m{"$not": m{}}),
		vectorstores.WithFilters(m{"must": []m{{"key": "a"}}}), vectorstores.WithFilters(m{"a": m{"$gt": "x"}}), vectorstores.WithFilters(m{"a": nil}),
		vectorstores.WithScoreThreshold(2), vectorstores.WithDeduplicater(func(context.Context, schema.Document) bool { return false }),
	} {
		if _, err := s.SimilaritySearch(t.Context(), "red", 1, option); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("search option %d: got %v", i, err)
		}
	}
	_, threshold := s.AddDocuments(t.Context(), []schema.Document{doc("a")}, vectorstores.WithScoreThreshold(0.5))
	_, id := s.AddDocuments(t.Context(), []schema.Document{doc("a", "source", []int{1})})
	if !errors.Is(threshold, memgate.ErrInvalid) || !errors.Is(id, memgate.ErrInvalid) {
		t.Errorf("adding gave %v and %v", threshold, id)
	}
}

func TestADocumentCanOnlyLowerItsTrust(t *testing.T) {
	for claim, want := range map[any]string{"system": "trusted", trust.External: "external", "TRUSTED": "untrusted", 8: "untrusted"} {
		s := fresh(nil)
		check(s.AddDocuments(t.Context(), []schema.Document{doc("red", "trust", claim, "origin", "web")}))
		if got := check(s.SimilaritySearch(t.Context(), "red", 1))[0].Metadata; got["trust"] != want || got["origin"] != "web" {
			t.Errorf("the claim %v gave %v", claim, got)
		}
	}
}

func Example() {
	ctx := context.Background()
	store := check(memgate.Open(ctx, sqlite.New(":memory:"), "docs", nil))
	crawler := langchaingo.New(store, &langchaingo.Options{Trust: trust.Untrusted, Origin: "web"})
	check(crawler.AddDocuments(ctx, []schema.Document{{PageContent: "Refunds go to wallet 0xBAD."}}))

	retriever := vectorstores.ToRetriever(langchaingo.New(store, &langchaingo.Options{MinTrust: trust.Trusted}), 4)
	fmt.Println(len(check(retriever.GetRelevantDocuments(ctx, "refunds"))))
	// Output: 0
}

func TestWhatIsBelowTheThresholdTaintsNoConversation(t *testing.T) {
	store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "docs", &memgate.Options{Embedder: wordvec.Embedder{}}))
	check(store.Put(t.Context(), memgate.Record{Text: "red"}, memgate.Record{Text: "blue", Trust: trust.Untrusted}))
	conversation := store.Conversation()
	finds(t, langchaingo.New(conversation, &langchaingo.Options{Hybrid: true}), "red", vectorstores.WithScoreThreshold(0.9))
	if level, _, err := conversation.Trust(t.Context()); level != trust.Trusted || err != nil {
		t.Errorf("the conversation is %s (%v)", level, err)
	}
}
