// Package langchaingo makes a [memgate.TrustAwareStore] a langchaingo vector store.
//
// Returned documents show trust and origin in their metadata, under the layout's
// keys. On a document that is added, trust can lower its label and never raise it.
package langchaingo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/tmc/langchaingo/schema"
	"github.com/tmc/langchaingo/vectorstores"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/document"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Options configures a [Store]. Every field is optional.
type Options struct {
	// MinTrust is the gate of every search. Without it everything comes back.
	MinTrust trust.Level
	// Hybrid and Diversity are as in a [memgate.Query].
	Hybrid    bool
	Diversity float64
	// Trust and Origin are stamped on every document that is added.
	Trust  trust.Level
	Origin string
	// IDKey is the metadata key that holds a document's id, so that adding it
	// again replaces it. In a name space, the record's id is "space/id".
	IDKey string
	// NameSpace is that of the calls that name none. With none at all, a search covers every one.
	NameSpace string
	// NameSpaceKey is the metadata key that holds it. The default is nameSpace.
	NameSpaceKey string
}

// Store is a [vectorstores.VectorStore] whose reads and writes go through memgate's gate.
type Store struct {
	store memgate.TrustAwareStore
	keys  document.Keys
	opts  Options
}

var _ vectorstores.VectorStore = (*Store)(nil)

// New returns the vector store over store. opts may be nil.
func New(store memgate.TrustAwareStore, opts *Options) *Store {
	s := &Store{store: store, keys: document.KeysOf(store)}
	if opts != nil {
		s.opts = *opts
	}
	s.opts.NameSpaceKey = cmp.Or(s.opts.NameSpaceKey, "nameSpace")
	return s
}

func (s *Store) options(options []vectorstores.Option) (o vectorstores.Options) {
	for _, apply := range options {
		apply(&o)
	}
	o.NameSpace = cmp.Or(o.NameSpace, s.opts.NameSpace)
	return o
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("memgate/langchaingo: %w", backend.Invalid(format, args...))
}

func embedderError(err error) error {
	return fmt.Errorf("memgate/langchaingo: %w: embedder: %w", memgate.ErrUnavailable, err)
}

// AddDocuments honours a name space, an embedder and a deduplicater.
func (s *Store) AddDocuments(ctx context.Context, docs []schema.Document, options ...vectorstores.Option) ([]string, error) {
	o := s.options(options)
	if o.Filters != nil || o.ScoreThreshold != 0 {
		return nil, invalid("AddDocuments cannot honour a filter or a score threshold")
	}
	var records []memgate.Record
	var texts []string
	for i, doc := range docs {
		if o.Deduplicater != nil && o.Deduplicater(ctx, doc) {
			continue
		}
		r := s.keys.Absorb(memgate.Record{Text: doc.PageContent, Metadata: doc.Metadata, Trust: s.opts.Trust, Origin: s.opts.Origin})
		if o.NameSpace != "" {
			r.Metadata[s.opts.NameSpaceKey] = o.NameSpace
		}
		if given := doc.Metadata[s.opts.IDKey]; s.opts.IDKey != "" && given != nil {
			id, err := value.Scalar(given)
			r.ID = fmt.Sprint(id)
			if err != nil || r.ID == "" {
				return nil, invalid("document %d: its %s is not an id", i, s.opts.IDKey)
			}
			if o.NameSpace != "" {
				r.ID = url.PathEscape(o.NameSpace) + "/" + r.ID
			}
		}
		records = append(records, r)
		texts = append(texts, r.Text)
	}
	if o.Embedder != nil && len(records) > 0 {
		vectors, err := o.Embedder.EmbedDocuments(ctx, texts)
		if err == nil && (len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 })) {
			err = fmt.Errorf("not every one of %d texts got a vector", len(texts))
		}
		if err != nil {
			return nil, embedderError(err)
		}
		for i := range records {
			records[i].Vector = vectors[i]
		}
	}
	return s.store.Put(ctx, records...)
}

// SimilaritySearch honours a name space, an embedder, a threshold on
// [memgate.Hit].Score, and a filter: a [filter.Expr], or a map from keys to
// values, lists of values, or operators such as $in and $gte. A map cannot test
// the trust key: use [Options].MinTrust.
func (s *Store) SimilaritySearch(ctx context.Context, query string, numDocuments int, options ...vectorstores.Option) ([]schema.Document, error) {
	o := s.options(options)
	where, err := s.keys.Filter(o.Filters)
	switch {
	case err != nil:
		return nil, fmt.Errorf("memgate/langchaingo: %w", err)
	case o.Deduplicater != nil:
		return nil, invalid("SimilaritySearch cannot honour a deduplicater")
	case numDocuments < 1 || !(o.ScoreThreshold >= 0 && o.ScoreThreshold <= 1):
		return nil, invalid("ask for at least one document, and a score threshold from 0 to 1")
	case o.NameSpace != "":
		where = filter.And(where, filter.Eq(s.opts.NameSpaceKey, o.NameSpace))
	}
	q := memgate.Query{Text: query, Limit: numDocuments, MinTrust: s.opts.MinTrust, Where: where, Hybrid: s.opts.Hybrid, Diversity: s.opts.Diversity}
	// The lowest score that rounds to the threshold.
	q.MinScore = (float64(o.ScoreThreshold) + float64(math.Nextafter32(o.ScoreThreshold, 0))) / 2
	if o.Embedder != nil {
		q.Vector, err = o.Embedder.EmbedQuery(ctx, query)
		if err != nil {
			return nil, embedderError(err)
		}
	}
	hits, err := s.store.Search(ctx, q)
	var docs []schema.Document
	for _, h := range hits {
		docs = append(docs, schema.Document{PageContent: h.Text, Metadata: s.keys.Metadata(h), Score: float32(h.Score)})
	}
	return docs, err
}
