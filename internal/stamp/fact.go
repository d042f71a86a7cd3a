package stamp

import (
	"github.com/memgate/memgate/driver"
)

// The keys of a fact's row, beside the format and the digest.
const (
	KeyKind = driver.Prefix + "kind"
	KeyBody = driver.Prefix + "body"
)

// FactFields are those that a collection needs in order to hold facts.
var FactFields = []driver.Field{{Name: KeyVersion, Kind: driver.Int}, {Name: KeyDigest}, {Name: KeyKind}, {Name: KeyBody}}

// A Fact is a row of links, or of a case. Only its digest ever changes.
type Fact struct {
	ID, Kind string
	Body     string // JSON

	// Of one that has been read:
	Format int64
	Signer Signer
	Intact bool // Signer's digest verifies
}

func (f Fact) signed() []any { return []any{"memgate fact", Format, f.Kind, f.Body} }

// Row returns f's row.
func (f Fact) Row(by Signer) driver.Row {
	return driver.Row{ID: f.ID, Vector: []float32{1}, Fields: map[string]any{
		KeyVersion: Format, KeyKind: f.Kind, KeyBody: f.Body, KeyDigest: by.Sign(f.signed()),
	}}
}

// IsFact reports whether a row holds one.
func IsFact(row driver.Row) bool { return isSet(row.Fields[KeyKind]) }

// ReadFact returns the fact in a row.
func ReadFact(row driver.Row, keys Keyring) Fact {
	f := Fact{ID: row.ID}
	f.Kind, _ = row.Fields[KeyKind].(string)
	f.Body, _ = row.Fields[KeyBody].(string)
	f.Format, _ = Integer(row.Fields[KeyVersion])
	digest, _ := row.Fields[KeyDigest].(string)
	signer, known := keys.Named(digest)
	f.Signer, f.Intact = signer, known && signer.Verify(digest, f.signed())
	return f
}

// Resealed returns the patches that sign facts with another key.
func Resealed(facts []Fact, by Signer) []driver.Row {
	patches := make([]driver.Row, len(facts))
	for i, f := range facts {
		patches[i] = driver.Row{ID: f.ID, Fields: map[string]any{KeyDigest: by.Sign(f.signed())}}
	}
	return patches
}
