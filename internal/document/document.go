// Package document maps the frameworks' documents and filters to memgate's.
package document

import (
	"cmp"
	"maps"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// Keys are the keys under which a document shows its provenance.
type Keys struct{ Trust, Origin string }

// KeysOf returns the keys of a store's layout, or the default ones if it does not say.
func KeysOf(store memgate.TrustAwareStore) Keys {
	if s, says := store.(interface{ Layout() memgate.Layout }); says {
		l := s.Layout()
		return Keys{l.Trust, l.Origin}
	}
	return Keys{"trust", "origin"}
}

// Absorb returns r with a document's own trust and origin taken out of its
// metadata. The trust becomes a source, so it can lower r and never raise it.
// The origin counts only if r has none.
func (k Keys) Absorb(r memgate.Record) memgate.Record {
	metadata := map[string]any{}
	for key, v := range r.Metadata {
		text, isText := v.(string)
		switch {
		case strings.EqualFold(key, k.Trust):
			level, _ := v.(trust.Level)
			claim := cmp.Or(level, trust.Level(text))
			r.Sources = append(r.Sources, memgate.Hit{Trust: policy.Claimed(claim, trust.System)})
		case key == k.Origin && isText:
			r.Origin = cmp.Or(r.Origin, text)
		default:
			metadata[key] = v
		}
	}
	r.Metadata = metadata
	return r
}

// Metadata returns a hit's metadata with its effective trust and its origin.
func (k Keys) Metadata(h memgate.Hit) map[string]any {
	metadata := map[string]any{}
	maps.Copy(metadata, h.Metadata)
	// Another program's row may hold a claim in another letter case.
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return strings.EqualFold(key, k.Trust) })
	metadata[k.Trust] = string(h.Trust)
	metadata[k.Origin] = h.Origin
	return metadata
}
