package soak

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// lateness is how long after a kill or an error a server may still act on a request.
const lateness = 3 * time.Second

// The values of the facts, beside texts and levels.
const (
	missing = ""
	held    = "held"
	free    = "free"
)

// ranks orders the levels that the soak uses.
var ranks = map[string]int{"untrusted": 0, "external": 1, "trusted": 2, "owner": 3}

func highest(levels []string) (rank int) {
	for _, level := range levels {
		rank = max(rank, ranks[level])
	}
	return rank
}

// A model says what the store may have held at any time, from the writers' logs
// alone. It uses none of memgate's code.
type model struct {
	atomic  bool
	puts    map[string]call // by the text that they wrote
	records []facts
	tiers   map[string]history
}

type facts struct {
	text     history // set by puts and deletes
	relabels history
	hold     history // the record's own quarantine

	deletes history // only for their spans
}

func newModel(p plan, logged map[string]call) *model {
	m := &model{atomic: p.atomic(), puts: map[string]call{}, records: make([]facts, p.Records), tiers: map[string]history{}}
	for i := range m.records {
		f := &m.records[i]
		f.text, f.hold = f.text.with(span{}, missing, true), f.hold.with(span{}, free, true)
	}
	for _, c := range slices.SortedFunc(maps.Values(logged), func(a, b call) int { return cmp.Compare(a.Start, b.Start) }) {
		if c.Outcome == unknown && p.Backend != "sqlite" {
			c.End += lateness
		}
		if c.Outcome == refused {
			continue
		}
		if p.Backend == "chroma" && c.Verb == put && c.Level != "untrusted" {
			m.vacate(c)
		}
		m.add(c)
	}
	return m
}

// vacate allows for a put that takes over an untrusted record by deleting it first.
func (m *model) vacate(c call) {
	gap := c.span
	if c.Outcome == acknowledged { // so the put itself ends the gap
		gap = span{c.Start - 1, c.Start - 1}
	}
	f := &m.records[c.Record]
	f.text = f.text.with(gap, missing, false)
}

func (m *model) add(c call) {
	f, done := &m.records[c.Record], c.Outcome == acknowledged
	changed := done && c.Changed > 0 // if not, the record may have been missing or broken
	switch c.Verb {
	case put:
		m.puts[c.Name] = c
		f.text = f.text.with(c.span, c.Name, done)
	case remove:
		f.text, f.deletes = f.text.with(c.span, missing, done), f.deletes.with(c.span, "", done)
		f.hold = f.hold.with(c.span, free, done)
	case relabel:
		f.relabels = f.relabels.with(c.span, c.Level, changed)
	case quarantine:
		// The quarantine of a deleted record changes only its note, and does not hold a later record with its id.
		existed := !slices.Contains(values(f.text.possible(c.span)), missing)
		f.hold = f.hold.with(c.span, held, changed && existed)
	case release:
		f.hold = f.hold.with(c.span, free, changed)
	case setTier:
		m.tiers[c.Author] = m.tiers[c.Author].with(c.span, c.Level, done)
	case reseal: // it must change nothing that the model knows of
	}
}

// labels returns the labels that the text of p may have had during s, leaving
// aside what a source did to them.
func (m *model) labels(p call, s span) []string {
	changes := slices.DeleteFunc(m.records[p.Record].relabels.possible(s), func(c change) bool { return c.End < p.Start })
	if !slices.ContainsFunc(changes, func(c change) bool { return c.sure && c.Start > p.End && c.End < s.Start }) {
		changes = append(changes, change{value: p.Level})
	}
	return values(changes)
}

// sourceCeiling returns the highest label that its source can have left to the
// note p, as of s.
func (m *model) sourceCeiling(p call, s span) (rank int) {
	source := m.records[p.Record.source()]
	for _, c := range source.text.possible(p.span) {
		if c.value != missing {
			rank = max(rank, highest(m.labels(m.puts[c.value], p.span)))
		}
	}
	// The source's next relabel is certain to reach the note if nothing else
	// has touched the source since the note read it.
	if next := len(source.relabels.startedBy(p.End)); next < len(source.relabels) {
		c := source.relabels[next]
		since := span{p.Start, c.End}
		if c.sure && c.End < s.Start && source.relabels.overlapping(since) == 1 && source.text.overlapping(since) == 0 {
			rank = min(rank, ranks[c.value])
		}
	}
	return rank
}

// possibleTiers returns the tiers that a store may have believed during s.
func (m *model) possibleTiers(author string, s span) []string {
	return values(m.tiers[author].possible(span{s.Start - refresh, s.End}))
}

// ownHold returns what r's own quarantine may have been during s.
func (m *model) ownHold(r record, s span) []string { return values(m.records[r].hold.possible(s)) }

// surelyHeld reports whether the text of p was in quarantine throughout s.
func (m *model) surelyHeld(p call, s span) bool {
	if !slices.Contains(m.ownHold(p.Record, s), free) {
		return true
	}
	if !p.Cites || slices.Contains(m.ownHold(p.Record.source(), s), free) {
		return false
	}
	source := m.records[p.Record.source()]
	inherited := !slices.Contains(m.ownHold(p.Record.source(), span{p.Start, s.End}), free)
	return inherited || slices.ContainsFunc(source.hold.possible(s), func(c change) bool {
		return c.sure && c.Start > p.End && c.End < s.Start && source.deletes.overlapping(span{p.Start, c.End}) == 0
	})
}

// ceiling returns the highest that the text of p can have ranked during s, and
// what kept it there. certain says that no race left its label, its own
// quarantine or a tier in doubt.
func (m *model) ceiling(p call, s span) (rank int, why string, certain bool) {
	if m.surelyHeld(p, s) {
		return 0, "a quarantine", true
	}
	labels := m.labels(p, s)
	rank, why, certain = highest(labels), "its label", len(labels) == 1 && len(m.ownHold(p.Record, s)) == 1
	lower := func(to int, by string) {
		if to < rank {
			rank, why = to, by
		}
	}
	byTier := func(author, by string) {
		if author != "" {
			tiers := m.possibleTiers(author, s)
			lower(highest(tiers), by)
			certain = certain && len(tiers) == 1
		}
	}
	byTier(p.Record.author(), "its author's tier")
	if p.Cites {
		lower(m.sourceCeiling(p, s), "its source's label")
		byTier(p.Record.source().author(), "the tier of its source's author")
	}
	return rank, why, certain
}
