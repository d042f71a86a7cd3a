package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Write is a record that a caller wants to store.
type Write struct {
	ID, Text string
	Expires  int64       // or 0
	Label    trust.Level // or ""
	Origin   string
	Metadata map[string]any
	Sources  []Citation
	// Amends says that the record which it replaces is a source only because the two were merged.
	// Label then limits the record and not the caller, and the record keeps its rank and its place.
	Amends bool
	Fresh
}

// Fresh is what a new version needs of the clock, and of chance.
type Fresh struct {
	Time, Place int64
	// Version is in a life of its own, which it leaves if it continues another.
	Version stamp.Version
}

// Written is a new version's stamp, and what it was made from besides what its conversation has seen.
type Written struct {
	stamp.Stamp
	From []stamp.Ref
}

// Stamp returns what w becomes, or a [Refusal].
func (p Rules) Stamp(c Caller, w Write, stored Records) (Written, error) {
	limit := trust.System
	if w.Amends {
		limit, w.Label = cmp.Or(w.Label, limit), ""
	}
	if highest := p.highestLabel(c); w.Label != "" && !highest.AtLeast(w.Label) {
		return Written{}, refuse("cannot have the label %s: this caller writes at most %s", w.Label, highest)
	}
	if !c.View.owns(w.Metadata) {
		return Written{}, refuse("has metadata that puts it outside the view")
	}
	old := stored[w.ID]

	// What a record takes from its own earlier text lowers its label, but not
	// the caller: an owner may edit a peer's record.
	from, earlier, inherited := p.splitSources(w, stored)
	namesOld := len(earlier.Refs) > 0
	from.Merge(c.Seen)
	from.addAuthors(c.View.Through)
	callerTrust := p.callerTrust(c, w.Label, from)
	predecessor := old // the record that this one is a new version of
	if old != nil {
		if err := p.mayReplace(c, callerTrust, old); err != nil {
			return Written{}, err
		}
		if takesOver(callerTrust, old.Label) && !p.MayRead(c.View, "", old) && !namesOld {
			predecessor = nil // nothing of it can have reached the caller
		}
	}
	if predecessor != nil && w.Label == "" {
		p.keepFrom(earlier, c, predecessor, w.Time)
		inherited = append(inherited, predecessor.Lineage.Sources...)
	}
	from.Merge(earlier)
	if lowered := p.callerTrust(c, w.Label, from); !namesOld && !lowered.AtLeast(callerTrust) {
		return Written{}, refuse("would rank only %s, like the record that it replaces: give it a label, or name that record in its Sources", lowered)
	}

	label := p.labelOrDefault(c, w.Label)
	level := cmp.Or(label, trust.System).Min(limit).Min(c.View.cap()).Min(from.ceiling(c.Author))
	s := stamp.Stamp{Label: string(level), Origin: w.Origin, Author: c.Author, Quarantine: flagOf(w.ID, from.heldBy)}
	if label == "" && level == trust.System {
		s.Label = stamp.ByAuthor
	}
	if old != nil {
		if was, _ := p.Rank(old); !Ceiling(s).AtLeast(was) {
			return Written{}, refuse("ranks %s, so it cannot be replaced by a record that is only %s", was, Ceiling(s))
		}
	}
	refs := Distinct(slices.Concat(from.Refs, earlier.Refs))
	s.Lineage = stamp.Lineage{
		Sources: p.shown(w.ID, slices.Concat(from.Refs, c.Seen.Refs), inherited),
		Authors: sorted(from.Authors), Linked: len(refs)+len(c.Seen.Refs) > 0,
	}
	var edited *Record
	if namesOld {
		edited = old
	}
	s.Lineage.Expires = p.expiryOf(c, w, edited)
	if c.Author != "" {
		predecessor = old // a name shows that it is the same author's, even where it is hidden
	}
	p.giveVersion(&s, w.ID, c.Author, predecessor, w.Fresh)
	if w.Amends && old != nil {
		return p.amended(Written{Stamp: s, From: refs}, old)
	}
	return Written{Stamp: s, From: refs}, nil
}

// amended returns next in the place of old, unless it would rank lower, as it can without old's endorsement.
func (p Rules) amended(next Written, old *Record) (Written, error) {
	was, _ := p.Rank(old)
	if level, _ := p.effectiveTrust(next.Stamp); !level.AtLeast(was) {
		return Written{}, refuse("ranks %s, and this caller's change would lower it to %s", was, level)
	}
	if old.State == stamp.Intact {
		next.KeepOrderOf(old.Stamp)
	}
	return next, nil
}

// CiteWithinBatch makes each source that is named only by a free id, which the same batch writes, that write's version.
func (p Rules) CiteWithinBatch(c Caller, writes []Write, stored Records) {
	var fresh map[string]Fresh // made when it is first needed
	for i, w := range writes {
		writes[i].Sources = slices.Clone(w.Sources) // a later try has other versions
		for n, source := range w.Sources {
			ref := source.Ref
			if ref.Version != stamp.UnknownVersion(ref.At) || stored[ref.ID] != nil || !p.Home.Has(ref.Source, ref.At) {
				continue
			}
			for j := len(fresh); j < len(writes); j++ {
				set(&fresh, writes[j].ID, writes[j].Fresh)
			}
			if f, inBatch := fresh[ref.ID]; inBatch && ref.ID != w.ID {
				source.Ref.Version, source.Ref.Author, source.Ref.Time = f.Version, stamp.AuthorKey(c.Author), p.Cases.after(ref.At, f.Time)
				writes[i].Sources[n] = source
			}
		}
	}
}

// Ceiling returns the highest that a record with this stamp can rank while the stamp stays as it is.
func Ceiling(s stamp.Stamp) trust.Level {
	if len(s.Quarantine) > 0 {
		return trust.Untrusted
	}
	return ceiling(s.Label)
}

// splitSources parts the other records that w cites from earlier versions under
// its own id, and reads both again. inherited has the sources that those versions name.
func (p Rules) splitSources(w Write, stored Records) (others, earlier *Lineage, inherited []stamp.Source) {
	others = NewLineage()
	earlier = NewLineage()
	for _, source := range w.Sources {
		if source.Ref.ID == "" || source.Ref.At != p.Home.At(stamp.Source{ID: w.ID}) {
			others.add(source)
			continue
		}
		earlier.add(source)
		inherited = append(inherited, source.Lineage.Sources...)
	}
	p.Reread(others, stored)
	p.Reread(earlier, stored)
	return others, earlier, inherited
}

// keepFrom adds what a write with no label takes from the record that it replaces:
// the label and lineage if the author is the same, and else all that a source passes on.
func (p Rules) keepFrom(l *Lineage, c Caller, old *Record, now int64) {
	kept := p.Cite(old, now)
	if Author(old) == c.Author {
		kept = Citation{Ref: kept.Ref, Trust: p.ceilingOf(old).Min(loweredTo(old)), Lineage: old.Lineage}
	}
	if p.continues(old, c.Author) && !old.Lineage.Linked && len(old.Lineage.Sources) == 0 {
		kept.Ref = stamp.Ref{} // it has no lineage to keep
	}
	l.add(kept)
}

// continues reports whether a write by author goes on with old's life. old may be nil.
func (p Rules) continues(old *Record, author string) bool {
	if old == nil || old.State != stamp.Intact || old.Lineage.Version.Foreign() {
		return false
	}
	return cmp.Or(old.Lineage.Writer, stamp.AuthorKey(old.Author)) == stamp.AuthorKey(author)
}

// giveVersion sets the time and the version of what writer puts in place of old, which may be nil.
func (p Rules) giveVersion(s *stamp.Stamp, id, writer string, old *Record, fresh Fresh) {
	s.Time = fresh.Time
	if !p.Cases.IsEmpty() {
		s.Time = p.Cases.after(p.Home.At(stamp.Source{ID: id}), fresh.Time)
	}
	s.Lineage.Version, s.Lineage.Place = fresh.Version, fresh.Place
	if p.continues(old, writer) {
		s.Lineage.Version = fresh.Version.Moved(fresh.Version.Life(), p.Home.Version(old).Life())
		s.Lineage.Born = cmp.Or(old.Lineage.Born, old.Time)
	}
	if writer != s.Author {
		s.Lineage.Writer = stamp.AuthorKey(writer)
	}
}

// The most that a stamp says of its sources.
const (
	maxShown      = 32
	maxShownBytes = 2500
)

// shown returns the sources that the stamp of the record id names.
func (p Rules) shown(id string, refs []stamp.Ref, inherited []stamp.Source) (shown []stamp.Source) {
	var all []stamp.Source
	for _, ref := range refs[:min(len(refs), MaxSources)] {
		all = append(all, ref.Source)
	}
	bytes := 0
	for _, s := range append(all, inherited...) {
		if s.Collection == p.Home.Collection {
			s.Collection = ""
		}
		if s.IsPlace() || s == (stamp.Source{ID: id}) || slices.Contains(shown, s) {
			continue
		}
		bytes += stamp.StoredLen(s.Collection) + stamp.StoredLen(s.ID) + len(`{"collection":,"id":},`)
		if len(shown) == maxShown || bytes > maxShownBytes {
			break
		}
		shown = append(shown, s)
	}
	return shown
}

// FromOutside reports whether a record with this stamp ranks too low to be the application's own.
func (p Rules) FromOutside(s stamp.Stamp) bool {
	level, _ := p.effectiveTrust(s)
	return !level.AtLeast(trust.Trusted)
}

// IsUnfounded reports whether a record that is known to be made from others says nothing
// of them, and would so rank as if it were first-hand.
func IsUnfounded(label trust.Level, sources []Citation, inConversation bool) bool {
	return label == "" && len(sources) == 0 && !inConversation
}
