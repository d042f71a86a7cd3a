package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type fault string

const (
	ineligibleHit    fault = "an ineligible hit was returned"
	lostWrite        fault = "an acknowledged write was lost"
	undoneQuarantine fault = "an acknowledged quarantine was undone"
	brokenRecord     fault = "a record was broken on a backend that has no such race"
	leak             fault = "a reader grew"
)

// A verdict is what the checker has found, and how much it was certain of.
type verdict struct {
	model  *model
	logged map[string]call

	faults   map[fault]int
	examples map[fault][]string

	calls, acknowledged, kills int
	searches, hits             int
	judgedHits                 int             // the hits for which no race left the model in doubt
	judgedRecords              int             // the sightings for which only one text was possible
	judgedHolds                int             // the sightings that had to be in quarantine
	broken                     map[string]bool // the texts that were seen broken
	early, late                usage           // the highest of any reader
}

func newVerdict(p plan, calls map[string]call) *verdict {
	v := &verdict{
		model: newModel(p, calls), logged: calls, calls: len(calls),
		faults: map[fault]int{}, examples: map[fault][]string{}, broken: map[string]bool{},
	}
	for _, c := range calls {
		if c.Outcome == acknowledged {
			v.acknowledged++
		}
	}
	return v
}

// complain counts a fault in a read during s. It keeps the first few, with the
// latest of the calls that about picks.
func (v *verdict) complain(f fault, s span, about func(call) bool, format string, args ...any) {
	v.faults[f]++
	if v.faults[f] > 2 {
		return
	}
	var before []call
	for _, c := range v.logged {
		if c.Start <= s.End && c.Outcome != refused && (c.Verb == reseal || about(c)) {
			before = append(before, c)
		}
	}
	slices.SortFunc(before, func(a, b call) int { return cmp.Compare(a.Start, b.Start) })
	lines := []string{fmt.Sprintf(format, args...)}
	for _, c := range before[max(0, len(before)-20):] {
		subject := c.Record.id()
		if c.Verb == setTier || c.Verb == reseal {
			subject = c.Author
		}
		lines = append(lines, fmt.Sprintf("%v to %v: %s %s %s by %s: %s, changed %d",
			c.Start-s.Start, c.End-s.Start, c.Verb, subject, c.Level, c.Name, c.Outcome, c.Changed))
	}
	v.examples[f] = append(v.examples[f], strings.Join(lines, "\n\t"))
}

func noCall(call) bool { return false }

// bearsOn reports whether c can change how r ranks.
func (r record) bearsOn(c call) bool {
	if r.isNote() && r.source().bearsOn(c) {
		return true
	}
	if c.Verb == setTier {
		return c.Author == r.author()
	}
	return c.Record == r
}

func (v *verdict) checkReader(r role) error {
	var used []usage
	err := readLog(r.plan, r.name(), func(line reading) {
		switch {
		case line.Usage != nil:
			used = append(used, *line.Usage)
		case line.Audit != nil:
			v.checkAudit(line)
		default:
			v.checkSearch(line)
		}
	})
	if err == nil {
		v.checkUsage(r.name(), used)
	}
	return err
}

func (v *verdict) checkSearch(line reading) {
	v.searches++
	for _, text := range line.Hits {
		v.hits++
		p, written := v.model.puts[text]
		if !written {
			v.complain(ineligibleHit, line.span, noCall, "a search found %q, which was refused or never put", text)
			continue
		}
		v.checkText(p.Record, text, line.span)
		rank, why, certain := v.model.ceiling(p, line.span)
		if rank < ranks[line.MinTrust] {
			v.complain(ineligibleHit, line.span, p.Record.bearsOn, "a search at %s found %s (%s) in spite of %s", line.MinTrust, p.Record.id(), text, why)
		}
		if certain {
			v.judgedHits++
		}
	}
}

// checkText reports whether r may have had this text during s, and whether no other.
func (v *verdict) checkText(r record, text string, s span) (allowed, certain bool) {
	texts := values(v.model.records[r].text.possible(s))
	allowed = slices.Contains(texts, text)
	if !allowed {
		v.complain(lostWrite, s, r.bearsOn, "%s has the text %q, want one of %q", r.id(), text, texts)
	}
	return allowed, len(texts) == 1
}

func (v *verdict) checkAudit(line reading) {
	for _, seen := range line.Audit {
		v.checkSighting(seen, line.span)
	}
	for _, author := range authors {
		tier, want := line.Tiers[author], v.model.possibleTiers(author, line.span)
		// On a server a race can break an identity, which is then listed as untrusted.
		if !slices.Contains(want, tier) && (v.model.atomic || tier != "untrusted") {
			v.complain(lostWrite, line.span, func(c call) bool { return c.Author == author }, "%s has the tier %q, want one of %q", author, tier, want)
		}
	}
}

func (v *verdict) checkSighting(seen sighting, s span) {
	m, r := v.model, seen.Record
	allowed, certain := v.checkText(r, seen.Text, s)
	if certain {
		v.judgedRecords++
	}
	if !allowed || seen.Text == missing {
		return
	}
	if seen.Broken { // so it is untrusted, and its stamp says nothing
		v.broken[seen.Text] = true
		if m.atomic {
			v.complain(brokenRecord, s, r.bearsOn, "%s (%s) is broken", r.id(), seen.Text)
		}
		return
	}
	p := m.puts[seen.Text]
	if m.surelyHeld(p, s) {
		v.judgedHolds++
		if !seen.Held {
			v.complain(undoneQuarantine, s, r.bearsOn, "%s (%s) is not in quarantine", r.id(), seen.Text)
		}
	}
	if r.isNote() { // its source may have lowered it or held it in ways that the model only bounds
		return
	}
	if want := m.labels(p, s); !slices.Contains(want, seen.Label) {
		v.complain(lostWrite, s, r.bearsOn, "%s (%s) has the label %q, want one of %q", r.id(), seen.Text, seen.Label, want)
	}
	if seen.Held && !slices.Contains(m.ownHold(r, span{s.Start - refresh, s.End}), held) {
		v.complain(lostWrite, s, r.bearsOn, "%s (%s) is still in quarantine", r.id(), seen.Text)
	}
}
