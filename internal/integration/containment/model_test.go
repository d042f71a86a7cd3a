package containment

import "slices"

// holds is the rule: a version is in quarantine as long as it, or anything that it
// was made from, is taken by a quarantine that has not been released.
func holds(taken roots, v *version, follows linkTest) bool {
	return slices.ContainsFunc(v.ancestry(follows), taken.has)
}

// mustHold reports whether one of quarantines holds v on every reading of the history.
func (m *model) mustHold(quarantines []*quarantine, v *version) bool {
	return slices.ContainsFunc(quarantines, func(q *quarantine) bool {
		misses := func(taken roots) bool { return !holds(taken, v, m.bindingLinks(taken)) }
		return q.state == open && !slices.ContainsFunc(q.readings, misses)
	})
}

// mayHold reports whether a quarantine holds v on some reading of the history.
func (m *model) mayHold(v *version) bool {
	return slices.ContainsFunc(m.quarantines, func(q *quarantine) bool { return q.mayHold(v) })
}

func (q *quarantine) mayHold(v *version) bool {
	reaches := func(taken roots) bool { return holds(taken, v, everyLink) }
	return q.state != ended && slices.ContainsFunc(q.readings, reaches)
}

// A linkTest says whether the link from v to one of its sources counts.
type linkTest func(v, source *version) bool

func everyLink(_, _ *version) bool { return true }

func certainLinks(_, source *version) bool { return !source.uncertain }

// tracedLinks leaves out the links that memgate cannot know of. A row with no stamp is
// linked only by its id, so it may escape a version that has left no trace of having had that.
func tracedLinks(taken roots) linkTest {
	return func(v, source *version) bool {
		return !source.uncertain && (!v.rewrites(source) || !slices.Contains(taken.untraced, source))
	}
}

// bindingLinks also makes the rule's one exception: a row with no stamp may escape
// a version that has been written since the last operator's call.
func (m *model) bindingLinks(taken roots) linkTest {
	traced := tracedLinks(taken)
	return func(v, source *version) bool {
		return traced(v, source) && (!v.rewrites(source) || source.born < m.swept)
	}
}

// A model is the whole history of one database.
type model struct {
	now   int // the number of the step under way
	swept int // that of the last operator's call to finish
	// exact is true until the first race or kill. From then on the model keeps only
	// what is certain, so it can tell what must be held but not what must be free.
	exact bool

	versions    []*version // oldest first
	foreign     map[key]*life
	quarantines []*quarantine
	lowerings   []*lowering
}

// A key names a record.
type key struct{ collection, id string }

func (k key) String() string { return k.collection + "/" + k.id }

// A life is one author's successive versions of a record.
type life struct {
	author      string
	updatedFrom *life // if it began with an Update
}

// A version is what one write has stored.
type version struct {
	key
	name    string // unique, and kept in the row
	born    int    // the step that stored it
	life    *life
	from    []*version
	updated *version // if an Update made it

	id, author string // as its Provenance gave them
	foreign    bool   // it had no stamp when it was written
	raced      bool   // another call wrote its id at the same time, so what it replaced is unknown
	endorsed   bool   // at any time
	relabelled bool   // or endorsed, at any time
	// uncertain says that the database may or may not know of it, as after a move or a refusal.
	uncertain bool
}

// ancestry returns v and all that it was made from.
func (v *version) ancestry(follows linkTest) []*version {
	found := []*version{v}
	for i := 0; i < len(found); i++ {
		for _, source := range found[i].from {
			if follows(found[i], source) && !slices.Contains(found, source) {
				found = append(found, source)
			}
		}
	}
	return found
}

// rewrites reports whether v is made from source only because it has no stamp and the same id.
func (v *version) rewrites(source *version) bool { return v.foreign && v.key == source.key }

// under returns the versions that k has had, oldest first.
func (m *model) under(k key) []*version {
	return slices.DeleteFunc(slices.Clone(m.versions), func(v *version) bool { return v.key != k })
}

// citedBy reports whether a write has named v as a source, in that step or before.
func (m *model) citedBy(step int, v *version) bool {
	return slices.ContainsFunc(m.versions, func(u *version) bool {
		return u.born <= step && !u.foreign && !u.uncertain && slices.Contains(u.from, v)
	})
}

// traced reports whether the call under way is sure to find a link to v. A write that races with it may come after it.
func (m *model) traced(v *version) bool { return m.citedBy(m.now-1, v) }

// add makes v part of the history.
func (m *model) add(v *version) *version {
	v.born = m.now
	m.versions = append(m.versions, v)
	for _, l := range m.lowerings {
		l.inherit(v)
	}
	return v
}

// foreignLife returns the one life of all the rows with no stamp under k.
func (m *model) foreignLife(k key) *life {
	if m.foreign[k] == nil {
		m.foreign[k] = &life{}
	}
	return m.foreign[k]
}

// unstamped adds a row with no stamp, which is made from every version that its id has had.
func (m *model) unstamped(k key, name string) *version {
	return m.add(&version{key: k, name: name, life: m.foreignLife(k), from: m.under(k), foreign: true})
}

// continues reports whether a write by author is in the life of old, which it replaces.
func continues(old *version, author string) bool {
	return old != nil && !old.foreign && !old.raced && old.life.author == author
}

// putOver makes v a Put in place of old, which may be nil. A takeover replaces a
// record that its caller cannot read, and owes that nothing.
func (v *version) putOver(old *version, labelled, takeover bool) {
	sameLife := continues(old, v.life.author) && (!takeover || v.life.author != "")
	if sameLife {
		v.life = old.life
	}
	inherits := old != nil && !old.raced && !labelled && !takeover
	if inherits && (!sameLife || len(old.from) > 0) {
		v.from = append(v.from, old)
	}
}

// updateOf makes v an Update of old.
func (v *version) updateOf(old *version) {
	v.from = append(v.from, old)
	v.updated = old
	if continues(old, v.life.author) && !v.raced {
		v.life = old.life
	} else {
		v.life.updatedFrom = old.life
	}
}

// forget starts on an empty database, which knows only what is then imported.
func (m *model) forget() {
	for _, v := range m.versions {
		v.uncertain = true
	}
	for _, q := range m.quarantines {
		q.state = ended
	}
	m.lowerings = nil
}
