package integration

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/trust"
)

// The reference model: the rules, on plain structs, with no storage and no stamps.

type kind int

const (
	stamped kind = iota
	legacy
	labelled // by another program
	flawed   // an unknown label or a broken stamp
)

type note struct {
	kind                         kind
	text, author, user           string
	label                        trust.Level // the highest that it can rank
	endorsed, hasStamp, byAuthor bool
	sources, authors, quarantine []string
	places                       []place
}

// A place is a conversation, and the number of one of its writes.
type place struct{ conversation, n int }

// follows reports whether n was written after other in some conversation.
func (n *note) follows(other *note) bool {
	return other != nil && slices.ContainsFunc(n.places, func(a place) bool {
		return slices.ContainsFunc(other.places, func(b place) bool { return a.conversation == b.conversation && a.n > b.n })
	})
}

// A memory is what was read: the lowest level, and the ids and authors.
type memory struct {
	level            trust.Level
	sources, authors []string
	tiers            []tierOf // of the sources that ranked at their author's tier, which level leaves out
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
	place        place    // of its next write, in a conversation
	notes        []string // its conversation's writes that count as they now are, latest first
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
	case n.kind == flawed || len(n.quarantine) > 0:
		return trust.Untrusted
	case n.endorsed:
		return n.label
	}
	return m.lowest(m.lowest(n.label, n.author), n.authors...)
}

func (m *model) read(id string) memory {
	n := m.notes[id]
	read := memory{level: m.trust(n), sources: []string{id}, authors: append(slices.Clone(n.authors), n.author)}
	if n.byAuthor && n.kind == stamped && len(n.quarantine) == 0 && read.level == m.lowest(trust.System, n.author) {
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

// now adds what a memory's sources have become, and returns their quarantines.
func (m *model) now(seen memory) (_ memory, quarantine []string) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(seen.sources))) {
		if n := m.notes[id]; n != nil {
			seen, quarantine = seen.plus(m.read(id)), append(quarantine, n.quarantine...)
		}
	}
	return seen, quarantine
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
	return (c.user == "" || c.user == old.user) && old.kind != flawed && len(old.quarantine) == 0 && standing.AtLeast(protection) &&
		(standing.AtLeast(trust.Owner) || old.author == "" || own || takesOver)
}

// put reports whether the write is allowed. from holds other records than id.
func (m *model) put(c caller, id, text string, label trust.Level, from memory) bool {
	cited := slices.Concat(from.sources, c.seen.sources, c.notes[:min(len(c.notes), 1)])
	from, quarantine := m.now(from.plus(c.seen).plus(memory{level: trust.System, sources: c.notes}))
	from.sources = cited
	old := m.notes[id]
	standing := m.standing(c, label, from)
	if label != "" && !m.lowest(c.limit, c.author).AtLeast(label) || old != nil && !m.mayChange(c, old, standing, true) {
		return false
	}
	switch {
	case old == nil || label != "":
	case old.author == c.author:
		from = from.plus(memory{level: old.label, sources: old.sources, authors: old.authors})
	default:
		from = from.plus(m.read(id)).plus(memory{level: trust.System, sources: old.sources})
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
	m.notes[id] = &note{text: text, author: c.author, user: c.user, label: label, hasStamp: true, byAuthor: byAuthor && label == trust.System,
		sources: from.sources, authors: from.authors, quarantine: quarantine}
	if old != nil {
		m.notes[id].places = old.places
	}
	if c.place.n > 0 {
		m.notes[id].places = append(m.notes[id].places, c.place)
	}
	return true
}

func (m *model) delete(c caller, id string) bool {
	seen, _ := m.now(c.seen.plus(memory{level: trust.System, sources: c.notes}))
	if old := m.notes[id]; old != nil && (!c.operator || c.author != "") && !m.mayChange(c, old, m.standing(c, "", seen), false) {
		return false
	}
	delete(m.notes, id)
	return true
}

// withDescendants returns id and all that was made from it.
func (m *model) withDescendants(id string) []string {
	all := []string{id}
	for i := 0; i < len(all); i++ {
		for other, n := range m.notes {
			if (slices.Contains(n.sources, all[i]) || n.follows(m.notes[all[i]])) && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

func (m *model) relabel(id string, label trust.Level, endorse bool) {
	n := m.notes[id]
	if n == nil || n.kind == flawed && !endorse {
		return
	}
	if n.kind == flawed || !label.AtLeast(n.label) {
		for _, other := range m.withDescendants(id)[1:] {
			if child := m.notes[other]; child.kind == stamped && !child.endorsed {
				child.label, child.byAuthor = child.label.Min(label), child.byAuthor && label == trust.System
			}
		}
	}
	n.kind, n.label, n.endorsed, n.hasStamp, n.byAuthor = stamped, label, endorse, true, false
}

func (m *model) quarantine(id string) {
	for _, other := range m.withDescendants(id) {
		if m.notes[other] != nil { // what was made from a deleted record is held too
			m.notes[other].quarantine = append(m.notes[other].quarantine, id)
		}
	}
}

func (m *model) release(id string) {
	for _, n := range m.notes {
		n.quarantine = slices.DeleteFunc(n.quarantine, func(by string) bool { return by == id })
	}
}
