package policy

import (
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// MaxSources is the most sources that a caller may give a record, and the most source authors that it keeps.
const MaxSources = 1000

// Citation is a source as it was when the caller read it.
type Citation struct {
	Ref               stamp.Ref // with no ID if the text was no record's
	Trust, AuthorTier trust.Level
	Label, Author     string
	Reason            Reason
	// Lineage has its own sources and their authors.
	Lineage stamp.Lineage
}

// Cite returns r as a source that is read now.
func (p Rules) Cite(r *Record, now int64) Citation {
	c := Citation{Ref: p.Home.Ref(r).ReadAt(now), Label: r.Label, Author: Author(r), Lineage: r.Lineage}
	c.Trust, c.Reason = p.Rank(r)
	c.AuthorTier = p.Tiers.Of(c.Author)
	return c
}

// Records holds the records of the collection that a write replaces or cites,
// as they are now, under each id by which the write names them.
type Records map[string]*Record

// find returns the record that has a source's id now, or nil.
func (p Rules) find(ref stamp.Ref, stored Records) *Record {
	if r := stored[ref.ID]; r != nil && p.Home.Has(ref.Source, ref.At) {
		return r
	}
	return nil
}

// Lineage gathers what a record is made from, or what a conversation has seen.
type Lineage struct {
	Level trust.Level // the lowest trust of the sources that are not in Tiers
	// Tiers has the lowest trust of each author's sources that ranked at that
	// author's tier. They do not cap the same author's label, which follows the
	// tier in any case, so that an author's notes rise with the author.
	Tiers map[string]trust.Level
	// Authors stops one past the limit, which is enough to rank untrusted for good.
	Authors map[string]bool
	// Refs are the sources to link to, those that matter most first. Earlier has
	// some that a conversation has linked to already.
	Refs, Earlier []stamp.Ref

	heldBy []string // the ids in the collection whose quarantine has reached a source
}

// NewLineage returns the lineage of a text that was made from nothing.
func NewLineage() *Lineage { return &Lineage{Level: trust.System} }

// Inherit takes on c's trust and authors.
func (l *Lineage) Inherit(c Citation) {
	l.addAuthors(c.Author)
	l.addAuthors(c.Lineage.Authors...)
	if c.Label == stamp.ByAuthor && c.Reason == ByAuthor && c.Trust == c.AuthorTier && l.Authors[c.Author] {
		l.addTier(c.Author, c.Trust)
	} else {
		l.Level = l.Level.Min(c.Trust)
	}
}

func (l *Lineage) addTier(author string, level trust.Level) {
	if earlier, known := l.Tiers[author]; known {
		level = earlier.Min(level)
	}
	set(&l.Tiers, author, level)
}

func (l *Lineage) addAuthors(authors ...string) {
	for _, author := range authors {
		if author != "" && len(l.Authors) <= MaxSources {
			set(&l.Authors, author, true)
		}
	}
}

// add takes on a source, and links to it.
func (l *Lineage) add(c Citation) {
	l.Inherit(c)
	if c.Ref.ID != "" {
		l.Refs = append(l.Refs, c.Ref)
	}
}

// Merge takes on the trust, the authors and the quarantines of other's sources.
func (l *Lineage) Merge(other *Lineage) {
	l.Level = l.Level.Min(other.Level)
	l.addAuthors(sorted(other.Authors)...)
	for author, level := range other.Tiers {
		l.addTier(author, level)
	}
	l.heldBy = append(l.heldBy, other.heldBy...)
}

// Reread lowers l by its sources as they are now, and takes on their quarantines.
// A source that was named only by its id becomes the version that has that id.
func (p Rules) Reread(l *Lineage, stored Records) {
	for i, ref := range l.Refs {
		l.Refs[i] = p.reread(l, ref, stored)
	}
	for _, ref := range l.Earlier {
		p.reread(l, ref, stored)
	}
	l.heldBy = flagOf("", l.heldBy)
}

func (p Rules) reread(l *Lineage, ref stamp.Ref, stored Records) stamp.Ref {
	now := p.find(ref, stored)
	if now != nil && !p.Citer.sees(now.Metadata) && p.namesUnread(ref, now) {
		l.Level = trust.Untrusted // what it would inherit would tell the view of that record
		now = nil
	}
	if now != nil && ref.Version == stamp.UnknownVersion(ref.At) {
		ref = p.Home.Ref(now).ReadAt(ref.Time)
	}
	reach := p.Reach(ref)
	if now != nil && p.Home.Version(now) == ref.Version {
		free := *now
		free.Quarantine, free.Reach = nil, stamp.Reach{Lowerings: reach.Lowerings}
		l.Inherit(p.Cite(&free, ref.Time))
		l.heldBy = append(l.heldBy, now.Quarantine...)
	} else {
		l.Level = l.Level.Min(lowest(reach))
	}
	l.heldBy = append(l.heldBy, reach.Here...)
	if len(reach.Elsewhere) > 0 {
		l.Level = trust.Untrusted // no release there would clear a flag here
	}
	return ref
}

// namesUnread reports whether ref could be a guess by someone who knows only r's id.
// A version of format 1 follows from the id, so it must come with r's time.
func (p Rules) namesUnread(ref stamp.Ref, r *Record) bool {
	return ref.Version == stamp.UnknownVersion(ref.At) || ref.Version == stamp.OldVersion(ref.At) && ref.Time != r.Time
}

// TrustOf returns the highest that one source, as it is now, lets a text rank.
func (p Rules) TrustOf(ref stamp.Ref, stored Records) trust.Level {
	l := NewLineage()
	p.reread(l, ref, stored)
	return p.Cap(l, "")
}

// ceiling returns the highest label that author may give a text with this lineage.
func (l *Lineage) ceiling(author string) trust.Level {
	if len(l.Authors) > MaxSources {
		return trust.Untrusted
	}
	level := l.Level
	for _, other := range sorted(l.Tiers) {
		if other != author {
			level = level.Min(l.Tiers[other])
		}
	}
	return level
}

// Cap returns the highest that a text by author with this lineage can rank today.
func (p Rules) Cap(l *Lineage, author string) trust.Level {
	if len(l.heldBy) > 0 {
		return trust.Untrusted
	}
	return l.ceiling(author).Min(p.lowestTier(sorted(l.Authors)))
}

// Distinct returns the first of each value, in order.
func Distinct[T comparable](values []T) (out []T) {
	seen := make(map[T]bool, len(values))
	for _, v := range values {
		if !seen[v] {
			seen[v] = true
			out = append(out, v)
		}
	}
	return out
}

// set adds to a map that may be nil: most writes have no lineage.
func set[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}

func sorted[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}
