// Package policytest draws rules, records and views for seeded property tests.
package policytest

import (
	"cmp"
	"maps"
	"math/rand/v2"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Tiers is a fixed set of tiers.
type Tiers map[string]trust.Level

// Of returns an author's tier, or unclassified.
func (t Tiers) Of(author string) trust.Level { return cmp.Or(t[author], trust.Unclassified) }

// Home is a collection that keeps every id as it is.
var Home = stamp.Home{Collection: "memories", FullName: unchanged, RowID: unchanged}

func unchanged(s string) string { return s }

// Generator draws values, the same ones for the same seed.
type Generator struct{ rng *rand.Rand }

// New returns a generator.
func New(seed uint64) Generator {
	return Generator{rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // tests must repeat
}

var authors = []string{"ann", "bob", "eve"}

func pick[T any](g Generator, from ...T) T { return from[g.rng.IntN(len(from))] }

// OneIn is true once in n draws.
func (g Generator) OneIn(n int) bool { return g.rng.IntN(n) == 0 }

// Level draws a level.
func (g Generator) Level() trust.Level { return pick(g, trust.Levels()...) }

// Author draws an author, or "".
func (g Generator) Author() string { return pick(g, append([]string{""}, authors...)...) }

// Rules draws rules whose Tiers is a [Tiers].
func (g Generator) Rules() policy.Rules {
	tiers := Tiers{}
	for _, author := range authors {
		if !g.OneIn(3) {
			tiers[author] = g.Level()
		}
	}
	return policy.Rules{Home: Home, Tiers: tiers, Legacy: g.Level(), Default: g.Level(), Seals: g.OneIn(4)}
}

// Lowered returns tiers with one author perhaps lower.
func (g Generator) Lowered(tiers Tiers) Tiers {
	lowered := maps.Clone(tiers)
	author := pick(g, authors...)
	lowered[author] = tiers.Of(author).Min(g.Level())
	return lowered
}

// View draws a view with no author or origin.
func (g Generator) View() policy.View {
	return policy.View{
		MinTrust: pick(g, "", g.Level()), MaxTrust: pick(g, "", g.Level()),
		Metadata: pick(g, nil, nil, map[string]string{"user": "a"}, map[string]string{"user": "b"}),
	}
}

// Record draws a record in any state.
func (g Generator) Record() *policy.Record {
	r := &policy.Record{State: pick(g, stamp.Intact, stamp.Intact, stamp.Intact, stamp.Broken, stamp.Unknown, stamp.Legacy, stamp.Labelled)}
	r.ID = "r"
	r.Metadata = pick(g, map[string]any{}, map[string]any{"user": "a"}, map[string]any{"user": "b"})
	if g.OneIn(8) {
		r.Quarantine = []string{"held"}
	}
	switch r.State {
	case stamp.Legacy:
	case stamp.Unknown:
		r.Label = "odd"
	case stamp.Labelled:
		r.Label = string(g.Level())
	case stamp.Intact, stamp.Broken:
		r.Label = pick(g, string(g.Level()), stamp.ByAuthor)
		r.Author = g.Author()
		r.Endorsed = g.OneIn(6)
		r.Sealed = r.State == stamp.Intact && !g.OneIn(4)
		for _, author := range authors {
			if g.OneIn(4) {
				r.Lineage.Authors = append(r.Lineage.Authors, author)
			}
		}
	}
	return r
}
