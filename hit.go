package memgate

import (
	"slices"
	"time"

	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Hit is a record that was read.
type Hit struct {
	ID, Text string
	// Vector is set when the read asked for it.
	Vector []float32
	// Metadata holds the user's keys only.
	Metadata map[string]any
	// Score is set by Search, and higher is nearer: the cosine similarity, the
	// dot product, 1/(1+d) for a distance d, or a keyword score from 0 to 1.
	Score float64
	// Trust is the effective trust: what the gate compares with MinTrust.
	Trust  trust.Level
	Origin string
	// Expires is zero if it never does.
	Expires    time.Time
	Provenance Provenance
}

// Record returns the same content and expiry with h as its source, for editing. If you change
// its text and not its vector, Put embeds the new text. With no embedder that is [ErrInvalid].
func (h Hit) Record() Record {
	metadata, err := value.Metadata(h.Metadata)
	if err != nil {
		metadata = h.Metadata // Put will name the fault
	}
	return Record{ID: h.ID, Text: h.Text, Vector: slices.Clone(h.Vector), Metadata: metadata, Origin: h.Origin, Expires: h.Expires, Sources: []Hit{h}}
}

// hasVectorOfOldText reports whether r is an edit of the text of h that still has its vector.
func (r Record) hasVectorOfOldText(h Hit) bool {
	return len(r.Vector) > 0 && h.Text != r.Text && slices.Equal(h.Vector, r.Vector)
}

// Provenance is what a record's stamp says, and why the record ranks as it
// does. With [ReasonBroken] or [ReasonUnsealed] it is an unverified claim.
type Provenance struct {
	// Collection is the one that the record was read from.
	Collection string
	// Version names the write that made the record as it is: see [ByVersion]. Each Put and
	// Update makes a new one, and an operator's call keeps it.
	Version string
	// Label is the stored label, beneath any quarantine: a level, "by-author",
	// other text that another program wrote, or empty.
	Label string
	// Author is empty if the record has none, or no stamp.
	Author     string
	AuthorTier trust.Level
	// Time is when the record was last written, updated or first stamped; zero without a stamp.
	Time time.Time
	// Sources are up to 32 of the records that this one was made from directly. In a
	// conversation those are its latest write, and what it has read since. [MadeFrom] follows them all.
	Sources []Source
	// SourceAuthors wrote anything that it was made from, through any number of steps.
	SourceAuthors []string
	// QuarantinedBy holds up to 32 of the ids whose quarantine has reached it. Of a
	// quarantine that began in another collection, it has one.
	QuarantinedBy []string
	Reason        Reason
}

// Source names a record that another was made from.
type Source struct{ Collection, ID string }

// Reason says what decided a record's effective trust. More may be added.
type Reason string

// The reasons.
const (
	ReasonLabel        Reason = "label"         // its label
	ReasonAuthor       Reason = "author"        // its author's tier
	ReasonSources      Reason = "sources"       // the tier of an author that it was derived from
	ReasonEndorsed     Reason = "endorsed"      // the operator vouched for it
	ReasonLegacy       Reason = "legacy"        // it has no label
	ReasonUnknownLabel Reason = "unknown-label" // its label is not a level, or is in the wrong place
	ReasonBroken       Reason = "broken"        // its stamp does not verify
	ReasonUnsealed     Reason = "unsealed"      // seals are required, and the record has none
	ReasonQuarantined  Reason = "quarantined"   // it, or a source, is in quarantine
)
