package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Write is a record that a caller wants to store.
type Write struct {
	ID        string
	Generated bool        // memgate made the id
	Label     trust.Level // or ""
	Origin    string
	Metadata  map[string]any
	Sources   []Citation
	Time      int64
}

// Stamp returns the stamp that w gets. The error is a [Refusal], or else says
// what is wrong with w.
func (p Rules) Stamp(c Caller, w Write, stored Records) (stamp.Stamp, error) {
	if highest := p.highestLabel(c); w.Label != "" && !highest.AtLeast(w.Label) {
		return stamp.Stamp{}, refuse("cannot have the label %s: this caller writes at most %s", w.Label, highest)
	}
	if !c.View.owns(w.Metadata) {
		return stamp.Stamp{}, refuse("has metadata that puts it outside the view")
	}
	old := stored[w.ID]
	isSelf := func(s stamp.Source) bool { return s == stamp.Source{ID: w.ID} || old != nil && stored.Find(s) == old }

	// What a record takes from its own earlier text lowers its label, but not
	// the caller: an owner may edit a peer's record.
	from, earlier := p.splitSources(w, old, isSelf)
	p.Reread(from, stored)
	declared := slices.Clone(from.Refs)
	from.Merge(c.Seen)
	callerTrust := p.callerTrust(c, w.Label, from)
	namesOld := slices.ContainsFunc(w.Sources, func(cited Citation) bool { return isSelf(cited.Source) })
	predecessor := old // the record that this one is a new version of
	if old != nil {
		if err := p.mayReplace(c, callerTrust, old); err != nil {
			return stamp.Stamp{}, err
		}
		if takesOver(callerTrust, old.Label) && !p.MayRead(c.View, "", old) && !namesOld {
			predecessor = nil // nothing of it can have reached the caller
		}
	}
	if predecessor != nil && w.Label == "" {
		earlier.addEarlier(p.replaced(c, predecessor))
	}
	if n := len(Distinct(append(declared, earlier.Refs...))); n > MaxSources {
		return stamp.Stamp{}, fmt.Errorf("with its earlier ones it has %d sources, past the limit of %d", n, MaxSources)
	}
	from.Merge(earlier)
	if lowered := p.callerTrust(c, w.Label, from); !namesOld && !lowered.AtLeast(callerTrust) {
		return stamp.Stamp{}, refuse("would rank only %s, like the record that it replaces: give it a label, or name that record in its Sources", lowered)
	}

	label := p.labelOrDefault(c, w.Label)
	level := cmp.Or(label, trust.System).Min(c.View.cap()).Min(from.ceiling(c.Author))
	if old != nil {
		if was, _ := p.Rank(old); !level.AtLeast(was) {
			return stamp.Stamp{}, refuse("ranks %s, so it cannot be replaced by a record that is only %s", was, level)
		}
	}
	s := stamp.Stamp{Label: string(level), Origin: w.Origin, Author: c.Author, Time: w.Time, Quarantine: stamp.AddHolds(nil, w.ID, sorted(from.holds))}
	if label == "" && level == trust.System {
		s.Label = stamp.ByAuthor
	}
	sources := slices.DeleteFunc(sourcesOf(from.Refs), isSelf)
	sources = append(sources[:min(len(sources), MaxSources)], c.Seen.Place.After(predecessor)...)
	s.Lineage = stamp.Lineage{Sources: sources, Authors: sorted(from.Authors), Birth: stamp.BirthAfter(predecessor, c.Author, w.Time, w.Generated)}
	return s, nil
}

// splitSources parts the other records that w cites from its own earlier
// versions. Those count at the lower of their trust then and now.
func (p Rules) splitSources(w Write, old *Record, isSelf func(stamp.Source) bool) (others, earlier *Lineage) {
	others = NewLineage()
	earlier = NewLineage()
	for _, source := range w.Sources {
		if !isSelf(source.Source) {
			others.Add(source)
			continue
		}
		earlier.addEarlier(source)
		if old != nil {
			earlier.addEarlier(p.Cite(old))
		}
	}
	return others, earlier
}

// replaced returns what a write with no label takes from the record that it
// replaces: the label and lineage if the author is the same, and else all that
// a source passes on.
func (p Rules) replaced(c Caller, old *Record) Citation {
	if Author(old) == c.Author {
		return Citation{Trust: p.ceilingOf(old), Lineage: old.Lineage}
	}
	return p.Cite(old)
}

// FromOutside reports whether a record with this stamp ranks too low to be the application's own.
func (p Rules) FromOutside(s stamp.Stamp) bool {
	level, _ := p.effectiveTrust(s)
	return !level.AtLeast(trust.Trusted)
}
