// Package recall keeps what a conversation has seen, and saves and restores it.
// What that does to a write is for the policy to say.
package recall

import (
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// maxCauses is the most records that are kept as the cause of the lowest trust.
const maxCauses = 32

// Memory is what a conversation has seen. It forgets all but the latest
// [policy.MaxSources] ids that it has read or written, and never a level or an author.
type Memory struct {
	id      string
	read    *policy.Lineage // with its references oldest first, and repeated until they are trimmed
	written []note          // oldest first
	lowest  trust.Level     // of all that was read, as it ranked then
	causes  []stamp.Source  // the first records that were read at that level
}

// A note is one of a conversation's own records, and the number of the call that wrote it.
type note struct {
	policy.Ref
	n int
}

// New returns the memory of a conversation that has seen nothing.
func New(id string) *Memory { return &Memory{id: id, read: policy.NewLineage(), lowest: trust.System} }

// Read adds a source that the conversation has been given. One of its own notes needs no link.
func (m *Memory) Read(c policy.Citation) {
	if slices.ContainsFunc(m.written, func(w note) bool { return w.Time == c.Time && w.Source == c.Source }) {
		c.Source = stamp.Source{}
	}
	m.blame(c.Trust, c.Source)
	m.read.Add(c)
	if len(m.read.Refs) > 2*policy.MaxSources {
		m.trim()
	}
}

func (m *Memory) blame(level trust.Level, sources ...stamp.Source) {
	if !level.AtLeast(m.lowest) {
		m.lowest, m.causes = level, nil
	}
	for _, s := range sources {
		if s.ID != "" && m.lowest.AtLeast(level) && len(m.causes) < maxCauses && !slices.Contains(m.causes, s) {
			m.causes = append(m.causes, s)
		}
	}
}

func (m *Memory) trim() {
	m.read.Refs = latestFirst(m.read.Refs)
	slices.Reverse(m.read.Refs)
}

func latestFirst(refs []policy.Ref) []policy.Ref {
	refs = slices.Clone(refs)
	slices.Reverse(refs)
	refs = policy.Distinct(refs)
	return refs[:min(len(refs), policy.MaxSources)]
}

// Wrote adds a record that has been stamped with what seen recalled. Its
// quarantine is found when it is read again.
func (m *Memory) Wrote(p policy.Rules, seen *policy.Lineage, r stamp.Record) {
	r.Quarantine = nil
	m.read.Inherit(p.Cite(&policy.Record{Record: r, State: stamp.Intact, Sealed: true}))
	m.note(note{policy.Ref{Source: stamp.Source{ID: r.ID}, Time: r.Time}, seen.Place.N})
}

func (m *Memory) note(n note) {
	at := len(m.written)
	for at > 0 && m.written[at-1].n > n.n {
		at--
	}
	m.written = slices.Insert(m.written, at, n)
	if len(m.written) > 2*policy.MaxSources {
		m.written = slices.Clone(m.written[policy.MaxSources:])
	}
}

// Recall returns the lineage of the conversation's next write. That cites all
// earlier writes as one place, and reads again only those of the latest few
// calls: whatever has lowered or held an earlier one has reached them too. more
// says that there are earlier ones.
func (m *Memory) Recall(calls int) (l *policy.Lineage, more bool) {
	l = policy.NewLineage()
	l.Merge(m.read)
	l.Refs = latestFirst(m.read.Refs)
	l.Place = stamp.Place{Conversation: m.id, N: 1}
	if len(m.written) == 0 {
		return l, false
	}
	last := m.written[len(m.written)-1]
	// The latest write is cited by id as well, so that it shows among the record's sources.
	l.Refs = append([]policy.Ref{last.Ref}, l.Refs...)
	l.Place.N = last.n + 1
	for _, w := range slices.Backward(m.written) {
		if w.n <= last.n-calls {
			return l, true
		}
		l.Notes = append(l.Notes, w.Ref)
	}
	return l, false
}

// AnyUnchanged reports whether one of the notes that l recalled is still as it
// was written. If not, the caller must recall those of more calls.
func AnyUnchanged(l *policy.Lineage, stored policy.Records) bool {
	return slices.ContainsFunc(l.Notes, func(note policy.Ref) bool {
		now := stored.Find(note.Source)
		return now != nil && now.State == stamp.Intact && now.Time == note.Time && !now.Endorsed
	})
}

// Causes returns the records that ranked no higher than level when they were read,
// or do now. It names the conversation's own notes only if nothing else is known to.
func (m *Memory) Causes(p policy.Rules, level trust.Level, stored policy.Records) (causes []stamp.Source) {
	if level.AtLeast(trust.System) {
		return nil
	}
	if level.AtLeast(m.lowest) {
		causes = slices.Clone(m.causes)
	}
	check := func(ref policy.Ref) {
		if now := stored.Find(ref.Source); now != nil && level.AtLeast(p.Cite(now).Trust) && !slices.Contains(causes, ref.Source) {
			causes = append(causes, ref.Source)
		}
	}
	for _, ref := range latestFirst(m.read.Refs) {
		check(ref)
	}
	for i := len(m.written) - 1; i >= 0 && len(causes) == 0 && !level.AtLeast(m.lowest); i-- {
		check(m.written[i].Ref)
	}
	return causes
}

// Merge adds all that other has seen. Doing so again changes nothing.
func (m *Memory) Merge(other *Memory) {
	if len(m.written) == 0 { // so that it can cite all of other's notes as one
		m.id = other.id
	}
	m.read.Merge(other.read)
	m.blame(other.lowest, other.causes...)
	own := make(map[note]bool, len(m.written))
	for _, n := range m.written {
		own[n] = true
	}
	for _, n := range other.written {
		if other.id != m.id { // its places are not before this conversation's
			m.read.Refs = append(m.read.Refs, n.Ref)
		} else if !own[n] {
			m.note(n)
		}
	}
	m.trim()
}
