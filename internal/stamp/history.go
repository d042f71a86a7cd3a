package stamp

import (
	"maps"
	"reflect"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// Digest returns what tells this state of a record from its others, on any row.
// If the row is flagged, a dot and a digest of the holds follow.
func (e *Entry) Digest() string {
	lineage := e.Lineage
	lineage.HoldCount = 0
	digest := Brief("memgate version", e.ID, e.Text, e.Metadata, e.label, e.Origin, e.Author, e.Time, e.Endorsed, marshal(lineage), int64(e.State), e.Signer.prefix)
	if len(e.Quarantine) == 0 {
		return digest
	}
	holds := make([]any, len(e.Quarantine))
	for i, id := range e.Quarantine {
		holds[i] = id
	}
	return digest + "." + Brief(holds...)
}

// WriteDigest returns what tells one write of a record from another. Unlike the
// [Entry.Digest], no operator's call changes it, unless that gives the row its first stamp.
func (e *Entry) WriteDigest() string {
	return Brief("memgate writing", e.Text, e.Metadata, e.Author, e.Time)
}

// Content returns the part of a [Entry.Digest] that no quarantine changes.
func Content(digest string) string {
	content, _, _ := strings.Cut(digest, ".")
	return content
}

// Brief returns the first 128 bits of the unkeyed digest of normal values, in hex.
func Brief(values ...any) string { return Signer{}.Sign(values)[len(unkeyedPrefix):][:32] }

// Revert returns the patch that turns e's fields into those of old, if a patch can.
func (c *Codec) Revert(e, old *Entry) (_ driver.Patch, ok bool) {
	fields := make(map[string]any, len(e.fields))
	for key := range e.fields {
		fields[key] = nil
	}
	maps.Copy(fields, old.fields)
	p := c.patch(e, fields)
	return p, e.Text == old.Text && reflect.DeepEqual(backend.Patched(p, e.Row.Fields), old.Row.Fields)
}
