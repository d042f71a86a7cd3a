// Package policy makes every decision about trust. Its functions are pure: they
// take plain values, and have no context, lock, clock or driver.
//
// It answers six questions. The numbers are the rules of docs/trust-model.md.
//
//	How does this record rank, and why?       rank.go     1 to 5, and layout.go
//	May this caller read it?                  read.go     6 to 11, 16, and expiry.go for 28
//	May it write it, and with what stamp?     write.go    12, and lineage.go for 15 and 17, claim.go
//	May it replace or delete it?              protect.go  14, and update.go
//	What does an operator's call do to it?    operate.go  22, and import.go for 25, undo.go
//	Which quarantines and lowerings have it?  cases.go    21, and roots.go, flag.go, old.go
package policy

import (
	"cmp"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Record is a record as it was read from the database.
type Record = stamp.Stored

// Tiers gives each author's tier at one moment, and unclassified for a stranger.
type Tiers interface {
	Of(author string) trust.Level
}

// Rules holds all that a decision needs besides the records and the caller.
type Rules struct {
	Tiers   Tiers
	Cases   *Cases // nil for none
	Home    stamp.Home
	Legacy  trust.Level // the rank of a record with no label
	Default trust.Level // the label of a write with neither label nor author
	Seals   bool        // a record needs a seal
	Now     int64       // in Unix milliseconds
	// Citer is the view whose write is being judged, if any.
	Citer View
}

// WithTiers returns the rules as they would be once these tiers were set.
func (p Rules) WithTiers(set map[string]trust.Level) Rules {
	p.Tiers = changedTiers{p.Tiers, set}
	return p
}

type changedTiers struct {
	before Tiers
	set    map[string]trust.Level
}

func (t changedTiers) Of(author string) trust.Level {
	return cmp.Or(t.set[author], t.before.Of(author))
}

// Reason says what decided a rank.
type Reason string

// The reasons, as package memgate documents them.
const (
	ByLabel      Reason = "label"
	ByAuthor     Reason = "author"
	BySources    Reason = "sources"
	Endorsed     Reason = "endorsed"
	Legacy       Reason = "legacy"
	UnknownLabel Reason = "unknown-label"
	Broken       Reason = "broken"
	Unsealed     Reason = "unsealed"
	Quarantined  Reason = "quarantined"
)

// Rank returns a record's effective trust, and what decided it.
func (p Rules) Rank(r *Record) (trust.Level, Reason) {
	if Held(r) {
		return trust.Untrusted, Quarantined
	}
	return p.rankIfFree(r)
}

// rankIfFree returns how r ranks when no quarantine has it.
func (p Rules) rankIfFree(r *Record) (trust.Level, Reason) {
	level, reason := p.rankByRow(r)
	if limit := loweredTo(r); !limit.AtLeast(level) {
		return limit, ByLabel
	}
	return level, reason
}

func (p Rules) rankByRow(r *Record) (trust.Level, Reason) {
	switch why := p.WhyUnverified(r); {
	case why != "":
		return trust.Untrusted, why
	case r.State == stamp.Legacy:
		return p.Legacy, Legacy
	case r.State == stamp.Labelled:
		return trust.Level(r.Label), ByLabel
	}
	return p.effectiveTrust(r.Stamp)
}

// WhyUnverified says why a record's label cannot be believed, or "" if it can.
func (p Rules) WhyUnverified(r *Record) Reason {
	followsAuthor := r.Label == stamp.ByAuthor && r.Author != "" && !r.Endorsed
	switch {
	case r.State == stamp.Broken:
		return Broken
	case r.State == stamp.Unknown:
		return UnknownLabel
	case p.Seals && !r.Sealed:
		return Unsealed
	case r.State == stamp.Intact && !trust.Level(r.Label).Valid() && !followsAuthor:
		return UnknownLabel
	}
	return ""
}

// effectiveTrust returns the lowest of a verified stamp's label, its author's
// tier and its source authors' tiers. An endorsed one ranks at its label.
func (p Rules) effectiveTrust(s stamp.Stamp) (trust.Level, Reason) {
	level := ceiling(s.Label)
	reason := ByLabel
	if s.Endorsed {
		return level, Endorsed
	}
	if s.Author != "" {
		if tier := p.Tiers.Of(s.Author); s.Label == stamp.ByAuthor || !tier.AtLeast(level) {
			level, reason = tier, ByAuthor
		}
	}
	if tier := p.lowestTier(s.Lineage.Authors); !tier.AtLeast(level) {
		level, reason = tier, BySources
	}
	return level, reason
}

// lowestTier returns the lowest tier among source authors. Past the limit some
// have been forgotten, and any of those may be revoked.
func (p Rules) lowestTier(authors []string) trust.Level {
	if len(authors) > MaxSources {
		return trust.Untrusted
	}
	level := trust.System
	for _, author := range authors {
		level = level.Min(p.Tiers.Of(author))
	}
	return level
}

// ceiling returns the highest that a stamp with this label can rank.
func ceiling(label string) trust.Level {
	if label == stamp.ByAuthor {
		return trust.System
	}
	return trust.System.Min(trust.Level(label))
}

// ceilingOf is ceiling for any record, legacy included.
func (p Rules) ceilingOf(r *Record) trust.Level {
	if r.State == stamp.Legacy {
		return p.Legacy
	}
	return ceiling(r.Label)
}

// Author returns the author that r's stamp names. Without a stamp only the label counts.
func Author(r *Record) string {
	if r.State == stamp.Intact || r.State == stamp.Broken {
		return r.Author
	}
	return ""
}

// Believes reports whether something that carries a digest counts as memgate's own.
func (p Rules) Believes(intact, sealed bool) bool { return intact && (sealed || !p.Seals) }

// IdentityTier returns the tier that an identity's row earns: the one that it
// claims if it verifies, and else untrusted.
func (p Rules) IdentityTier(claimed trust.Level, intact, sealed bool) trust.Level {
	if p.Believes(intact, sealed) {
		return claimed
	}
	return trust.Untrusted
}

// TierOfTwo returns the tier of an author who has two identity rows. One may be
// a forgery, so the lower counts.
func TierOfTwo(a, b trust.Level) trust.Level { return a.Min(b) }
