// Package eino makes a [memgate.TrustAwareStore] an eino retriever and indexer.
//
// Retrieved documents show trust and origin in their metadata. On a document
// that is stored, trust in its metadata can lower its label and never raise it.
package eino

import (
	"context"
	"fmt"
	"slices"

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
}

// NewRetriever returns a retriever over store. It honours TopK, ScoreThreshold,
// Embedding, and DSLInfo as a map filter. An index is an error. opts may be nil.
func NewRetriever(store memgate.TrustAwareStore, opts *RetrieverOptions) retriever.Retriever {
	if opts == nil {
		opts = &RetrieverOptions{}
	}
	return reader{store, *opts}
}

type reader struct {
	store memgate.TrustAwareStore
	opts  RetrieverOptions
}

var errIndex = fmt.Errorf("memgate/eino: %w: cannot honour an index or a sub-index: open a store for each", memgate.ErrInvalid)

func (r reader) Retrieve(ctx context.Context, query string, opts ...retriever.Option) ([]*schema.Document, error) {
	o := retriever.GetCommonOptions(&retriever.Options{}, opts...)
	if o.Index != nil || o.SubIndex != nil {
		return nil, errIndex
	}
	where, err := document.Filter(o.DSLInfo)
	if err != nil {
		return nil, fmt.Errorf("memgate/eino: %w", err)
	}
	q := memgate.Query{Text: query, Limit: r.opts.TopK, MinTrust: r.opts.MinTrust, Where: where}
	if o.TopK != nil {
		if q.Limit = *o.TopK; q.Limit == 0 {
			return nil, fmt.Errorf("memgate/eino: %w: TopK is 0", memgate.ErrInvalid)
		}
	}
	if o.Embedding != nil {
		if q.Vector, err = Embedder(o.Embedding).EmbedQuery(ctx, query); err != nil {
			return nil, err
		}
	}
	hits, err := r.store.Search(ctx, q)
	var docs []*schema.Document
	for _, h := range hits {
		if o.ScoreThreshold == nil || h.Score >= *o.ScoreThreshold {
			docs = append(docs, (&schema.Document{ID: h.ID, Content: h.Text, MetaData: document.Metadata(h)}).WithScore(h.Score))
		}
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
// document's own dense vector. An index is an error. opts may be nil.
func NewIndexer(store memgate.TrustAwareStore, opts *IndexerOptions) indexer.Indexer {
	if opts == nil {
		opts = &IndexerOptions{}
	}
	return writer{store, *opts}
}

type writer struct {
	store memgate.TrustAwareStore
	opts  IndexerOptions
}

func (w writer) Store(ctx context.Context, docs []*schema.Document, opts ...indexer.Option) ([]string, error) {
	o := indexer.GetCommonOptions(&indexer.Options{}, opts...)
	if o.Index != nil || len(o.SubIndexes) > 0 {
		return nil, errIndex
	}
	records, texts := make([]memgate.Record, len(docs)), make([]string, len(docs))
	for i, doc := range docs {
		if doc == nil {
			return nil, fmt.Errorf("memgate/eino: %w: document %d is nil", memgate.ErrInvalid, i)
		}
		texts[i], records[i] = doc.Content, document.Absorb(memgate.Record{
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
