// Package document maps the frameworks' documents and filters to memgate's.
package document

import (
	"cmp"
	"maps"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// The keys under which a document shows its provenance.
const (
	TrustKey  = "trust"
	OriginKey = "origin"
)

// Absorb returns r with a document's own trust and origin taken out of its
// metadata. The trust becomes a source, so it can lower r and never raise it.
// The origin counts only if r has none.
func Absorb(r memgate.Record) memgate.Record {
	metadata := map[string]any{}
	for key, v := range r.Metadata {
		text, isText := v.(string)
		switch {
		case strings.EqualFold(key, TrustKey):
			level, _ := v.(trust.Level)
			r.Sources = append(r.Sources, memgate.Hit{Trust: trust.System.Min(cmp.Or(level, trust.Level(text)))})
		case key == OriginKey && isText:
			r.Origin = cmp.Or(r.Origin, text)
		default:
			metadata[key] = v
		}
	}
	r.Metadata = metadata
	return r
}

// Metadata returns a hit's metadata with its effective trust and its origin.
func Metadata(h memgate.Hit) map[string]any {
	metadata := map[string]any{}
	maps.Copy(metadata, h.Metadata)
	// Another program's row may hold a claim in another letter case.
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return strings.EqualFold(key, TrustKey) })
	metadata[TrustKey], metadata[OriginKey] = string(h.Trust), h.Origin
	return metadata
}
