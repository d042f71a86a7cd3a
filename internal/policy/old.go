package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

// Rows of format 1 name their sources by id, and keep their quarantines in their
// flags alone. This file works out the links and the roots that they stand for.

// HasOldSources reports whether r names sources that no link may have.
func HasOldSources(r *Record) bool { return r.IsOld() && len(r.Lineage.Sources) > 0 }

// OldLink returns the link of such a record. stored has the records that now have its sources' ids.
func (p Rules) OldLink(r *Record, stored Records) stamp.Link {
	link := stamp.Link{Of: p.Home.Claimed(r), Old: true}
	cited := max(r.Time, r.Lineage.Updated)
	for _, s := range r.Lineage.Sources {
		if s.IsPlace() {
			link.Places = append(link.Places, s.Place())
			continue
		}
		ref := p.Home.Unknown(s, cited)
		var now *Record
		if s.Collection == "" {
			now = stored[s.ID]
		}
		switch {
		case now != nil && p.Home.Version(now).Foreign(), now == nil && len(r.Lineage.Authors) == 0:
			link.From = append(link.From, ref)
		case now != nil && now.IsOld() && tookTheID(now, r):
			ref.Version = formerVersion(ref.At)
			link.From = append(link.From, byAnyOf(ref, r.Lineage.Authors)...)
		case now != nil && now.IsOld():
			link.From = append(link.From, p.Home.Ref(now))
		default:
			ref.Version = stamp.OldVersion(ref.At)
			link.From = append(link.From, byAnyOf(ref, r.Lineage.Authors)...)
		}
	}
	return link
}

// formerVersion stands for the records that had an id before the one of format 1 that has it now.
func formerVersion(at stamp.Key) stamp.Version {
	return stamp.OldVersion(stamp.KeyOf("former", at.String()))
}

// byAnyOf returns a source that has gone, once for each author that it may have had.
func byAnyOf(ref stamp.Ref, authors []string) (refs []stamp.Ref) {
	const most = 4
	switch {
	case len(authors) > most:
		return []stamp.Ref{ref}
	case len(authors) == 0:
		authors = []string{""}
	}
	for _, author := range authors {
		ref.Author = stamp.AuthorKey(author)
		refs = append(refs, ref)
	}
	return refs
}

// tookTheID reports whether source is known to be another record than the one that citing was made from.
func tookTheID(source, citing *Record) bool {
	b := cmp.Or(source.Lineage.Birth, stamp.Birth{Time: source.Time})
	known := citing.Lineage.Authors
	sameBatch := b.Time == citing.Time && source.Author == citing.Author
	switch {
	case !b.New, slices.Contains(known, source.Author), slices.Contains(known, b.Author), len(known) > MaxSources:
		return false
	case !b.Shared && source.Author != "" && !sameBatch:
		return true // had citing read this record, its only author would be among the known
	case b.Time <= max(citing.Time, citing.Lineage.Updated):
		return false
	}
	// With no name to go by, a lower label shows another writer.
	return b.Author != "" || !ceiling(source.Label).AtLeast(ceiling(citing.Label))
}

// OldHolds returns the quarantines that r's old flag stands for, and the link by which they reach it.
// stored has the records that now have the flag's ids. A flag with the marker for more holds is its own root.
func (p Rules) OldHolds(r *Record, stored Records) (groups []stamp.Group, link stamp.Link) {
	link.Of = p.Home.Claimed(r)
	if link.Of.Version.Foreign() {
		link.Of.Time = 0
	}
	ownRoot := func(r *Record) stamp.Root {
		root := p.RootOn(r, ByFilter, Past{}, 0)
		root.Old = true
		return root
	}
	for _, id := range r.Quarantine {
		if id == r.ID || id == stamp.MoreHolds {
			groups = append(groups, stamp.Group{Root: ownRoot(r)})
			continue
		}
		ref := p.Home.Unknown(stamp.Source{ID: id}, 0)
		ref.Version, ref.Author = stamp.OldVersion(ref.At), stamp.AuthorKey("")
		holder := stored[id]
		stillHeld := holder != nil && holder.OldFlag && slices.Contains(holder.Quarantine, id)
		if holder != nil && !stillHeld && holder.State == stamp.Intact && !p.Home.Version(holder).Foreign() && p.Home.Version(holder).Life() == ref.At {
			ref.Version = formerVersion(ref.At)
		}
		root := RootOnVersion(ref)
		root.Old = true
		if stillHeld {
			root = ownRoot(holder)
		}
		link.From = append(link.From, ref)
		groups = append(groups, stamp.Group{Root: root, Members: []stamp.Member{link.Of.Member()}})
	}
	return groups, link
}
