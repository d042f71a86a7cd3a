package memgate

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/search"
	"github.com/memgate/memgate/internal/table"
)

// Store is one collection behind the gate, with the operator's calls. Keep it
// where the program starts, and give the rest of the program a [View] of it.
// It is safe for concurrent use.
type Store struct {
	store handle
	operator
}

// operator gives the embedded field a name that is not exported.
type operator = admin.Access

var _ TrustAwareStore = (*Store)(nil)

// Open puts the gate on a collection. It changes nothing: the first write
// creates a missing collection. It refuses a collection whose rows do not fit
// the layout, since they would all look legacy. If they fit but look like another
// library's, it logs a warning, and the Store refuses the changes that would do
// harm. opts may be nil.
func Open(ctx context.Context, d driver.Driver, collection string, opts *Options) (*Store, error) {
	if opts == nil {
		opts = &Options{}
	}
	t, err := openTable(ctx, d, collection, *opts)
	if err != nil {
		return nil, fmt.Errorf("memgate: open %.64q: %w", collection, err)
	}
	operator := admin.New(t)
	searcher := &search.Searcher{Adaptive: opts.Adaptive, NativeOnly: opts.NativeOnly}
	return &Store{handle{operator.Handle, searcher}, operator.Access()}, nil
}

func openTable(ctx context.Context, d driver.Driver, collection string, opts Options) (*table.Table, error) {
	opts = opts.withDefaults()
	if err := errors.Join(opts.check(), table.CheckName("the collection's name", collection)); err != nil {
		return nil, err
	}
	return table.Open(ctx, d, opts.config(collection))
}

// Put stamps and stores records, and returns their ids. Each replaces the whole
// of any record with its id. The author comes from ctx: see [WithAuthor].
//
// A batch with one record that is [ErrInvalid] or [ErrProtected] writes nothing,
// and a [RecordError] says which. The ids come back beside an error too, so
// that the call can be repeated with them.
func (s Store) Put(ctx context.Context, records ...Record) ([]string, error) {
	return s.store.put(ctx, records)
}

// Search returns the records nearest to q that rank at q.MinTrust or above,
// nearest first. With [ErrIncomplete] it returns those that it found.
func (s Store) Search(ctx context.Context, q Query) ([]Hit, error) { return s.store.search(ctx, q) }

// Get returns the records with these ids that sel allows, in the order asked.
// It leaves out the others, and missing ones, with no error.
func (s Store) Get(ctx context.Context, sel Selection, ids ...string) ([]Hit, error) {
	return s.store.get(ctx, sel, ids)
}

// List streams every record that sel allows, in no set order. An error is the
// last thing that it yields.
func (s Store) List(ctx context.Context, sel Selection) iter.Seq2[Hit, error] {
	return s.store.list(ctx, sel)
}

// Page returns some of the records that sel allows, in the order in which they were last
// written, and a batch in its own order. Records with no time count as oldest.
//
// next is empty after the last page. It works in any process, and says nothing of any record
// but the last hit. A record that stays eligible and unchanged comes exactly once.
func (s Store) Page(ctx context.Context, sel Selection, p PageOptions) (hits []Hit, next string, err error) {
	return s.store.page(ctx, sel, p)
}

// Delete removes records. A missing id is no error. With no author in ctx it is
// the operator's call, and removes anything. With one, it returns [ErrProtected]
// and removes nothing unless that author may delete every record.
func (s Store) Delete(ctx context.Context, ids ...string) error { return s.store.delete(ctx, ids) }

// Count returns how many records [Store.List] would give.
func (s Store) Count(ctx context.Context, sel Selection) (int, error) { return s.store.count(ctx, sel) }

// Update sets these keys of a record's metadata, and removes those that are nil.
// The text, the vector and the author stay. It is a write, so it sets the record's
// time, and the label falls to the view's MaxTrust if it was higher. A caller with an
// author or a MaxTrust stamps a record that had no stamp, no higher than it ranks.
//
// It is [ErrProtected] where Delete would be, on a record that is broken or in
// quarantine, and if the record would then rank lower: the caller, and all that
// its conversation has seen, become sources of it. A missing record is [ErrNotFound].
func (s Store) Update(ctx context.Context, id string, metadata map[string]any) error {
	return s.store.update(ctx, id, metadata)
}

// DeleteWhere removes the records that where matches, and returns how many. It
// looks at them all first, and removes none if one is protected. A filter that
// tests nothing is [ErrInvalid].
func (s Store) DeleteWhere(ctx context.Context, where filter.Expr) (deleted int, err error) {
	return s.store.deleteWhere(ctx, where)
}

// Layout returns the collection's layout, with its defaults filled in.
func (s Store) Layout() Layout { return s.store.Layout() }

// Restrict returns a view of the store that allows only what scope does. A scope
// with no field set is [ErrInvalid].
func (s Store) Restrict(scope Scope) (*View, error) { return s.store.restrict(scope) }

// As returns a view whose writes are all by author. Take the name from your own
// authentication, never from content. An empty one is [ErrInvalid].
func (s Store) As(author string) (*View, error) { return s.store.as(author) }

// Conversation returns a new conversation over the whole store, which has seen nothing yet.
func (s Store) Conversation() *Conversation { return s.store.converse() }

// Join returns the conversation with this name, which is kept in the database. It is the same
// in every process, and in every collection that shares the identities. A read in it is stored
// before the caller has the records, and fails if that does.
//
// A name belongs to the author and the metadata of the view that joins it: see [View.Join].
// It makes no request. [Store.Sweep] ends a conversation that has been idle for 30 days.
func (s Store) Join(ctx context.Context, name string) (*Conversation, error) {
	return s.store.join(ctx, name)
}

// Resume returns the conversation that [Conversation.Save] saved, over the whole
// store. A state that cannot be read is [ErrInvalid].
func (s Store) Resume(state []byte) (*Conversation, error) { return s.store.resume(state) }

// Explain returns the whole gate of a read with sel, as the backend's own filter,
// for people to read. It is empty if the backend cannot show one. A search may
// first try a cheaper filter, or none.
func (s *Store) Explain(ctx context.Context, sel Selection) (string, error) {
	return search.Explain(ctx, s.store.Handle, table.Selection(sel))
}

// Description is what [Store.Describe] finds.
type Description = driver.Description

// Describe asks the backend whether the collection exists, and about its vectors.
func (s *Store) Describe(ctx context.Context) (Description, error) {
	return admin.Of(s).Describe(ctx)
}

// Close ends the store and its views and conversations. It never closes the
// client that the adapter was given. Closing again does nothing.
func (s *Store) Close() error { return s.store.Close() }
