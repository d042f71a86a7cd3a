package memgate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A lineage gathers what a record is made from.
type lineage struct {
	level   trust.Level // the lowest effective trust
	sources []Source    // those that matter most first
	// authors stops one past the limit, which is enough to rank untrusted for good.
	authors    map[string]bool
	quarantine map[string]bool
}

func newLineage() *lineage { return &lineage{level: trust.System} }

// inherit takes on h's trust and authors.
func (l *lineage) inherit(h Hit) {
	l.level = l.level.Min(h.Trust)
	l.addAuthors(h.Provenance.Author)
	l.addAuthors(h.Provenance.SourceAuthors...)
}

func (l *lineage) addAuthors(authors ...string) {
	for _, author := range authors {
		if author != "" && len(l.authors) <= maxSources {
			l.authors = with(l.authors, author)
		}
	}
}

// addEarlier takes on an earlier version of the record itself, and its sources.
func (l *lineage) addEarlier(h Hit) {
	l.inherit(h)
	l.sources = append(l.sources, h.Provenance.Sources...)
}

func (l *lineage) merge(other *lineage) {
	l.level = l.level.Min(other.level)
	l.sources = append(l.sources, other.sources...)
	l.addAuthors(other.sortedAuthors()...)
	for id := range other.quarantine {
		l.quarantine = with(l.quarantine, id)
	}
}

func (l *lineage) sortedAuthors() []string { return sortedKeys(l.authors) }

// ceiling is the highest label that a record with this lineage may have.
func (l *lineage) ceiling() trust.Level {
	if len(l.authors) > maxSources {
		return trust.Untrusted
	}
	return l.level
}

// ownRow returns the row of a source in this collection, or nothing.
func (c *core) ownRow(s Source) []string {
	if s.ID == "" || s.Collection != "" && s.Collection != c.name {
		return nil
	}
	return []string{c.codec.RowID(s.ID)}
}

// declared splits d's sources into other records and earlier versions of d,
// each at the lower of its trust then and now.
func (w writer) declared(d draft) (others, earlier *lineage) {
	others, earlier = newLineage(), newLineage()
	for _, h := range d.Sources {
		source := Source{cmp.Or(h.Provenance.Collection, w.name), h.ID}
		if !slices.Contains(w.ownRow(source), d.rowID) {
			others.inherit(h)
			if h.ID != "" {
				others.sources = append(others.sources, source)
			}
			continue
		}
		earlier.addEarlier(h)
		if now, exists := w.stored[d.rowID]; exists {
			earlier.addEarlier(w.hit(now))
		}
	}
	w.refresh(others)
	return others, earlier
}

// refresh lowers l by its sources in this collection as they are now.
func (w writer) refresh(l *lineage) {
	for _, source := range l.sources {
		for _, id := range w.ownRow(source) {
			now, exists := w.stored[id]
			if !exists {
				continue
			}
			l.level = l.level.Min(now.trust)
			l.addAuthors(now.author())
			l.addAuthors(now.Lineage.Authors...)
			for _, root := range now.Quarantine {
				l.quarantine = with(l.quarantine, root)
			}
		}
	}
}

// storable returns l as it is stored in the row rowID.
func (c *core) storable(l *lineage, rowID string) stamp.Lineage {
	stored := stamp.Lineage{Authors: l.sortedAuthors()}
	for _, s := range distinct(l.sources) {
		if own := c.ownRow(s); own != nil {
			if s.Collection = ""; own[0] == rowID {
				continue
			}
		}
		if len(stored.Sources) < maxSources {
			stored.Sources = append(stored.Sources, stamp.Source(s))
		}
	}
	return stored
}

func checkSources(sources []Hit) error {
	if len(sources) > maxSources {
		return invalid("it has %d sources, past the limit of %d", len(sources), maxSources)
	}
	for i, h := range sources {
		if err := checkSource(h); err != nil {
			return fmt.Errorf("source %d: %w", i, err)
		}
	}
	return nil
}

func checkSource(h Hit) error {
	p := h.Provenance
	names := append([]string{h.ID, p.Collection, p.Author}, p.SourceAuthors...)
	for _, s := range p.Sources {
		names = append(names, s.Collection, s.ID)
	}
	for _, name := range names {
		if err := checkText("an id or author", name, maxNameBytes); err != nil {
			return err
		}
	}
	return checkLevel("Trust", h.Trust)
}

// with adds key to set, which may be nil.
func with(set map[string]bool, key string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[key] = true
	return set
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}
