package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

// Release returns the change that ends those of r's holds that released picks.
func Release(r *Record, released func(id string) bool) Change {
	return setHolds(r, slices.DeleteFunc(slices.Clone(r.Quarantine), released))
}

// ReleaseOwn returns the change that ends r's own quarantine.
func ReleaseOwn(r *Record) Change { return Release(r, func(id string) bool { return id == r.ID }) }

// A Holder is an id whose quarantine has reached other records, as a release finds it.
type Holder struct {
	// Record has that id now, or is nil.
	Record *Record
	// Matched says that the release's filter matches Record, and Named that it names the id.
	Matched, Named bool
}

// Selected reports whether the release can end any of h's holds.
func (h Holder) Selected() bool { return h.Matched || h.Named }

// Releases reports whether the release ends h's hold on held. A filter that only
// matches a record ends no quarantine of an earlier record with that id.
//
// descends reports whether certain links lead from h.Record to held. A record
// between the two may have cited the holder after held was written.
func (h Holder) Releases(held *Record, descends func() bool) bool {
	if h.Record != nil && (LinkTo(h.Record, held) == Same || descends()) {
		return h.Matched
	}
	return h.Named
}

// InheritedHolds returns the ids of the other records whose quarantine has reached
// r, and whether r has the marker for those that were too many to name.
func InheritedHolds(r *Record) (ids []string, marked bool) {
	for _, id := range r.Quarantine {
		if isMarker(id) {
			marked = true
		} else if id != r.ID {
			ids = append(ids, id)
		}
	}
	return ids, marked
}

func isMarker(id string) bool { return id == stamp.MoreHolds }

// HeldByName reports whether r has a hold other than the marker, and so keeps
// the marker on what was made from it. A record may have the marker for an id.
func HeldByName(r *Record) bool {
	return slices.ContainsFunc(r.Quarantine, func(id string) bool { return !isMarker(id) || id == r.ID })
}

// HeldByDeletedSource reports whether r and all that was made from it keep the
// marker because one of r's sources is gone. A deleted source may have been in
// quarantine, so it counts as held until the release names it, or names r.
func HeldByDeletedSource(r *Record, deleted []string, named func(id string) bool) bool {
	unnamed := func(id string) bool { return !named(id) }
	return slices.ContainsFunc(r.Quarantine, isMarker) && slices.ContainsFunc(deleted, unnamed) && unnamed(r.ID)
}

// Unmark returns the change that takes the marker off r, unless an ancestor is
// held. linked is r as it was when its links were read, or nil. If it has been
// written or held again since, the links say nothing of it.
func Unmark(r, linked *Record, ancestorHeld bool) Change {
	if ancestorHeld || linked == nil || r.Lineage.HoldCount > linked.Lineage.HoldCount {
		return Change{}
	}
	return Release(r, func(id string) bool { return isMarker(id) && id != r.ID })
}
