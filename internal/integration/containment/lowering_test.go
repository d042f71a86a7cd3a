package containment

import (
	"slices"

	"github.com/memgate/memgate/trust"
)

// A lowering caps some versions at a label.
type lowering struct {
	label trust.Level
	step  int
	over  map[*version]bool
	// restores is the version whose lower label an undo has brought back, if an undo made it.
	restores *version
}

// lower caps matched, the cited versions of its life, and all that was made from those.
func (m *model) lower(matched *version, label trust.Level) *lowering {
	taken := roots{versions: []*version{matched}}
	for _, v := range m.under(matched.key) {
		if v.life == matched.life && m.citedBy(m.now, v) {
			taken.versions = append(taken.versions, v)
		}
	}
	l := &lowering{label: label, step: m.now, over: map[*version]bool{}}
	for _, v := range m.versions {
		l.over[v] = !v.endorsed && holds(taken, v, certainLinks)
	}
	m.lowerings = append(m.lowerings, l)
	return l
}

// inherit caps v if one of its sources is capped. A row with no stamp may escape a
// version that was written during or after the lowering.
func (l *lowering) inherit(v *version) {
	l.over[v] = !v.endorsed && slices.ContainsFunc(v.from, func(source *version) bool {
		return l.over[source] && !source.uncertain && (!v.rewrites(source) || source.born < l.step)
	})
}

// lift takes the caps off v alone, and returns the lowerings that it has left.
func (m *model) lift(v *version) (left []*lowering) {
	v.relabelled = true
	for _, l := range m.lowerings {
		if l.over[v] {
			left = append(left, l)
		}
		for _, u := range m.under(v.key) {
			// A row with no stamp has one more version for each time that it was cited.
			if u == v || u.foreign && v.foreign && u.name == v.name {
				delete(l.over, u)
			}
		}
	}
	return left
}

// unlift puts v back under l, with all that has been made from it since it was lifted.
func (m *model) unlift(l *lowering, v *version, lifted int) {
	l.over[v] = true
	for _, later := range m.versions {
		if later.born > lifted && !later.relabelled && !l.over[later] {
			l.inherit(later)
		}
	}
}

// ceiling returns the highest that v may rank.
func (m *model) ceiling(v *version) trust.Level {
	level := trust.System
	for _, l := range m.lowerings {
		if l.over[v] {
			level = level.Min(l.label)
		}
	}
	return level
}
