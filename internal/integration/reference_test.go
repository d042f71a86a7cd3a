package integration

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/trust"
)

// The reference model: the rules, on plain structs, with no storage and no stamps.
// It is about ranks and protection. What a quarantine or a lowering does to the
// records that were made from its own is for the model in package containment.

type kind int

const (
	stamped kind = iota
	legacy
	labelled // by another program
	flawed   // an unknown label or a broken stamp
)

type note struct {
	kind                         kind
	id, text, author, user       string
	label                        trust.Level // the highest that it can rank
	endorsed, hasStamp, byAuthor bool
	authors                      []string
	held                         bool
}

// A memory is what was read: the lowest level, and the versions and authors.
type memory struct {
	level   trust.Level
	sources []*note
	authors []string
	tiers   []tierOf // of the sources that ranked at their author's tier, which level leaves out
}

type tierOf struct {
	author string
	level  trust.Level
}

type model struct {
	notes map[string]*note
	tiers map[string]trust.Level
}

type caller struct {
	author, user string
	limit        trust.Level
	operator     bool
	seen         memory
}

func (m *model) lowest(level trust.Level, authors ...string) trust.Level {
	for _, author := range authors {
		if author != "" {
			level = level.Min(cmp.Or(m.tiers[author], trust.Unclassified))
		}
	}
	return level
}

func (m *model) trust(n *note) trust.Level {
	switch {
	case n.kind == flawed || n.held:
		return trust.Untrusted
	case n.endorsed:
		return n.label
	}
	return m.lowest(m.lowest(n.label, n.author), n.authors...)
}

func (m *model) read(id string) memory {
	n := m.notes[id]
	read := memory{level: m.trust(n), sources: []*note{n}, authors: append(slices.Clone(n.authors), n.author)}
	if n.byAuthor && n.kind == stamped && !n.held && read.level == m.lowest(trust.System, n.author) {
		read.level, read.tiers = trust.System, []tierOf{{n.author, read.level}}
	}
	return read
}

// cap is the highest label that author may give what it makes of a.
func (a memory) cap(author string) trust.Level {
	level := a.level
	for _, t := range a.tiers {
		if t.author != author {
			level = level.Min(t.level)
		}
	}
	return level
}

func (a memory) plus(b memory) memory {
	return memory{a.level.Min(b.level), slices.Concat(a.sources, b.sources), slices.Concat(a.authors, b.authors), slices.Concat(a.tiers, b.tiers)}
}

// now adds what a memory's sources have become, if they are still stored.
func (m *model) now(seen memory) memory {
	for _, n := range seen.sources {
		if m.notes[n.id] == n {
			seen = seen.plus(m.read(n.id))
		}
	}
	return seen
}

// standing is how c ranks when it writes under label what it has made of from.
func (m *model) standing(c caller, label trust.Level, from memory) trust.Level {
	if label == "" && c.author == "" {
		label = trust.Trusted
	}
	return m.lowest(m.lowest(c.limit.Min(from.cap(c.author)).Min(cmp.Or(label, trust.System)), c.author), from.authors...)
}

// mayChange reports whether c may replace old or, if not replacing, delete it.
func (m *model) mayChange(c caller, old *note, standing trust.Level, replacing bool) bool {
	takesOver := replacing && standing.AtLeast(trust.Trusted) && old.label == trust.Untrusted
	own, protection := c.author != "" && old.author == c.author, old.label
	switch {
	case m.tiers[c.author] == trust.Untrusted && (!own || old.label != trust.Untrusted):
		return false
	case own:
		protection = m.trust(old)
	case old.byAuthor && m.tiers[old.author] == trust.Untrusted:
		protection = trust.Owner
	case old.byAuthor:
		protection = m.lowest(trust.System, old.author)
	}
	return (c.user == "" || c.user == old.user) && old.kind != flawed && !old.held && standing.AtLeast(protection) &&
		(standing.AtLeast(trust.Owner) || old.author == "" || own || takesOver)
}

// put reports whether the write is allowed. from holds other records than id.
func (m *model) put(c caller, id, text string, label trust.Level, from memory) bool {
	from = m.now(from.plus(c.seen))
	old := m.notes[id]
	standing := m.standing(c, label, from)
	if label != "" && !m.lowest(c.limit, c.author).AtLeast(label) || old != nil && !m.mayChange(c, old, standing, true) {
		return false
	}
	switch {
	case old == nil || label != "":
	case old.author == c.author:
		from = from.plus(memory{level: old.label, authors: old.authors})
	default:
		from = from.plus(m.read(id))
	}
	if !m.standing(c, label, from).AtLeast(standing) { // the old record would lower it in silence
		return false
	}
	if label == "" && c.author == "" {
		label = trust.Trusted
	}
	byAuthor := label == ""
	label = cmp.Or(label, trust.System).Min(c.limit).Min(from.cap(c.author))
	if old != nil && !label.AtLeast(m.trust(old)) {
		return false
	}
	m.notes[id] = &note{id: id, text: text, author: c.author, user: c.user, label: label, hasStamp: true, byAuthor: byAuthor && label == trust.System, authors: from.authors}
	return true
}

func (m *model) delete(c caller, id string) bool {
	seen := m.now(c.seen)
	if old := m.notes[id]; old != nil && (!c.operator || c.author != "") && !m.mayChange(c, old, m.standing(c, "", seen), false) {
		return false
	}
	delete(m.notes, id)
	return true
}

func (m *model) relabel(id string, label trust.Level, endorse bool) {
	n := m.notes[id]
	if n == nil || n.kind == flawed && !endorse {
		return
	}
	n.kind, n.label, n.endorsed, n.hasStamp, n.byAuthor = stamped, label, endorse, true, false
}

func (m *model) setHeld(id string, held bool) {
	if n := m.notes[id]; n != nil {
		n.held = held
	}
}
