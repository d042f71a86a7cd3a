// Package eino makes a [memgate.TrustAwareStore] an eino retriever and indexer.
//
// Retrieved documents show trust and origin in their metadata, under the layout's
// keys. On a document that is stored, trust can lower its label and never raise it.
package eino

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components"
	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/indexer"
	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/schema"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/document"
	"github.com/memgate/memgate/trust"
)

// RetrieverOptions configures a retriever. Every field is optional.
type RetrieverOptions struct {
	// MinTrust is the gate. Without it everything comes back.
	MinTrust trust.Level
	// TopK is the number of documents when a call names none. The default is 10.
	TopK int
	// Hybrid and Diversity are as in a [memgate.Query].
	Hybrid    bool
	Diversity float64
}

// NewRetriever returns a retriever over store. It honours TopK, ScoreThreshold,
// Embedding, and DSLInfo as a map filter. A filter on the trust key, an index, or
// another implementation's option is an error. opts may be nil.
func NewRetriever(store memgate.TrustAwareStore, opts *RetrieverOptions) retriever.Retriever {
	if opts == nil {
		opts = &RetrieverOptions{}
	}
	return reader{store, document.KeysOf(store), *opts}
}

const defaultTopK = 10

type reader struct {
	store memgate.TrustAwareStore
	keys  document.Keys
	opts  RetrieverOptions
}

func (r reader) Retrieve(ctx context.Context, query string, opts ...retriever.Option) ([]*schema.Document, error) {
	o := retriever.GetCommonOptions(&retriever.Options{TopK: new(cmp.Or(r.opts.TopK, defaultTopK))}, opts...)
	ctx = callbacks.EnsureRunInfo(ctx, r.GetType(), components.ComponentOfRetriever)
	ctx = callbacks.OnStart(ctx, &retriever.CallbackInput{Query: query, TopK: *o.TopK, ScoreThreshold: o.ScoreThreshold})
	var docs []*schema.Document
	err := unhonoured(o.Index != nil || o.SubIndex != nil, opts)
	if err == nil {
		docs, err = r.retrieve(ctx, query, o)
	}
	return docs, finish(ctx, &retriever.CallbackOutput{Docs: docs}, err)
}

func (r reader) retrieve(ctx context.Context, query string, o *retriever.Options) ([]*schema.Document, error) {
	where, err := r.keys.Filter(o.DSLInfo)
	if err != nil {
		return nil, fmt.Errorf("memgate/eino: %w", err)
	}
	q := memgate.Query{Text: query, Limit: *o.TopK, MinTrust: r.opts.MinTrust, Where: where, Hybrid: r.opts.Hybrid, Diversity: r.opts.Diversity}
	if o.ScoreThreshold != nil {
		q.MinScore = cmp.Or(*o.ScoreThreshold, -math.SmallestNonzeroFloat64) // since 0 would be no limit
	}
	if q.Limit == 0 {
		return nil, fmt.Errorf("memgate/eino: %w: TopK is 0", memgate.ErrInvalid)
	}
	if o.Embedding != nil {
		q.Vector, err = Embedder(o.Embedding).EmbedQuery(ctx, query)
		if err != nil {
			return nil, err
		}
	}
	hits, err := r.store.Search(ctx, q)
	var docs []*schema.Document
	for _, h := range hits {
		docs = append(docs, (&schema.Document{ID: h.ID, Content: h.Text, MetaData: r.keys.Metadata(h)}).WithScore(h.Score))
	}
	return docs, err
}

// IndexerOptions configures an indexer. Every field is optional.
type IndexerOptions struct {
	// Trust and Origin are stamped on every document.
	Trust  trust.Level
	Origin string
}

// NewIndexer returns an indexer over store. It honours Embedding, and a
// document's own dense vector. An index, or another implementation's option, is
// an error. opts may be nil.
func NewIndexer(store memgate.TrustAwareStore, opts *IndexerOptions) indexer.Indexer {
	if opts == nil {
		opts = &IndexerOptions{}
	}
	return writer{store, document.KeysOf(store), *opts}
}

type writer struct {
	store memgate.TrustAwareStore
	keys  document.Keys
	opts  IndexerOptions
}

func (w writer) Store(ctx context.Context, docs []*schema.Document, opts ...indexer.Option) ([]string, error) {
	o := indexer.GetCommonOptions(&indexer.Options{}, opts...)
	ctx = callbacks.EnsureRunInfo(ctx, w.GetType(), components.ComponentOfIndexer)
	ctx = callbacks.OnStart(ctx, &indexer.CallbackInput{Docs: docs})
	var ids []string
	err := unhonoured(o.Index != nil || len(o.SubIndexes) > 0, opts)
	if err == nil {
		ids, err = w.put(ctx, docs, o)
	}
	return ids, finish(ctx, &indexer.CallbackOutput{IDs: ids}, err)
}

func (w writer) put(ctx context.Context, docs []*schema.Document, o *indexer.Options) ([]string, error) {
	records := make([]memgate.Record, len(docs))
	texts := make([]string, len(docs))
	for i, doc := range docs {
		if doc == nil {
			return nil, fmt.Errorf("memgate/eino: %w: document %d is nil", memgate.ErrInvalid, i)
		}
		texts[i] = doc.Content
		records[i] = w.keys.Absorb(memgate.Record{
			ID: doc.ID, Text: doc.Content, Vector: narrow(doc.DenseVector()), Metadata: doc.MetaData, Trust: w.opts.Trust, Origin: w.opts.Origin,
		})
		// eino keeps these in the metadata.
		delete(records[i].Metadata, "_score")
		delete(records[i].Metadata, "_dense_vector")
	}
	if o.Embedding != nil && len(docs) > 0 {
		vectors, err := Embedder(o.Embedding).EmbedDocuments(ctx, texts)
		if err != nil {
			return nil, err
		}
		for i := range records {
			records[i].Vector = vectors[i]
		}
	}
	return w.store.Put(ctx, records...)
}

// Embedder makes an eino embedder one for memgate's Options.
func Embedder(e embedding.Embedder) memgate.Embedder { return embedder{e} }

type embedder struct{ eino embedding.Embedder }

func (e embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	wide, err := e.eino.EmbedStrings(ctx, texts)
	if err == nil && (len(wide) != len(texts) || slices.ContainsFunc(wide, func(v []float64) bool { return len(v) == 0 })) {
		err = fmt.Errorf("not every one of %d texts got a vector", len(texts))
	}
	if err != nil {
		return nil, fmt.Errorf("memgate/eino: %w: embedder: %w", memgate.ErrUnavailable, err)
	}
	vectors := make([][]float32, len(wide))
	for i, v := range wide {
		vectors[i] = narrow(v)
	}
	return vectors, nil
}

func (e embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	vectors, err := e.EmbedDocuments(ctx, []string{text})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func narrow(wide []float64) []float32 {
	v := make([]float32, len(wide))
	for i, x := range wide {
		v[i] = float32(x)
	}
	return v
}
