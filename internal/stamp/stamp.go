// Package stamp is the stored format: how a record and its provenance
// become a row, and how a row is verified. docs/contributing/format.md specifies it. It
// reports what a row says, and leaves ranking to the caller.
package stamp

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/trust"
)

// The formats of a stamp, in KeyVersion. A stamp of the second names its version. One of
// the third also expires, so a filter can tell those with no test for a missing key.
const (
	OldFormat      int64 = 1
	Format         int64 = 2
	ExpiringFormat int64 = 3
)

// The stamp's own keys. The label, origin and author are named by the layout.
const (
	KeyVersion    = driver.Prefix + "version"
	KeyID         = driver.Prefix + "id"
	KeyTime       = driver.Prefix + "time"
	KeyRank       = driver.Prefix + "rank"
	KeyAuthor     = driver.Prefix + "author"
	KeyEndorsed   = driver.Prefix + "endorsed"
	KeyDerived    = driver.Prefix + "derived"
	KeyLineage    = driver.Prefix + "lineage"
	KeyQuarantine = driver.Prefix + "quarantine"
	KeySpill      = driver.Prefix + "spill"
	KeyExtra      = driver.Prefix + "extra"
	KeyDigest     = driver.Prefix + "digest"
)

// KeySources is a hint that the digest does not cover: the [SourcesHash] of a
// record's source authors, by which a search excludes a flood of summaries.
const KeySources = driver.Prefix + "sources"

// KeyModel is another such hint: the name of the model that made the vector.
const KeyModel = driver.Prefix + "model"

// These repeat a part of the stamp for the database to sort and filter by. A stamp
// that disagrees with one is broken.
const (
	KeyOrder   = driver.Prefix + "order"
	KeyExpires = driver.Prefix + "expires"
)

// ownFields are in the order that the digest takes them, and then the digest.
var ownFields = []driver.Field{
	{Name: KeyVersion, Kind: driver.Int, Index: true},
	{Name: KeyID},
	{Name: KeyTime, Kind: driver.Int, Index: true},
	{Name: KeyRank, Kind: driver.Int, Index: true},
	{Name: KeyAuthor, Index: true, Listed: true},
	{Name: KeyEndorsed, Kind: driver.Int, Index: true},
	{Name: KeyDerived, Kind: driver.Int, Index: true},
	{Name: KeyLineage},
	{Name: KeyQuarantine},
	{Name: KeySpill, Kind: driver.Int, Index: true},
	{Name: KeyExtra},
	{Name: KeyDigest},
}

// ByAuthor is the label of a record that ranks at its author's tier.
const ByAuthor = "by-author"

// NoAuthor is in KeyAuthor when no author's tier bears on the record.
const NoAuthor = "none"

// The values of KeySpill: what a native filter cannot see of the metadata.
const (
	SpillNothing int64 = iota
	SpillComposites
	SpillScalars
	SpillKeys // also keys that other rows may have natively
)

// Stamp is a record's provenance.
type Stamp struct {
	// Label is a level or ByAuthor; on a row that is not intact, any text.
	// It is the label beneath a quarantine.
	Label          string
	Origin, Author string
	Time           int64 // Unix milliseconds
	Endorsed       bool
	Lineage        Lineage
	// Quarantine is the row's flag: some of the ids in its collection whose quarantine has reached it, sorted.
	Quarantine []string
	// OldFlag says that the flag is of format 1, or unreadable, so no case may know of it.
	OldFlag bool
}

func (s Stamp) format() int64 {
	switch {
	case s.Lineage.Version == "":
		return OldFormat
	case s.Lineage.Expires != 0:
		return ExpiringFormat
	}
	return Format
}

func (s Stamp) order() int64 { return s.Time*placesPerMilli + s.Lineage.Place }

// KeepOrderOf gives s the place of old in the pages, whatever its own time.
func (s *Stamp) KeepOrderOf(old Stamp) { s.Lineage.Place = old.order() - s.Time*placesPerMilli }

// Record is the content of a row.
type Record struct {
	ID, Text string
	Metadata map[string]any
	Model    string // that made its vector, if that is known
	Stamp
}

// Rank returns the stored rank of a label.
func Rank(label string) int64 { return ranks[label] }

var ranks = map[string]int64{
	ByAuthor: 8, string(trust.System): 8, string(trust.RepoTrusted): 7, string(trust.Owner): 6,
	string(trust.Self): 5, string(trust.PeerTrusted): 4, string(trust.InternalAuthored): 3,
	string(trust.Trusted): 2, string(trust.External): 1, string(trust.Unclassified): 1,
}

// AuthorHash returns an author as one word that no backend splits, trims, or
// takes for a number or a UUID.
func AuthorHash(author string) string {
	if author == "" {
		return NoAuthor
	}
	sum := sha256.Sum256([]byte(author))
	return "a" + hex.EncodeToString(sum[:16])
}

// SourcesHash returns a list of source authors as one word. It starts with its version.
func SourcesHash(authors []string) string {
	var message []byte
	for _, author := range authors {
		message = encode(message, author)
	}
	sum := sha256.Sum256(message)
	return "s1" + hex.EncodeToString(sum[:16])
}

// sourcesHint returns what KeySources holds for s, or nil if it is left out.
func sourcesHint(s Stamp) any {
	if len(s.Lineage.Authors) == 0 || s.Endorsed {
		return nil
	}
	return SourcesHash(s.Lineage.Authors)
}
