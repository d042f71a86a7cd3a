package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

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

// HoldOwn returns the change that starts r's own quarantine.
func HoldOwn(r *Record) Change { return Hold(r, r.ID) }

// Tidy returns the change that makes a record that has been freed as it was before.
func Tidy(r *Record) Change {
	if r.State != stamp.Intact || len(r.Quarantine) > 0 || r.Lineage.HoldCount == 0 {
		return Change{}
	}
	s := r.Stamp
	s.Lineage.HoldCount = 0
	return Change{SetHolds, s}
}

func setHolds(r *Record, holds []string) Change {
	if slices.Equal(holds, r.Quarantine) {
		return Change{}
	}
	s := r.Stamp
	s.Quarantine = holds
	return Change{SetHolds, s}
}
