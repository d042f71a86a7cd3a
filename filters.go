package memgate

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/trust"
)

// ByID matches the records with these ids.
func ByID(ids ...string) filter.Expr { return filter.In(native.FactID, ids...) }

// ByVersion matches the records that are still the versions that were read: see [Provenance].
// With it, a reviewer endorses or quarantines the text that they saw, and no later one.
func ByVersion(versions ...string) filter.Expr { return filter.In(native.FactVersion, versions...) }

// MadeFrom matches the records that were made from these, through any number of steps,
// deleted ones too. Those are what a quarantine [ByID] would reach, besides the records
// themselves. The ids and the matches are the collection's own. A call with this filter reads all the links.
func MadeFrom(ids ...string) filter.Expr {
	if len(ids) == 0 {
		return filter.Or()
	}
	list, _ := json.Marshal(ids) // strings always marshal
	return filter.Contains(native.FactMadeFrom, string(list))
}

// TextContains matches the records whose text has s in it, in the same letter case.
// The empty string tests nothing.
func TextContains(s string) filter.Expr {
	if s == "" {
		return filter.And()
	}
	return filter.Contains(native.FactText, s)
}

// AtMost matches the records whose effective trust is level or lower.
func AtMost(level trust.Level) filter.Expr {
	levels := slices.DeleteFunc(trust.Levels(), func(l trust.Level) bool { return !level.AtLeast(l) })
	return filter.In(native.FactTrust, append(levels, level)...) // so that a call refuses an unknown one
}

// ByAuthor matches the records whose stamp names author, even if it is broken.
func ByAuthor(author string) filter.Expr { return filter.Eq(native.FactAuthor, author) }

// DerivedFrom matches the records made, through any number of steps, from something by author.
func DerivedFrom(author string) filter.Expr { return filter.Contains(native.FactSources, author) }

// ByOrigin matches the records with exactly this origin.
func ByOrigin(origin string) filter.Expr { return filter.Eq(native.FactOrigin, origin) }

// Since matches the records stamped at or after t, to the millisecond.
func Since(t time.Time) filter.Expr { return filter.Ge(native.FactTime, t.UnixMilli()) }

// Until matches the records stamped before t, so that it and [Since] do not overlap.
func Until(t time.Time) filter.Expr { return filter.Lt(native.FactTime, t.UnixMilli()) }

// Legacy matches the records with no label and no stamp.
func Legacy() filter.Expr { return filter.Eq(native.FactLegacy, true) }

// Unstamped matches the records that have this label and no stamp, as a program
// in another language writes them. To stamp them, relabel them at that label.
func Unstamped(label trust.Level) filter.Expr { return filter.Eq(native.FactUnstamped, string(label)) }

// Broken matches the records that rank untrusted for want of a known label, a
// good stamp or, where seals are required, a seal.
func Broken() filter.Expr { return filter.Eq(native.FactBroken, true) }

// Quarantined matches the records in quarantine, their own or a source's.
func Quarantined() filter.Expr { return filter.Eq(native.FactQuarantined, true) }
