package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/memgate/memgate/trust"
)

// View is what a handle allows. Its fields are those of memgate.Scope, and the
// zero View allows everything.
type View struct {
	MinTrust, MaxTrust trust.Level
	Origin, Author     string
	Through            string
	Metadata           map[string]string
	Shared             map[string][]string
	ReadOnly, NoCreate bool
	MaxAge             int64 // in milliseconds
}

// Narrow returns the view that allows only what both v and inner do. conflicts
// names what inner would change, and then there is no such view.
func (v View) Narrow(inner View) (_ View, conflicts []string) {
	keep := func(what, outer, inner string) string {
		if outer != "" && inner != "" && outer != inner {
			conflicts = append(conflicts, what)
		}
		return cmp.Or(outer, inner)
	}
	out := View{
		MinTrust: v.Floor(inner.MinTrust),
		MaxTrust: v.cap().Min(inner.cap()),
		Origin:   keep("Origin", v.Origin, inner.Origin),
		Author:   keep("Author", v.Author, inner.Author),
		Through:  keep("Through", v.Through, inner.Through),
		Metadata: map[string]string{},
		Shared:   map[string][]string{},
		ReadOnly: v.ReadOnly || inner.ReadOnly,
		NoCreate: v.NoCreate || inner.NoCreate,
		MaxAge:   min(cmp.Or(v.MaxAge, inner.MaxAge), cmp.Or(inner.MaxAge, v.MaxAge)),
	}
	maps.Copy(out.Metadata, v.Metadata)
	maps.Copy(out.Shared, v.Shared)
	for _, key := range sorted(inner.Metadata) {
		out.Metadata[key] = keep(key, v.Metadata[key], inner.Metadata[key])
		out.Shared[key] = slices.Clone(inner.Shared[key])
	}
	for _, key := range sorted(inner.Shared) {
		if v.Metadata[key] != "" {
			conflicts = append(conflicts, key)
		}
	}
	return out, conflicts
}

// Floor returns the gate of a read that asks for minimum, which may be empty.
func (v View) Floor(minimum trust.Level) trust.Level {
	if minimum.Compare(v.MinTrust) > 0 {
		return minimum
	}
	return cmp.Or(v.MinTrust, trust.Untrusted)
}

// Owner returns the author to whom the view's named conversations belong, or "".
func (v View) Owner() string { return cmp.Or(v.Through, v.Author) }

func (v View) cap() trust.Level { return cmp.Or(v.MaxTrust, trust.System) }

// sees reports whether a record with this metadata is the view's own or shared with it.
func (v View) sees(metadata map[string]any) bool {
	for key, want := range v.Metadata {
		if got, _ := metadata[key].(string); got != want && !slices.Contains(v.Shared[key], got) {
			return false
		}
	}
	return true
}

// Own returns the view without what is only shared with it.
func (v View) Own() View {
	v.Shared = nil
	return v
}

func (v View) owns(metadata map[string]any) bool { return v.Own().sees(metadata) }

// MayRead reports whether a read through v that asks for minimum may return r.
func (p Rules) MayRead(v View, minimum trust.Level, r *Record) bool {
	level, _ := p.Rank(r)
	return level.AtLeast(v.Floor(minimum)) && v.sees(r.Metadata)
}

// WhyHidden names the cause when MayRead says no: what decided r's rank, or else the view.
func (p Rules) WhyHidden(v View, minimum trust.Level, r *Record) string {
	if level, why := p.Rank(r); !level.AtLeast(v.Floor(minimum)) {
		return string(why)
	}
	return "view"
}

// Labels splits the levels into those that pass a gate at minimum, and the rest.
func Labels(minimum trust.Level) (pass, fail []string) {
	for _, l := range trust.Levels() {
		if l.AtLeast(minimum) {
			pass = append(pass, string(l))
		} else {
			fail = append(fail, string(l))
		}
	}
	return pass, fail
}

// TierPasses reports whether an author of this tier can have records that pass
// a gate at minimum without an endorsement.
func TierPasses(tier, minimum trust.Level) bool { return tier.AtLeast(minimum) }

// LegacyPasses reports whether a record with no label passes a gate at minimum.
func (p Rules) LegacyPasses(minimum trust.Level) bool { return !p.Seals && p.Legacy.AtLeast(minimum) }

// AuthorsPass reports whether a record by these authors, or made from their work,
// can pass a gate at minimum without an endorsement.
func (p Rules) AuthorsPass(minimum trust.Level, authors ...string) bool {
	return p.lowestTier(authors).AtLeast(minimum)
}

// Quota keeps one author from filling a page of hits.
type Quota struct {
	PerAuthor int // 0 is no limit
	taken     map[string]int
}

// Take reports whether an author may have one more hit, and counts it if so.
// Records with no author are not limited.
func (q *Quota) Take(author string) bool {
	if q.Full(author) {
		return false
	}
	if q.PerAuthor > 0 && author != "" {
		set(&q.taken, author, q.taken[author]+1)
	}
	return true
}

// Full reports whether an author has all the hits that it may.
func (q *Quota) Full(author string) bool { return q.PerAuthor > 0 && q.taken[author] == q.PerAuthor }

// NeedsReview reports whether a record of this rank is hidden from the usual gate.
func NeedsReview(rank trust.Level) bool { return !rank.AtLeast(trust.Trusted) }

// CanBeServed reports whether a record of this rank passes any gate that keeps something out. rank is empty if it has gone.
func CanBeServed(rank trust.Level) bool { return rank.Valid() && rank != trust.Untrusted }

// RoundDown returns system, trusted or untrusted, for a program that knows no other level.
func RoundDown(level trust.Level) trust.Level {
	three := []trust.Level{trust.System, trust.Trusted, trust.Untrusted}
	return three[slices.IndexFunc(three, level.AtLeast)]
}
