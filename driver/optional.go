package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/memgate/memgate/filter"
)

// The interfaces in this file are optional. A wrapper round another Driver or
// Collection implements them all, and returns [errors.ErrUnsupported]
// where the one inside does not. memgate then does without.

// Explainer is a Collection that can show its native filter.
type Explainer interface {
	// Explain returns what q.Filter becomes, for people to read.
	Explain(ctx context.Context, q Query) (string, error)
}

// Describer is a Collection that can say whether it exists.
type Describer interface {
	// Describe asks the database, and changes nothing.
	Describe(ctx context.Context) (Description, error)
}

// Description is a collection as the database has it now.
type Description struct {
	Exists bool
	// Dimension is that of its vectors, or 0 while it has none.
	Dimension int
	// Distance is cosine, dot, euclidean, manhattan or hamming. It is empty if
	// the collection does not exist, or its driver cannot tell.
	Distance string
	// Chroma is a JSON object with the id, metadata and configuration_json that Chroma keeps
	// for its clients. Other databases leave it empty.
	Chroma string
}

// Dropper is a Collection that can remove itself.
type Dropper interface {
	// Drop removes the collection and its rows. A missing one is no error. It then reads as empty,
	// in every process, and the next Prepare makes it anew, with any dimension and distance.
	Drop(ctx context.Context) error
}

// Lister is a Driver that can name the database's collections.
type Lister interface {
	// Collections returns their names, in any order.
	Collections(ctx context.Context) ([]string, error)
}

// Ranker is a Collection that can search without reading the rows. memgate then
// reads them a few at a time, which bounds the memory that a flood can take.
type Ranker interface {
	// Rank is Search, but each row has only its ID and Measure.
	//
	// In a search by keyword, the statistics that weigh the words come from the
	// collection's rows that corpus matches and q.Judge counts, and from no others. The keys of
	// corpus are under q.Under. Its lists, and those of q.Filter beside it, can be
	// of any length. A search by vector ignores it.
	Rank(ctx context.Context, q Query, corpus filter.Expr) (Page, error)
}

// Orderer is a Collection that can read rows in the order of one of memgate's own integer
// fields. Without it each page of records takes a whole scan. Either method may return
// [errors.ErrUnsupported], as for a key that has no index.
type Orderer interface {
	// Ordered returns, in order, at most q.Limit of the rows that the native filter selects and
	// that are in o's range. It lacks none that comes before its last row. Ties come in any order.
	Ordered(ctx context.Context, q Query, o Order) (Page, error)
	// Lacks reports whether any row may be without key. under is as in a [Query].
	Lacks(ctx context.Context, under, key string) (bool, error)
}

// MaxOrder bounds the values of an [Order] on both sides of 0, so that a float64 holds them.
const MaxOrder = 1<<53 - 1

// Order is the rows that have a number in Key, from the value From on.
type Order struct {
	Key        string // under Query.Under
	From       int64
	Descending bool
	// Lacking asks for the rows without Key instead, and perhaps others, in an order of the driver's that
	// never changes. It needs no index on Key, and ignores From. A driver may ignore Descending too.
	// The rows follow Query.Cursor, which is empty or one of an earlier page's Cursors. A page that is not
	// Done has a row. A row that stays selected and unchanged from the first page on comes exactly once.
	Lacking bool
}

// Range returns the filter that matches those rows.
func (o Order) Range() filter.Expr {
	if o.Lacking {
		return filter.Missing(o.Key)
	}
	if o.Descending {
		return filter.Le(o.Key, o.From)
	}
	return filter.Ge(o.Key, o.From)
}

// A Judge knows which rows may count in keyword statistics, as no filter can.
type Judge struct {
	// Note reads a whole row. It is the same function for all of a Collection's queries, and
	// is slow, so keep each row's note until the row changes. It is safe for concurrent use.
	Note func(Row) Note
	// Counts reports whether a row counts for this query. It is not safe for concurrent use.
	Counts func(Note) bool
}

// Note is what a [Judge] needs of a row. Only memgate can read it.
type Note interface{ IsNote() }

// ErrChanged is a [Swapper]'s answer when a row is no longer as it was read.
var ErrChanged = errors.New("another writer has changed the row")

// PartialError is [ErrChanged] from a backend that has no transactions. It has
// skipped the rows that were no longer as they were read, and written all others.
type PartialError struct {
	// Skipped has the ids of the skipped rows. A backend that finds them by reading
	// back also names a row that it wrote, if another writer changed that at once.
	Skipped []string
}

func (e *PartialError) Error() string {
	return fmt.Sprintf("another writer has changed %d of the rows", len(e.Skipped))
}

// Unwrap returns [ErrChanged].
func (e *PartialError) Unwrap() error { return ErrChanged }

// Swapper is a Collection that can write a row only if nobody has changed it
// since it was read. Protection then holds between processes too.
type Swapper interface {
	// Swap makes all of the swaps at once, or none and returns [ErrChanged]. A
	// backend that cannot makes each one that it can, and returns a [*PartialError]
	// for the rest. A delete of a row that has gone may count as made.
	Swap(ctx context.Context, swaps []Swap) error
}

// Swap is a Put or a Delete of one row.
type Swap struct {
	Row Row
	// Delete removes the row with Row.ID, in place of storing Row.
	Delete bool
	// Was is the Fields that the row had when it was read, or nil if there was no row.
	Was map[string]any
	// CompareKeys names the keys that best show a change, as in a [Patch]. Under,
	// if set, is the object field that holds them.
	CompareKeys []string
	Under       string
}

// VectorPatcher is a Collection that can replace a vector and keep the rest of the
// row. Without it memgate writes the whole row, which can undo another process's change.
type VectorPatcher interface {
	// PatchVectors sets the vector of each swap's Row, which has no Fields. It
	// skips a row that is missing, and may return [ErrChanged] for one that is
	// missing or no longer as it was read.
	PatchVectors(ctx context.Context, swaps []Swap) error
}

// Patcher is a Collection that can patch inside an object, and only while a row
// is as it was read.
type Patcher interface {
	// PatchIf is Patch, but skips a row that it finds changed, with no error.
	PatchIf(ctx context.Context, patches []Patch) error
}

// Patch is a change to some fields of one row.
type Patch struct {
	ID string
	// Under, if set, is the object field that holds Fields and CompareKeys. Its other
	// keys stay as they are, and it is made if it is missing or empty.
	Under  string
	Fields map[string]any
	// Was is all of the Fields that the row had when it was read.
	Was map[string]any
	// CompareKeys names the keys that best show a change, for a backend that cannot
	// compare whole rows. It compares as many of them as it can.
	CompareKeys []string
}
