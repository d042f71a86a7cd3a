package policy

import (
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// MaxSources is the most sources that a record keeps, and likewise source authors.
const MaxSources = 1000

// Citation is a source as it was when the caller read it.
type Citation struct {
	Source            stamp.Source // with no ID if the text was no record's
	Trust, AuthorTier trust.Level
	Label, Author     string
	Reason            Reason
	Time              int64
	Lineage           stamp.Lineage
}

// Cite returns r as a source, as it ranks now.
func (p Rules) Cite(r *Record) Citation {
	c := Citation{Source: stamp.Source{ID: r.ID}, Label: r.Label, Author: Author(r), Time: r.Time, Lineage: r.Lineage}
	c.Trust, c.Reason = p.Rank(r)
	c.AuthorTier = p.Tiers.Of(c.Author)
	return c
}

// Records holds the records of the collection that a write replaces or cites,
// as they are now, under each id by which the write names them.
type Records map[string]*Record

// Find returns the record that has a source's id, or nil.
func (rs Records) Find(s stamp.Source) *Record {
	if s.Collection != "" {
		return nil
	}
	return rs[s.ID]
}

// Lineage gathers what a record is made from, or what a conversation has seen.
type Lineage struct {
	Level trust.Level // the lowest trust of the sources that are not in Tiers
	// Tiers has the lowest trust of each author's sources that ranked at that
	// author's tier. They do not cap the same author's label, which follows the
	// tier in any case, so that an author's notes rise with the author.
	Tiers map[string]trust.Level
	Refs  []Ref // those that matter most first
	// Authors stops one past the limit, which is enough to rank untrusted for good.
	Authors, holds map[string]bool

	// Of a write in a conversation: its place, and the earlier writes to read again.
	Place stamp.Place
	Notes []Ref
}

// A Ref is a source, and the time of the version that was read, or 0.
type Ref struct {
	Source stamp.Source
	Time   int64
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

// Add takes on another record, and links to it.
func (l *Lineage) Add(c Citation) {
	l.Inherit(c)
	if c.Source.ID != "" && !c.Source.IsPlace() {
		l.Refs = append(l.Refs, Ref{c.Source, c.Time})
	}
}

// addEarlier takes on an earlier version of the record itself, and its links.
func (l *Lineage) addEarlier(c Citation) {
	l.Inherit(c)
	for _, s := range c.Lineage.Sources {
		if !s.IsPlace() {
			l.Refs = append(l.Refs, Ref{Source: s})
		}
	}
}

// Merge takes on all that other was made from.
func (l *Lineage) Merge(other *Lineage) {
	l.Level = l.Level.Min(other.Level)
	l.Refs = append(l.Refs, other.Refs...)
	l.addAuthors(sorted(other.Authors)...)
	for author, level := range other.Tiers {
		l.addTier(author, level)
	}
	for id := range other.holds {
		set(&l.holds, id, true)
	}
}

// Reread lowers l by its sources as they are now, and takes on their quarantines.
// A record that has since taken the id of one is not that source.
func (p Rules) Reread(l *Lineage, stored Records) {
	authors := sorted(l.Authors)
	for _, ref := range slices.Concat(l.Refs, l.Notes) {
		now := stored.Find(ref.Source)
		if now == nil || ref.Time != 0 && tookTheID(now, ref.Time, authors) {
			continue
		}
		l.Inherit(p.Cite(now))
		for _, id := range now.Quarantine {
			set(&l.holds, id, true)
		}
	}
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
	return l.ceiling(author).Min(p.lowestTier(sorted(l.Authors)))
}

// Reads returns the records that a write with this lineage must read again.
func (l *Lineage) Reads() []stamp.Source { return sourcesOf(slices.Concat(l.Refs, l.Notes)) }

func sourcesOf(refs []Ref) (sources []stamp.Source) {
	for _, ref := range Distinct(refs) {
		sources = append(sources, ref.Source)
	}
	return sources
}

// Distinct returns the first reference to each source.
func Distinct(refs []Ref) (out []Ref) {
	seen := make(map[stamp.Source]bool, len(refs))
	for _, ref := range refs {
		if !seen[ref.Source] {
			seen[ref.Source] = true
			out = append(out, ref)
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
