package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

func isMarker(id string) bool { return id == stamp.MoreHolds }

// Hold returns the change that puts r in the quarantine of the records ids.
func Hold(r *Record, ids ...string) Change {
	change := setHolds(r, stamp.AddHolds(r.Quarantine, r.ID, ids))
	if change.Kind != Leave && len(r.Quarantine) > 0 {
		// A release of the other holds may be on its way from another process. It does
		// not write this key, so it leaves the record broken, and not free.
		change.Stamp.Lineage.HoldCount++
	}
	return change
}

// Release returns the change that ends those of r's holds that released picks.
func Release(r *Record, released func(id string) bool) Change {
	return setHolds(r, slices.DeleteFunc(slices.Clone(r.Quarantine), released))
}

// Tidy returns the change that makes a record that has been freed as it was before.
func Tidy(r *Record) Change {
	if r.State != stamp.Intact || len(r.Quarantine) > 0 || r.Lineage.HoldCount == 0 {
		return Change{}
	}
	s := r.Stamp
	s.Lineage.HoldCount = 0
	return Change{SetHolds, s}
}

// ReleasesHold reports whether a release ends the hold that an id has on a
// record. link is to the record with that id now, matched says that the
// release's filter matches that record, and named that it names the id.
func ReleasesHold(link Link, matched, named bool) bool {
	if link == Same {
		return matched
	}
	return named
}

// HeldByName reports whether r has a hold other than the marker, and so keeps
// the marker on what was made from it. A record may have the marker for an id.
func HeldByName(r *Record) bool {
	return slices.ContainsFunc(r.Quarantine, func(id string) bool { return !isMarker(id) || id == r.ID })
}

// Unmark returns the change to r when no ancestor is held, or deleted unreleased.
func Unmark(r *Record) Change {
	return Release(r, func(id string) bool { return isMarker(id) && id != r.ID })
}

func setHolds(r *Record, holds []string) Change {
	if slices.Equal(holds, r.Quarantine) {
		return Change{}
	}
	s := r.Stamp
	s.Quarantine = holds
	return Change{SetHolds, s}
}
