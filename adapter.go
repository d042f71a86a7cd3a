package memgate

import (
	"context"
	"iter"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// TrustAwareStore is a memory with a trust gate. [*Store], [*View] and
// [*Conversation] implement it, and are safe for concurrent use. It never grows.
type TrustAwareStore interface {
	// Put stamps and stores records, each replacing the whole of any record
	// with its id. A batch that is invalid or protected writes nothing. The
	// ids come back beside an error too, so that the call can be repeated.
	Put(ctx context.Context, records ...Record) (ids []string, err error)
	// Search returns the nearest eligible records, nearest first. With
	// [ErrIncomplete] it returns those that it found.
	Search(ctx context.Context, q Query) ([]Hit, error)
	// Get returns the eligible records among ids, in the order asked.
	Get(ctx context.Context, sel Selection, ids ...string) ([]Hit, error)
	// List streams every eligible record, in no set order. An error ends it.
	List(ctx context.Context, sel Selection) iter.Seq2[Hit, error]
	// Delete removes records, or none if one is protected. A missing id is no error.
	Delete(ctx context.Context, ids ...string) error
}

// Record is what to write. Its author comes from the context: see [WithAuthor].
type Record struct {
	// ID is any text of up to 1 KiB. It is generated when empty.
	ID string
	// Text is up to 1 MiB.
	Text string
	// Vector comes from Options.Embedder when empty.
	Vector []float32
	// Metadata holds strings, numbers, bools, nil, and slices and maps of
	// those. Integers come back as int64 and other numbers as float64. The
	// keys trust, origin and authored_by, and those that start with memgate_,
	// are refused in any letter case.
	Metadata map[string]any
	// Trust is the label. Without one the record ranks at its author's tier
	// or, with no author either, at Options.DefaultTrust. To replace a record
	// that ranks lower than that, give a label or name that record in Sources.
	Trust trust.Level
	// Origin says where the text came from. It is for audit, never for policy.
	Origin string
	// Sources are what the record was made from, out of any collection. It
	// ranks no higher than they do.
	Sources []Hit
	// Expires is when the record goes missing from every read, to the millisecond. The
	// zero time is never. Its row stays in the database until [Store.Sweep].
	Expires time.Time
}

// Query is a search.
type Query struct {
	// Text is embedded if there is no Vector or, with no embedder, matched by
	// keyword on a backend that can. Beside a Vector, only Hybrid uses it.
	Text   string
	Vector []float32
	// Limit is 10 by default and at most 1,000.
	Limit int
	// MinTrust is the gate. Without it everything comes back.
	MinTrust trust.Level
	// Where narrows the search by metadata and provenance. It may not test the trust key.
	Where filter.Expr
	// PerAuthor is the most hits that one author may have, and 0 is no limit. It
	// keeps a trusted writer who floods from filling the page. Records with no
	// author are not limited.
	PerAuthor int
	// Weighted ranks by max(score, 0) times the weight of the trust. Hit.Score
	// stays the plain score.
	Weighted bool
	// Hybrid ranks the nearest 100 eligible records, or twice Limit, by the words of Text too.
	// Hit.Score stays the vector's, so the hits are not in its order. A search by keyword ignores it.
	Hybrid bool
	// MinScore leaves out the records whose Hit.Score is lower. 0 is no limit.
	MinScore float64
	// Diversity, from 0 to 1, is how much it counts against a record that it is like an
	// earlier hit. It chooses among as many records as Hybrid does.
	Diversity float64
	// Vectors asks for the hits' vectors.
	Vectors bool
}

// PageOptions says which page [Store.Page] returns.
type PageOptions struct {
	// Limit is 100 by default and at most 1,000.
	Limit int
	// Cursor is the one that the page before gave, or empty for the first page.
	Cursor string
	// NewestFirst must be the same for every page.
	NewestFirst bool
}

// Selection says which records Get, List and Page may return. Its fields are as in [Query].
type Selection struct {
	MinTrust trust.Level
	Where    filter.Expr
	Vectors  bool
}

// Embedder turns text into vectors. langchaingo's embedders implement it.
//
// If it also has the method Model() string, memgate stores that name beside each
// vector, and another is [ErrMismatch]. A [RecordError] from EmbedDocuments
// says which text is at fault.
type Embedder interface {
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// WithAuthor returns a context whose writes are by the author id. The host
// must take id from its own authentication, never from content. Writing with
// an empty id is an error.
func WithAuthor(ctx context.Context, id string) context.Context {
	return table.WithAuthor(ctx, id)
}

// AuthorFrom returns the author that [WithAuthor] set, if any.
func AuthorFrom(ctx context.Context) (string, bool) { return table.AuthorFrom(ctx) }
