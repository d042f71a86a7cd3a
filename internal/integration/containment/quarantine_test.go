package containment

import "slices"

// A quarantine is what one call has started on one id.
type quarantine struct {
	key
	life    *life    // of the record that the call matched, if it matched one
	version *version // if the call named one
	// idUnknown says that the version was untraced, so only a Release of that version is sure to end it.
	idUnknown bool
	// readings has what it takes. There are several where the rule leaves room, or
	// where the record changed during the call.
	readings []roots

	state     state
	opened    int   // the step that last opened it
	changedBy *call // the last to set its state
}

type state int

const (
	ended state = iota
	doubtful
	open
)

// roots are the lives and versions that a quarantine takes.
type roots struct {
	lives    []*life
	versions []*version
	untraced []*version // those of versions that were neither stored nor named by a link
}

func (r roots) has(v *version) bool {
	return slices.Contains(r.lives, v.life) || slices.Contains(r.versions, v)
}

// byID returns the least and the most that ByID can take, when k holds stored or nothing.
func (m *model) byID(k key, stored *version) (least, most roots) {
	if stored == nil || stored.foreign {
		least.lives, most.lives = []*life{m.foreignLife(k)}, []*life{m.foreignLife(k)}
		// It finds them by their time, so a life that an undo brings back may go on free.
		for _, v := range m.under(k) {
			if v.born < m.now { // a write that races with the call may come after it
				least.versions, most.lives = append(least.versions, v), append(most.lives, v.life)
			}
		}
		return least, most
	}
	for v := stored; v != nil; v = v.updated {
		least.lives = append(least.lives, v.life)
	}
	for l := stored.life; l != nil; l = l.updatedFrom {
		most.lives = append(most.lives, l)
	}
	// An undo can put a record back behind later lives, and an Update can leave two authors in one life.
	for _, v := range m.under(k) {
		if v.author == "" || v.author != stored.author {
			continue
		}
		most.lives = append(most.lives, v.life)
		if v.born >= stored.born {
			continue
		}
		least.versions = append(least.versions, v)
		if v.life != stored.life && !m.traced(v) {
			least.untraced = append(least.untraced, v)
		}
	}
	return least, most
}

// takesNoMoreThan reports whether q could be a mere repeat of other.
func (m *model) takesNoMoreThan(q, other *quarantine) bool {
	return !slices.ContainsFunc(m.under(q.key), func(v *version) bool {
		has := func(r roots) bool { return r.has(v) }
		return q.readings[0].has(v) && !slices.ContainsFunc(other.readings, has)
	})
}

// A change is one call's effect on a quarantine, kept so that it can be undone.
type change struct {
	*quarantine
	before state
}

// set gives q a state on behalf of c.
func (m *model) set(c *call, q *quarantine, s state) {
	c.changes = append(c.changes, change{q, q.state})
	if q.state != open && s != ended {
		q.opened = m.now
	}
	q.state = s
	q.changedBy = c
}

// start adds a quarantine that c has started or, if c has failed, may have.
func (m *model) start(c *call, q *quarantine) {
	m.quarantines = append(m.quarantines, q)
	if c.err == nil {
		m.set(c, q, open)
	} else {
		m.set(c, q, doubtful)
	}
}

// end notes that c has selected q for release, surely or perhaps.
func (m *model) end(c *call, q *quarantine, surely bool) {
	switch {
	case q.state == ended:
	case surely && c.err == nil:
		m.set(c, q, ended)
	default:
		m.set(c, q, doubtful)
	}
}

// takeBack notes that the undo c has reversed ch, a change by target, surely or perhaps.
func (m *model) takeBack(c, target *call, ch change, surely bool) {
	q := ch.quarantine
	if ch.before != open {
		// A Quarantine that adds nothing is the same quarantine, and ends with the first.
		for _, later := range m.quarantines {
			repeat := later != q && later.key == q.key && later.state == open && later.opened >= target.number
			if repeat && (!m.exact || m.takesNoMoreThan(later, q)) {
				m.set(c, later, doubtful)
			}
		}
	}
	if surely && q.changedBy == target {
		m.set(c, q, ch.before)
	} else if q.state != ch.before {
		m.set(c, q, doubtful)
	}
}
