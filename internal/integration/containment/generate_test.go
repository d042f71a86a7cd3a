package containment

import (
	"math/rand/v2"
	"slices"

	"github.com/memgate/memgate/trust"
)

// There are few ids, and the collections share some, so that calls keep meeting.
var (
	collections = []string{"pages", "notes"}
	keys        = []key{{"pages", "a"}, {"pages", "b"}, {"pages", "c"}, {"pages", "d"}, {"notes", "a"}, {"notes", "b"}}
	tiers       = map[string]trust.Level{"ann": trust.Owner, "bob": trust.Owner, "eve": trust.Trusted}
	authors     = []string{"", "ann", "ann", "bob", "eve"}
)

// weights says how often each kind comes. A history leaves out some of those that
// are optional, which lets the rest meet more often.
var weights = []struct {
	kind     kind
	weight   int
	optional bool
}{
	{put, 14, false}, {hold, 5, false}, {read, 4, false},
	{update, 4, true}, {remove, 4, true}, {rewrite, 3, true}, {release, 4, true},
	{relabel, 4, true}, {endorse, 1, true}, {prepare, 1, true}, {trace, 1, true}, {wait, 1, true},
	{export, 2, true}, {load, 3, true}, {move, 1, true},
}

type generator struct {
	*rand.Rand
	kinds   []kind // each as many times as its weight
	talks   bool
	written []key
	holds   []action
}

// generate returns the history of a seed, with races and kills if disturbed is set.
func generate(seed uint64, disturbed bool) history {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, w := range weights {
		if !w.optional || g.oneIn(2) {
			g.kinds = append(g.kinds, slices.Repeat([]kind{w.kind}, w.weight)...)
		}
	}
	g.talks = g.oneIn(2)
	if g.talks {
		g.kinds = append(g.kinds, read, read, read, begin, save, save, resume, resume, ask, ask)
	}
	if g.oneIn(4) { // the ledger takes most of a history's time
		g.kinds = append(g.kinds, undo, undo, undo, undo, undo, undo, rollback, rollback)
	}

	var h history
	for range 1 + g.IntN(4) {
		h = append(h, alone(g.action(put)))
	}
	for length := 8 + g.IntN(20); len(h) < length; {
		a := g.action(pick(g, g.kinds...))
		switch {
		case a.kind == move:
			h = append(h, g.move(disturbed)...)
		case disturbed && (a.kind.operates() || a.kind.writes()) && g.oneIn(3):
			h = append(h, g.disturb(a)...)
		default:
			h = append(h, alone(a))
		}
	}
	return h
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// used returns a key that has probably been written.
func (g *generator) used() key {
	if len(g.written) == 0 || g.oneIn(10) {
		return pick(g, keys...)
	}
	return pick(g, g.written...)
}

func (g *generator) action(k kind) action {
	a := action{kind: k, process: pick(g, 0, 0, 1), key: g.used(), author: pick(g, authors...), back: pick(g, 0, 0, 0, 1, 1, 2, 4)}
	a.talks = g.talks && g.oneIn(2)
	switch k {
	case put:
		g.fillPut(&a)
	case update:
		a.idle = g.oneIn(10)
	case remove:
		a.author = pick(g, "", "", a.author) // only the operator can delete a held record
	case rewrite:
		a.label = pick(g, "", trust.Trusted)
	case read:
		a.across = a.talks && g.oneIn(4)
	case hold:
		a.by = pick(g, byID, byID, byID, byVersion, byAuthor)
		g.holds = append(g.holds, a)
	case release:
		if len(g.holds) > 0 && !g.oneIn(4) {
			a = pick(g, g.holds...).in(a.process)
			a.kind = release
		}
		a.by = pick(g, a.by, a.by, a.by, byID, byVersion, byAuthor)
	case undo:
		a.operators = g.oneIn(2)
	case relabel, endorse:
		a.label = pick(g, trust.Untrusted, trust.External, trust.External, trust.Trusted, trust.Owner)
	case rollback:
		a.author = pick(g, "ann", "ann", "bob", "eve")
		a.back = g.IntN(10)
	}
	return a
}

func (g *generator) fillPut(a *action) {
	a.key = pick(g, keys...)
	a.label = pick(g, "", "", "", "", trust.Trusted, trust.Trusted, trust.Trusted, trust.Trusted, trust.External, trust.Untrusted)
	for range min(pick(g, 0, 1, 1, 1, 2), len(g.written)) {
		a.sources = append(a.sources, g.used())
	}
	// With no sources every caller ranks trusted or above, as a takeover needs.
	a.gated = len(a.sources) == 0 && !a.talks && g.oneIn(3)
	other := pick(g, keys...)
	if other.collection == a.collection && other != a.key && g.oneIn(4) {
		a.second = other.id
	}
	g.written = append(g.written, a.key)
}

// move exports both collections, and imports them into an empty database in any
// order. Sometimes an older export goes first, as in a move in two passes.
func (g *generator) move(disturbed bool) (h history) {
	var imports history
	for _, i := range g.Perm(len(collections)) {
		a := action{kind: export, key: keysIn(collections[i])[0]}
		h = append(h, alone(a))
		a.kind = load
		if g.oneIn(3) {
			imports = append(imports, alone(action{kind: load, key: a.key, back: 1}))
		}
		if disturbed && g.oneIn(3) {
			imports = append(imports, g.disturb(a)...)
		} else {
			imports = append(imports, alone(a))
		}
	}
	return slices.Concat(h, history{alone(action{kind: move})}, imports)
}

// disturb kills a, or makes it race with a call in the other process, or both.
func (g *generator) disturb(a action) history {
	if g.oneIn(4) {
		killed := g.killed(a)
		return history{alone(killed), alone(a)}[:1+g.IntN(2)]
	}
	b := g.rival(a)
	s := step{actions: []action{a, b}}
	if g.oneIn(2) {
		slices.Reverse(s.actions)
	}
	if g.oneIn(3) {
		s.actions[0] = g.killed(s.actions[0])
	}
	for i := range 1 + g.IntN(5) {
		most := 5
		if s.actions[i%2].kind.operates() {
			most = pick(g, 5, 15, 30)
		}
		s.turns = append(s.turns, 1+g.IntN(most))
	}
	return history{s}
}

// rival returns a call that is likely to conflict with a.
func (g *generator) rival(a action) action {
	k := pick(g, hold, hold, release, put, put, pick(g, g.kinds...), pick(g, g.kinds...))
	if !k.operates() && !k.writes() {
		k = hold
	}
	b := g.action(k)
	b.process = 1 - a.process
	switch {
	case g.oneIn(3):
	case k == put && g.oneIn(2):
		b.sources = []key{a.key}
		b.gated = false
	default:
		b.key = pick(g, append([]key{a.key}, a.sources...)...)
		b.second = ""
	}
	return b
}

func (g *generator) killed(a action) action {
	writes := 2
	if a.kind.operates() {
		writes = pick(g, 3, 8)
	}
	a.kill = kill{at: 1 + g.IntN(writes), landed: g.oneIn(2), restarts: g.oneIn(2)}
	return a
}
