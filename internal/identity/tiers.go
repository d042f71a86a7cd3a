package identity

import (
	"iter"
	"maps"
	"sync"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// maxRecent is the most changes that lie over a base before they are folded into a new one.
const maxRecent = 1024

// Tiers is the directory at one moment. It never changes. The next moment
// shares its base, so one change costs the same however many authors there are.
type Tiers struct {
	base   map[string]trust.Level
	byTier map[trust.Level][]string // the base's authors
	recent map[string]trust.Level
	counts map[trust.Level]int
	gates  sync.Map // see Gate
	late   sync.Map // author to trust.Level: see Confirm
}

// NewTiers returns these tiers, and keeps the map.
func NewTiers(tiers map[string]trust.Level) *Tiers {
	t := &Tiers{base: tiers, byTier: map[trust.Level][]string{}, counts: map[trust.Level]int{}}
	for author, tier := range tiers {
		t.byTier[tier] = append(t.byTier[tier], author)
		t.counts[tier]++
	}
	return t
}

// set returns the tier that an author has been given, or "".
func (t *Tiers) set(author string) trust.Level {
	if tier, ok := t.recent[author]; ok {
		return tier
	}
	return t.base[author]
}

// with returns t after some changes, or t itself if they change nothing.
func (t *Tiers) with(changes map[string]trust.Level) *Tiers {
	next := &Tiers{base: t.base, byTier: t.byTier, recent: map[string]trust.Level{}, counts: maps.Clone(t.counts)}
	maps.Copy(next.recent, t.recent)
	changed := false
	for author, tier := range changes {
		if old := t.set(author); old != tier {
			if old != "" {
				next.counts[old]--
			}
			next.counts[tier]++
			next.recent[author], changed = tier, true
		}
	}
	switch {
	case !changed:
		return t
	case len(next.recent) > maxRecent:
		return NewTiers(next.All())
	}
	return next
}

// Of returns an author's tier.
func (t *Tiers) Of(author string) trust.Level {
	if tier := t.set(author); tier != "" {
		return tier
	}
	if tier, ok := t.late.Load(author); ok {
		return tier.(trust.Level)
	}
	return trust.Unclassified
}

// IsEmpty reports whether no tier has been set.
func (t *Tiers) IsEmpty() bool { return len(t.base)+len(t.recent) == 0 }

// All returns a copy of the tiers that have been set.
func (t *Tiers) All() map[string]trust.Level {
	all := make(map[string]trust.Level, len(t.base)+len(t.recent))
	maps.Copy(all, t.base)
	maps.Copy(all, t.recent)
	return all
}

// Count returns how many authors have been given a tier that pick accepts.
func (t *Tiers) Count(pick func(trust.Level) bool) (n int) {
	for tier, count := range t.counts {
		if pick(tier) {
			n += count
		}
	}
	return n
}

// Authors yields those who have been given a tier that pick accepts.
func (t *Tiers) Authors(pick func(trust.Level) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for author, tier := range t.recent {
			if pick(tier) && !yield(author) {
				return
			}
		}
		for tier, authors := range t.byTier {
			for i := 0; pick(tier) && i < len(authors); i++ {
				if t.recent[authors[i]] == "" && !yield(authors[i]) {
					return
				}
			}
		}
	}
}

// GateKey names one of the filters that are made of the tiers.
type GateKey struct {
	Minimum trust.Level
	Authors int  // the most that it names
	Choice  bool // a row needs only its author or its label to pass
}

// Gate remembers the filter that build makes of these tiers.
func (t *Tiers) Gate(key GateKey, build func() filter.Expr) filter.Expr {
	gate, ok := t.gates.Load(key)
	if !ok {
		gate, _ = t.gates.LoadOrStore(key, build())
	}
	return gate.(filter.Expr)
}
