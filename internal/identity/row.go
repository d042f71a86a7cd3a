package identity

import (
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

// The keys of the identity rows and of the token row, beside the version and digest.
const (
	KeyAuthor  = driver.Prefix + "identity"
	KeyTier    = driver.Prefix + "tier"
	KeyToken   = driver.Prefix + "token"
	KeyEpoch   = driver.Prefix + "epoch"
	KeyBegun   = driver.Prefix + "begun"
	KeyChanges = driver.Prefix + "changes"
	KeyFacts   = driver.Prefix + "facts"
	KeyCount   = driver.Prefix + "count"
)

// version is the format of an identity's row, and of the token's.
const version int64 = 1

// TokenID is the id of the row that changes after every change of a tier.
var TokenID = uuid.Named("token")

// Schema is that of the identity collection.
var Schema = driver.Schema{Dimension: 1, Identities: true, Fields: []driver.Field{
	{Name: stamp.KeyVersion, Kind: driver.Int}, {Name: KeyAuthor}, {Name: KeyTier}, {Name: stamp.KeyDigest},
	{Name: KeyToken}, {Name: KeyEpoch}, {Name: KeyBegun}, {Name: KeyChanges}, {Name: KeyCount, Kind: driver.Int},
}}

// RowID returns the id of an author's row.
func RowID(author string) string { return uuid.Named("identity:" + author) }

// Row returns the row that gives author a tier.
func Row(author string, tier trust.Level, by stamp.Signer) driver.Row {
	return driver.Row{ID: RowID(author), Vector: []float32{1}, Fields: map[string]any{
		stamp.KeyVersion: version,
		KeyAuthor:        author,
		KeyTier:          string(tier),
		stamp.KeyDigest:  by.Sign(signed(author, tier)),
	}}
}

// TokenRow returns the token row, with a new token.
func TokenRow() driver.Row {
	return driver.Row{ID: TokenID, Vector: []float32{1}, Fields: map[string]any{
		stamp.KeyVersion: version,
		KeyToken:         newToken(),
	}}
}

// Digest returns what tells one version of an identity's row from another.
func Digest(row driver.Row) string {
	return stamp.Brief("memgate tier", row.Fields[KeyAuthor], row.Fields[KeyTier], row.Fields[stamp.KeyDigest])
}

func signed(author string, tier trust.Level) []any {
	return []any{"memgate identity", version, author, string(tier)}
}

// Claim is what an identity row says.
type Claim struct {
	Author string
	Tier   trust.Level
	Signer stamp.Signer
	Intact bool // Signer's digest verifies
	// OtherKey says that it is sealed with a key that is not in the ring.
	OtherKey bool
}

func decode(row driver.Row, keys stamp.Keyring) Claim {
	author, _ := row.Fields[KeyAuthor].(string)
	tier, _ := row.Fields[KeyTier].(string)
	digest, _ := row.Fields[stamp.KeyDigest].(string)
	format, _ := stamp.Integer(row.Fields[stamp.KeyVersion])
	signer, known := keys.Named(digest)
	c := Claim{Author: author, Tier: trust.Level(tier), Signer: signer, OtherKey: keys.Lacks(digest)}
	c.Intact = known && format == version && c.Tier.Valid() && row.ID == RowID(author) &&
		signer.Verify(digest, signed(author, c.Tier))
	return c
}
