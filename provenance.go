package memgate

import (
	"maps"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
)

// The facts that filters on provenance test. No metadata can have these keys.
const (
	factID          = driver.Prefix + "fact_id"
	factRow         = driver.Prefix + "fact_row"
	factAuthor      = driver.Prefix + "fact_author"
	factSources     = driver.Prefix + "fact_source_authors"
	factOrigin      = driver.Prefix + "fact_origin"
	factTime        = driver.Prefix + "fact_time"
	factLegacy      = driver.Prefix + "fact_legacy"
	factBroken      = driver.Prefix + "fact_broken"
	factQuarantined = driver.Prefix + "fact_quarantined"
)

// ByID matches the records with these ids.
func ByID(ids ...string) filter.Expr { return filter.In(factID, ids...) }

// ByAuthor matches the records whose stamp names author, even if it is broken.
func ByAuthor(author string) filter.Expr { return filter.Eq(factAuthor, author) }

// DerivedFrom matches the records made, through any number of steps, from something by author.
func DerivedFrom(author string) filter.Expr { return filter.Contains(factSources, author) }

// ByOrigin matches the records with exactly this origin.
func ByOrigin(origin string) filter.Expr { return filter.Eq(factOrigin, origin) }

// Since matches the records stamped at or after t, to the millisecond.
func Since(t time.Time) filter.Expr { return filter.Ge(factTime, t.UnixMilli()) }

// Legacy matches the records with no label and no stamp.
func Legacy() filter.Expr { return filter.Eq(factLegacy, true) }

// Broken matches the records that rank untrusted for want of a known label, a
// good stamp or, in a store with seal keys, a seal.
func Broken() filter.Expr { return filter.Eq(factBroken, true) }

// Quarantined matches the records in quarantine, their own or a source's.
func Quarantined() filter.Expr { return filter.Eq(factQuarantined, true) }

// matches is the exact evaluation of a caller's filter.
func (c *core) matches(where filter.Expr, r ranked) bool {
	if where.IsZero() {
		return true
	}
	facts := make(map[string]any, len(r.Metadata)+12)
	maps.Copy(facts, r.Metadata)
	for _, key := range []string{c.codec.Layout.Trust, c.codec.Layout.Origin, c.codec.Layout.Author} {
		facts[key] = r.Stored(key)
	}
	facts[factID], facts[factRow] = r.ID, r.Row.ID
	facts[factSources] = r.Lineage.Authors
	facts[factLegacy] = r.State == stamp.Legacy
	facts[factBroken] = c.flaw(r.Entry) != ""
	facts[factQuarantined] = len(r.Quarantine) > 0
	if r.author() != "" {
		facts[factAuthor] = r.Author
	}
	if r.Origin != "" {
		facts[factOrigin] = r.Origin
	}
	if r.Time != 0 {
		facts[factTime] = r.Time
	}
	return where.Match(facts)
}
