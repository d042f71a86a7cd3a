package recall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A Note is one thing that a conversation has seen. Notes add up to a [Memory] in any
// order, so processes can share a conversation by adding notes, with no lock.
type Note struct {
	// Item is a version, and Order its place among the others.
	Item  *item `json:"item,omitempty"`
	Order int64 `json:"order,omitempty"`
	// Level caps every write. Beside an Author it is that author's tier, as in [policy.Lineage].
	Author string      `json:"author,omitempty"`
	Level  trust.Level `json:"level,omitempty"`
	// ReadAt is a level at which Causes were read. It only explains.
	ReadAt trust.Level    `json:"read_at,omitempty"`
	Causes []stamp.Source `json:"causes,omitempty"`
}

// Name is the same for notes that say the same.
func (n Note) Name() string {
	switch {
	case n.ReadAt != "":
		return fmt.Sprintf("read %s %t", n.ReadAt, len(n.Causes) > 0)
	case n.Item == nil:
		return fmt.Sprintf("level %s %s", n.Level, n.Author)
	case n.Item.Version == stamp.UnknownVersion(n.Item.At):
		return fmt.Sprintf("id %s %d", n.Item.At, n.Item.Time)
	}
	return fmt.Sprintf("version %s %s", n.Item.At, n.Item.Version)
}

// NotesOf returns what a conversation learns from sources, which are its own writes if own is set.
// Each source gives the same notes whatever it is read with. Their Order counts from first.
func NotesOf(sources []policy.Citation, own bool, first int64) (notes []Note) {
	standing := map[string]Note{}
	authors := map[string]bool{}
	for i, c := range sources {
		l := policy.NewLineage()
		l.Inherit(c)
		for _, n := range standingNotes(l) {
			if n.Author != "" && !authors[n.Author] && len(authors) > policy.MaxSources {
				continue // it is untrusted for good already
			}
			standing[n.Name()] = n
			if n.Author != "" {
				authors[n.Author] = true
			}
		}
		if c.Ref.ID != "" {
			notes = append(notes, Note{Item: &item{Ref: c.Ref, Own: own, Untrusted: own && c.Trust == trust.Untrusted}, Order: first + int64(i)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(standing)) {
		notes = append(notes, standing[name])
	}
	return notes
}

func standingNotes(l *policy.Lineage) (notes []Note) {
	if !l.Level.AtLeast(trust.System) {
		notes = append(notes, Note{Level: l.Level})
	}
	for author := range l.Authors {
		notes = append(notes, Note{Author: author})
	}
	for author, tier := range l.Tiers {
		notes = append(notes, Note{Author: author, Level: tier})
	}
	return notes
}

// maxCauseBytes keeps a note within what every backend takes as one value.
const maxCauseBytes = 3000

// Blame returns the note that names the lowest of sources.
func Blame(sources []policy.Citation) Note {
	m := New()
	for _, c := range sources {
		if c.Ref.ID == "" {
			m.blame(c.Trust)
		} else {
			m.blame(c.Trust, c.Ref.Source)
		}
	}
	return m.blameNote()
}

func (m *Memory) blameNote() Note {
	n, bytes := Note{ReadAt: m.lowest}, 0
	for _, s := range m.causes {
		if bytes += stamp.StoredLen(s.Collection) + stamp.StoredLen(s.ID) + len(`{"collection":,"id":},`); bytes <= maxCauseBytes {
			n.Causes = append(n.Causes, s)
		}
	}
	return n
}

// Notes returns all that bears on m's next write. What it has cited is reached through its own writes.
func (m *Memory) Notes(first int64) []Note {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes := append(standingNotes(m.seen), m.blameNote())
	for i, it := range latest(m.uncited, len(m.uncited)) {
		notes = append(notes, Note{Item: &it, Order: first + int64(i)})
	}
	return notes
}

// With returns a new memory that has all of m's, and notes. cited are those that a write has linked to.
func (m *Memory) With(notes, cited []Note) *Memory {
	inOrder := func(notes []Note) []Note {
		return slices.SortedStableFunc(slices.Values(notes), func(a, b Note) int { return cmp.Compare(a.Order, b.Order) })
	}
	all := New()
	for _, n := range inOrder(cited) {
		if n.Item != nil {
			all.recent = append(all.recent, *n.Item)
		}
	}
	for _, n := range inOrder(notes) {
		switch {
		case n.Item != nil:
			all.add(*n.Item)
		case n.ReadAt != "":
			all.blame(n.ReadAt, n.Causes...)
		case n.Author == "":
			all.seen.Merge(&policy.Lineage{Level: n.Level})
		case n.Level == "":
			all.seen.Merge(&policy.Lineage{Level: trust.System, Authors: map[string]bool{n.Author: true}})
		default:
			all.seen.Merge(&policy.Lineage{Level: trust.System, Tiers: map[string]trust.Level{n.Author: n.Level}})
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	all.merge(m)
	return all
}

// Explains reports whether m has read something that ranked as low as level at the time.
func (m *Memory) Explains(level trust.Level) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return level.AtLeast(m.lowest)
}
