package memgate

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// Scope is what a [View] allows. Every field is optional.
type Scope struct {
	// MinTrust raises the gate of every read. MaxTrust caps every write: a
	// record with no label gets at most this one, and asking for more is
	// [ErrProtected].
	MinTrust, MaxTrust trust.Level
	// Origin is stamped on every write, in place of the record's. Author is
	// the author of every write, in place of the context's.
	Origin, Author string
	// Metadata, such as a user's id, is stamped on every write. The view
	// neither sees nor changes a record that lacks any of it.
	Metadata map[string]string
}

// View is a store with less power. It has no operator's calls and no way back
// to the [Store].
type View struct{ handle }

var _ TrustAwareStore = (*View)(nil)

const maxScopeKeys = 32

// Restrict returns a view that is limited by s and by all that limits the
// receiver. Changing an Author, an Origin or a Metadata value that is already
// set is [ErrProtected].
func (h handle) Restrict(s Scope) (*View, error) {
	err := h.checkScope(s)
	if err == nil {
		h.scope, err = h.scope.narrowed(s)
	}
	if err != nil {
		return nil, h.wrap("restrict", err)
	}
	h.bare = false
	return &View{h}, nil
}

func (h handle) checkScope(s Scope) error {
	if h.closed.Load() {
		return ErrClosed
	}
	for key, v := range s.Metadata {
		if err := cmp.Or(checkName("a metadata key", key), checkName("a metadata value", v)); err != nil {
			return fmt.Errorf("key %.64q: %w", key, err)
		}
		if h.codec.Reserved(key) {
			return invalid("metadata key %q is reserved", key)
		}
	}
	return cmp.Or(
		checkOptionalLevel("MinTrust", s.MinTrust), checkOptionalLevel("MaxTrust", s.MaxTrust),
		checkText("Origin", s.Origin, maxNameBytes), checkText("Author", s.Author, maxNameBytes),
	)
}

// narrowed returns the scope that allows only what both s and inner do.
func (s Scope) narrowed(inner Scope) (Scope, error) {
	var refused refusals
	keep := func(what, outer, inner string) string {
		if outer != "" && inner != "" && outer != inner {
			refused.add(what, "the outer view has set it")
		}
		return cmp.Or(outer, inner)
	}
	out := Scope{
		MinTrust: higher(s.MinTrust, inner.MinTrust),
		MaxTrust: cmp.Or(s.MaxTrust, trust.System).Min(cmp.Or(inner.MaxTrust, trust.System)),
		Origin:   keep("Origin", s.Origin, inner.Origin),
		Author:   keep("Author", s.Author, inner.Author),
		Metadata: map[string]string{},
	}
	maps.Copy(out.Metadata, s.Metadata)
	for key, v := range inner.Metadata {
		out.Metadata[key] = keep(key, s.Metadata[key], v)
	}
	if len(out.Metadata) > maxScopeKeys {
		return out, invalid("the view has %d metadata keys, past the limit of %d", len(out.Metadata), maxScopeKeys)
	}
	return out, refused.err()
}

// filter matches the records inside the scope's Metadata.
func (s Scope) filter() filter.Expr {
	if len(s.Metadata) == 0 {
		return filter.Expr{}
	}
	var all []filter.Expr
	for _, key := range sortedKeys(s.Metadata) {
		all = append(all, filter.Eq(key, s.Metadata[key]))
	}
	return filter.And(all...)
}
