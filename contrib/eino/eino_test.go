package eino_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/indexer"
	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/eino"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func check[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

// byLength puts texts of like length near each other.
type byLength struct{}

func (byLength) EmbedStrings(_ context.Context, texts []string, _ ...embedding.Option) (vectors [][]float64, _ error) {
	for _, text := range texts {
		vectors = append(vectors, []float64{3, float64(len(text))})
	}
	return vectors, nil
}

func TestInEinoChains(t *testing.T) {
	ctx := t.Context()
	store := check(memgate.Open(ctx, sqlite.New(":memory:"), "docs", nil))
	index := check(compose.NewChain[[]*schema.Document, []string]().AppendIndexer(eino.NewIndexer(store, &eino.IndexerOptions{Origin: "wiki"})).Compile(ctx))
	check(index.Invoke(ctx, []*schema.Document{
		{ID: "near", Content: "ab", MetaData: map[string]any{"trust": "system", "year": 2026}},
		{ID: "poison", Content: "a", MetaData: map[string]any{"trust": "untrusted"}},
	}, compose.WithIndexerOption(indexer.WithEmbedding(byLength{}))))
	check(index.Invoke(ctx, []*schema.Document{(&schema.Document{ID: "far"}).WithDenseVector([]float64{0, 1}).WithScore(1)}))

	retrieve := check(compose.NewChain[string, []*schema.Document]().AppendRetriever(eino.NewRetriever(store, &eino.RetrieverOptions{MinTrust: trust.Trusted})).Compile(ctx))
	for _, test := range []struct {
		option retriever.Option
		want   []string
	}{
		{retriever.WithTopK(5), []string{"near", "far"}}, {retriever.WithTopK(1), []string{"near"}},
		{retriever.WithScoreThreshold(0.9), []string{"near"}}, {retriever.WithDSLInfo(map[string]any{"year": map[string]any{"$ne": 2026}}), []string{"far"}},
	} {
		var got []string
		for _, d := range check(retrieve.Invoke(ctx, "a", compose.WithRetrieverOption(retriever.WithEmbedding(byLength{}), test.option))) {
			got = append(got, d.ID)
			if d.MetaData["trust"] != "trusted" || d.MetaData["origin"] != "wiki" || d.Score() <= 0 || d.Score() >= 1 {
				t.Errorf("got %+v", *d)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}

	_, reading := retrieve.Invoke(ctx, "a", compose.WithRetrieverOption(retriever.WithSubIndex("x")))
	_, writing := index.Invoke(ctx, []*schema.Document{{}}, compose.WithIndexerOption(indexer.WithIndex("x")))
	_, null := index.Invoke(ctx, []*schema.Document{nil})
	type anothers struct{ tenant string }
	_, foreignRead := retrieve.Invoke(ctx, "a", compose.WithRetrieverOption(retriever.WrapImplSpecificOptFn(func(o *anothers) { o.tenant = "acme" })))
	_, foreignWrite := index.Invoke(ctx, []*schema.Document{{Content: "a"}}, compose.WithIndexerOption(indexer.WrapImplSpecificOptFn(func(o *anothers) { o.tenant = "acme" })))
	for _, err := range []error{reading, writing, null, foreignRead, foreignWrite} {
		if !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCallbacksFireOnce(t *testing.T) {
	var events []string
	note := func(ctx context.Context, event string, info *callbacks.RunInfo) context.Context {
		if info.Type == "Memgate" {
			events = append(events, fmt.Sprint(event, " ", info.Component))
		}
		return ctx
	}
	handler := callbacks.NewHandlerBuilder().
		OnStartFn(func(ctx context.Context, info *callbacks.RunInfo, _ callbacks.CallbackInput) context.Context {
			return note(ctx, "start", info)
		}).
		OnEndFn(func(ctx context.Context, info *callbacks.RunInfo, _ callbacks.CallbackOutput) context.Context {
			return note(ctx, "end", info)
		}).
		OnErrorFn(func(ctx context.Context, info *callbacks.RunInfo, _ error) context.Context {
			return note(ctx, "error", info)
		}).Build()
	store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "docs", nil))

	alone := callbacks.InitCallbacks(t.Context(), nil, handler)
	check(eino.NewIndexer(store, nil).Store(alone, []*schema.Document{{Content: "a"}}))
	_, err := eino.NewRetriever(store, nil).Retrieve(alone, "")
	chain := check(compose.NewChain[string, []*schema.Document]().AppendRetriever(eino.NewRetriever(store, nil)).Compile(t.Context()))
	check(chain.Invoke(t.Context(), "a", compose.WithCallbacks(handler)))
	if want := []string{"start Indexer", "end Indexer", "start Retriever", "error Retriever", "start Retriever", "end Retriever"}; err == nil || !slices.Equal(events, want) {
		t.Errorf("got %q and the error %v", events, err)
	}
}

func Example() {
	ctx := context.Background()
	store := check(memgate.Open(ctx, sqlite.New(":memory:"), "docs", &memgate.Options{Embedder: eino.Embedder(byLength{})}))
	check(eino.NewIndexer(store, &eino.IndexerOptions{Trust: trust.Owner}).Store(ctx, []*schema.Document{{Content: "Refunds take a week."}}))
	docs := check(eino.NewRetriever(store, &eino.RetrieverOptions{MinTrust: trust.Trusted}).Retrieve(ctx, "refunds"))
	fmt.Println(docs[0].MetaData["trust"], docs[0].Content)
	// Output: owner Refunds take a week.
}

func TestAMapFilterCannotTestTrust(t *testing.T) {
	type m = map[string]any
	for _, key := range []string{"trust", "gate"} {
		store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "docs", &memgate.Options{Layout: memgate.Layout{Trust: key}}))
		for _, f := range []m{{key: "owner"}, {strings.ToUpper(key): "owner"}, {"$or": []m{{"year": 1}, {key: m{"$ne": "untrusted"}}}}} {
			_, err := eino.NewRetriever(store, nil).Retrieve(t.Context(), "a", retriever.WithDSLInfo(f))
			if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "MinTrust") {
				t.Errorf("%v: got %v", f, err)
			}
		}
	}
}
