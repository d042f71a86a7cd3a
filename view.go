package memgate

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Scope is what a [View] allows. Set at least one field.
type Scope struct {
	// MinTrust raises the gate of every read. MaxTrust caps every write: a
	// record with no label gets at most this one, and asking for more is
	// [ErrProtected].
	MinTrust, MaxTrust trust.Level
	// Origin is stamped on every write, in place of the record's. Author is
	// the author of every write, and another in the context is [ErrInvalid].
	// For a name that may be empty, such as a login's, use [Store.As].
	Origin, Author string
	// Through is the author of the program that writes for Author, such as a server for its user.
	// It is a source author of every write, so no record ranks above it, and revoking it hides them all.
	Through string
	// Metadata, such as a user's id, is stamped on every write. The view
	// neither sees nor changes a record that lacks any of it.
	Metadata map[string]string
	// Shared has other values for keys of Metadata. The view reads the records
	// that have one of them too, and cannot change those. Only the view that is
	// the first to set a key may share on it.
	Shared map[string][]string
	// ReadOnly makes every change [ErrProtected], also in all that is made from the view.
	ReadOnly bool
	// NoCreate makes the collection's first write [ErrProtected], since that fixes its dimension for everyone.
	NoCreate bool
	// MaxAge is the longest that what the view writes lasts: see Record.Expires. An Update keeps
	// a record's expiry, and so does a Put of a [Hit.Record] with the same text.
	MaxAge time.Duration
}

// View is a store with less power, made by [Store.Restrict]. It has no
// operator's calls and no way back to the [Store]. It is safe for concurrent use.
type View struct{ view handle }

var _ TrustAwareStore = (*View)(nil)

// Put stores records as [Store.Put] does, and returns their ids. It stamps them
// with the view's author, origin and metadata, and at most its MaxTrust.
func (v View) Put(ctx context.Context, records ...Record) ([]string, error) {
	return v.view.put(ctx, records)
}

// Search returns the records inside the view that are nearest to q, nearest
// first. They rank at least at the view's MinTrust and at q's.
func (v View) Search(ctx context.Context, q Query) ([]Hit, error) { return v.view.search(ctx, q) }

// Get returns the records with these ids that both the view and sel allow, in the order asked.
func (v View) Get(ctx context.Context, sel Selection, ids ...string) ([]Hit, error) {
	return v.view.get(ctx, sel, ids)
}

// List streams every record that both the view and sel allow, in no set order.
// An error is the last thing that it yields.
func (v View) List(ctx context.Context, sel Selection) iter.Seq2[Hit, error] {
	return v.view.list(ctx, sel)
}

// Page is [Store.Page] among the records that the view allows.
func (v View) Page(ctx context.Context, sel Selection, p PageOptions) (hits []Hit, next string, err error) {
	return v.view.page(ctx, sel, p)
}

// Delete removes records. It returns [ErrProtected] and removes nothing if one
// is outside the view or protected from its caller. A missing id is no error.
func (v View) Delete(ctx context.Context, ids ...string) error { return v.view.delete(ctx, ids) }

// Count returns how many records [View.List] would give.
func (v View) Count(ctx context.Context, sel Selection) (int, error) { return v.view.count(ctx, sel) }

// Update changes a record's metadata as [Store.Update] does, and keeps it inside
// the view. A record that the view cannot read is [ErrNotFound].
func (v View) Update(ctx context.Context, id string, metadata map[string]any) error {
	return v.view.update(ctx, id, metadata)
}

// DeleteWhere is [Store.DeleteWhere] among the records that the view can read,
// less those that are only shared with it.
func (v View) DeleteWhere(ctx context.Context, where filter.Expr) (deleted int, err error) {
	return v.view.deleteWhere(ctx, where)
}

// Layout returns the collection's layout, with its defaults filled in.
func (v View) Layout() Layout { return v.view.Layout() }

// Restrict returns a view that allows only what both v and scope do. Changing an
// Author, an Origin or a Metadata value that v has set is [ErrProtected].
func (v View) Restrict(scope Scope) (*View, error) { return v.view.restrict(scope) }

// As returns a view within v whose writes are all by author: see [Store.As].
func (v View) As(author string) (*View, error) { return v.view.as(author) }

// Conversation returns a conversation with the view's limits. It has seen
// nothing yet, unless the view was made from a conversation, whose memory it shares.
func (v View) Conversation() *Conversation { return v.view.converse() }

// Join is [Store.Join] with the view's limits. Views have the same conversation under a name if they
// have the same Metadata, and the same Through or, with none, the same Author. A view that was made
// from a conversation cannot join another.
func (v View) Join(ctx context.Context, name string) (*Conversation, error) {
	return v.view.join(ctx, name)
}

// Resume returns the conversation that [Conversation.Save] saved, with this view's
// limits. If the view was made from a conversation, the state is added to that one's memory.
func (v View) Resume(state []byte) (*Conversation, error) { return v.view.resume(state) }

// The limits on a view's metadata.
const (
	maxScopeKeys = 32
	maxShared    = 1000
)

func (h handle) restrict(scope Scope) (*View, error) {
	view, err := h.narrowed(scope)
	if err != nil {
		return nil, h.Wrap("restrict", err)
	}
	h.View, h.IsStore = view, false
	return &View{h}, nil
}

func (h handle) as(author string) (*View, error) {
	if err := table.CheckName("the author", author); err != nil {
		return nil, h.Wrap("restrict", err)
	}
	return h.restrict(Scope{Author: author})
}

func (h handle) narrowed(scope Scope) (policy.View, error) {
	if err := cmp.Or(h.CheckOpen(), h.checkScope(scope)); err != nil {
		return policy.View{}, err
	}
	view, conflicts := h.View.Narrow(policy.View{
		MinTrust: scope.MinTrust, MaxTrust: scope.MaxTrust, Origin: scope.Origin, Author: scope.Author, Through: scope.Through,
		Metadata: scope.Metadata, Shared: scope.Shared, ReadOnly: scope.ReadOnly, NoCreate: scope.NoCreate, MaxAge: scope.MaxAge.Milliseconds(),
	})
	switch {
	case len(view.Metadata) > maxScopeKeys:
		return view, table.Invalid("the view has %d metadata keys, past the limit of %d", len(view.Metadata), maxScopeKeys)
	case len(conflicts) > 0:
		return view, fmt.Errorf("%w: the outer view has set %q, which an inner one cannot change", ErrProtected, conflicts)
	}
	return view, checkShared(scope)
}

func (h handle) checkScope(s Scope) error {
	if s.MinTrust == "" && s.MaxTrust == "" && s.Origin == "" && s.Author == "" && s.Through == "" && len(s.Metadata)+len(s.Shared) == 0 && !s.ReadOnly && !s.NoCreate && s.MaxAge == 0 {
		return table.Invalid("the scope limits nothing: check that its Author or Metadata is not empty. For a view that lacks only the operator's calls, set MaxTrust to system")
	}
	if s.MaxAge != 0 && s.MaxAge < time.Millisecond {
		return table.Invalid("MaxAge is %v: give a millisecond or more, such as 24 * time.Hour, or 0 for no limit", s.MaxAge)
	}
	for key, v := range s.Metadata {
		if err := cmp.Or(table.CheckName("a metadata key", key), table.CheckName("a metadata value", v)); err != nil {
			return fmt.Errorf("key %.64q: %w", key, err)
		}
		if err := h.CheckKey(key); err != nil {
			return err
		}
	}
	return cmp.Or(
		table.CheckOptionalLevel("MinTrust", s.MinTrust),
		table.CheckOptionalLevel("MaxTrust", s.MaxTrust),
		table.CheckText("Origin", s.Origin, table.MaxNameBytes),
		table.CheckText("Author", s.Author, table.MaxNameBytes),
		table.CheckText("Through", s.Through, table.MaxNameBytes),
	)
}

func checkShared(s Scope) error {
	total := 0
	for key, values := range s.Shared {
		if s.Metadata[key] == "" {
			return table.Invalid("Shared has the key %.64q: give the view its own value for it in Metadata", key)
		}
		for _, v := range values {
			if err := table.CheckName("a shared value", v); err != nil {
				return fmt.Errorf("key %.64q: %w", key, err)
			}
		}
		total += len(values)
		if total > maxShared {
			return table.Invalid("Shared has more than %d values", maxShared)
		}
	}
	return nil
}
