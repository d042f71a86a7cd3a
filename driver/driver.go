// Package driver is the contract between memgate and a database.
//
// A driver stores rows and knows nothing of trust. The memgate package
// validates, chunks, maps ids, applies the layout, judges, refills and wraps
// errors. The conformance package checks what these comments ask.
//
// The interfaces here never grow. New abilities arrive as optional interfaces
// and as struct fields whose zero value keeps the old behaviour.
package driver

import (
	"context"
	"errors"

	"github.com/memgate/memgate/filter"
)

var (
	// ErrInvalid marks a request that repeating cannot help, such as a vector
	// of the wrong dimension or a name that the backend does not allow.
	ErrInvalid = errors.New("invalid")
	// ErrUnavailable marks a backend that failed. memgate adds it to every
	// error from a driver that is not ErrInvalid, so drivers need not.
	ErrUnavailable = errors.New("unavailable")
	// ErrDenied marks a backend that refused the credentials, or a call that
	// they do not cover. memgate adds ErrUnavailable to it too.
	ErrDenied = errors.New("denied")
)

// Prefix starts the names of memgate's own fields. They hold scalars of one
// type each, so a filter on one need not allow for lists or other types.
const Prefix = "memgate_"

// SettingsCollection holds the settings that all of a collection's processes must share.
const SettingsCollection = Prefix + "collections"

// Driver opens the collections of one database.
type Driver interface {
	// Open changes nothing. A missing collection is no error: it reads as
	// empty until it exists, whoever creates it. A store also opens its identities,
	// its links, its conversations and the settings here, which only [Schema.Identities] tells from the others.
	Open(ctx context.Context, name string) (Collection, Info, error)
}

// Collection is a set of rows. It is safe for concurrent use. It neither keeps
// nor changes what it is given, and what it returns belongs to the caller.
// A write is durable and readable when it returns. A failure is an error,
// never an empty result.
//
// If a Collection is an [io.Closer], closing the store closes it.
type Collection interface {
	// Prepare makes the collection ready for s, creating it if it is missing.
	// It is called before every write, so it must be cheap to repeat.
	Prepare(ctx context.Context, s Schema) error
	// Put stores rows, whose ids differ. Each replaces the whole of any row
	// with its id, at once. A vector of the wrong dimension is ErrInvalid.
	// Only [Row.Absent] and [Row.Takeover] allow an exception.
	Put(ctx context.Context, rows []Row) error
	// Patch sets the given top-level fields, each row's at once. A nil value
	// removes a field. It keeps all else, and skips rows that are missing.
	//
	// It must never bring back a row that another caller deletes meanwhile. So it
	// cannot be a Get and then a Put: use the database's own update, a
	// transaction, or a write that fails if the row has gone.
	Patch(ctx context.Context, rows []Row) error
	// Get returns the rows named by q.IDs that exist, in any order.
	Get(ctx context.Context, q Query) ([]Row, error)
	// Search returns the q.Limit rows nearest to q.Vector among those that the
	// native filter selects, nearest first. It never filters afterwards or refills.
	Search(ctx context.Context, q Query) (Page, error)
	// Scan returns the next page of at most q.Limit rows, in any fixed order.
	// A row that stays selected is returned once, even if the rows already
	// returned are patched or deleted between pages.
	Scan(ctx context.Context, q Query) (Page, error)
	// Delete removes rows. A missing one is no error.
	Delete(ctx context.Context, ids []string) error
}

// Row is one stored record.
type Row struct {
	ID string
	// Fields holds all of the row but its id and vector, the text too. Values
	// are nil, bool, string, int64, float64, []any or map[string]any.
	//
	// A value comes back with the type that it was stored with, at any depth:
	// float64(1) never as int64(1), nor the reverse. Plain JSON writes both as 1.
	// Where the backend cannot keep a type, [Info.Fit] must say that the value is
	// not exact. Otherwise a sealed record no longer verifies, and ranks untrusted.
	Fields map[string]any
	// Vector is set on every write, unless Info.Keywords allows otherwise, and
	// on the reads that ask for it.
	Vector []float32
	// Rest is set by a Get that asks for it. Put stores it with the row.
	Rest Rest
	// Measure is the backend's own figure for how near a Search found the row.
	Measure float64
	// Fresh, on Put, promises that no row has this id yet.
	Fresh bool
	// Absent, on Put, says that no row had this id when memgate looked. A backend
	// that is no [Swapper], but can add a row without overwriting one, should keep
	// any row that has come since, and name it in a [PartialError].
	Absent bool
	// Takeover, on Put, says that the old row's writer must have no part in this
	// one, and that the old row may be lost if the write fails. A backend that
	// merges writes should delete it, and then treat this row as Absent.
	Takeover bool
}

// Rest is what another program has given a row beside its fields and its vector, in any form
// that the driver will always read. It lets an undo bring back the whole row. Most rows have none.
type Rest struct {
	// OfText goes when the text is replaced, as other vectors do.
	OfText []byte
	// OfID stays then, as references and other columns do.
	OfID []byte
}

// Query is a read.
type Query struct {
	// Filter goes to the backend through [filter.Translate]. The result may
	// hold rows that do not match it, but must not lack one that does.
	Filter filter.Expr
	// Under, if set, is the object field that holds the filter's keys.
	Under string
	// Contains narrows the filter: the top-level field TextField has, of each list, one text as a
	// substring. A driver may ignore any list, and must ignore one that it cannot test exactly.
	Contains  [][]string
	TextField string
	// Lookup, if set, repeats the whole Filter of a Scan. A driver may ignore it.
	Lookup *Lookup
	// Vectors asks for the rows' vectors.
	Vectors bool

	// Rest asks a Get for the rows' [Rest].
	Rest bool
	// Judge, if set, narrows the corpus of a [Ranker]'s search by keyword.
	Judge *Judge

	IDs    []string  // Get; a search by keyword may leave out the others
	Vector []float32 // Search
	Text   string    // Search by keyword, when Vector is nil
	Limit  int       // Search, Scan and Ordered; from 1 to 10,000
	Cursor string    // Scan: the last page's, or empty to start. See also [Order.Lacking]
}

// Lookup is one value of a top-level [Field] that has Lookup set. Both are printable ASCII.
type Lookup struct{ Field, Value string }

// Page is the answer to a Search or a Scan.
type Page struct {
	Rows []Row
	// Done says that the backend is known to have no more. A short page alone
	// does not, where a concurrent write can knock a row out of a result, or
	// where a graph index can fail to reach one.
	Done bool
	// Cursor continues a Scan that is not Done.
	Cursor string
	// Cursors has one for each row, in answer to [Order.Lacking]. It continues after that row, in any
	// process, even once the row has gone. Users see it, so it says nothing of any other row.
	Cursors []string
	// Metric says what a Search put in Row.Measure.
	Metric Metric
	// Vectorless says that the collection has rows with no vector, which a Search
	// by vector cannot find.
	Vectorless bool
}

// Metric is the meaning of [Row.Measure].
type Metric int

// The metrics. With Similarity higher is nearer, and with the others lower.
const (
	Similarity      Metric = iota // a cosine, a dot product or a keyword score
	OneMinus                      // 1 - similarity
	Negated                       // -similarity
	Distance                      // Euclidean, Manhattan or Hamming
	SquaredDistance               // the square of a Euclidean distance
)
