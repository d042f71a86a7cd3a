package stamp

import (
	"strconv"
	"strings"
)

// This file has what only rows of format 1 hold. It is read, and never made.

// OldLineage is the rest of such a row's lineage. A patch keeps it, since the
// ledger's digests cover it.
type OldLineage struct {
	Birth     Birth `json:"birth,omitzero"`
	HoldCount int   `json:"reheld1,omitempty"`
	// Updated is when an update last added sources.
	Updated int64 `json:"updated1,omitempty"`
}

// Birth is how far back a record's id is known to have named that record.
type Birth struct {
	Version int   `json:"v"` // BirthVersion
	Time    int64 `json:"time"`
	// New says that the id was free until Time.
	New bool `json:"new,omitempty"`
	// Shared says that the author has changed since Time, when it was Author.
	Shared bool   `json:"shared,omitempty"`
	Author string `json:"author,omitempty"`
}

// BirthVersion is the form of [Birth] that this package knows.
const BirthVersion = 1

// MoreHolds stands, in an old flag, for the ids that were too many to name.
const MoreHolds = "memgate:more:1"

// placeCollection is the collection of a [Source] that names a [Place].
const placeCollection = "memgate:conversation:1"

// Place says that a record was the Nth write of a conversation, and so was made
// from all of that conversation's earlier writes.
type Place struct {
	Conversation string `json:"conversation"`
	N            int    `json:"n"`
}

// IsPlace reports whether s names a place, and not a record.
func (s Source) IsPlace() bool { return s.Collection == placeCollection }

// Place returns the place that s names.
func (s Source) Place() Place {
	conversation, number, _ := strings.Cut(s.ID, "/")
	n, _ := strconv.Atoi(number) // what is unreadable comes first
	return Place{conversation, n}
}

// IsOld reports whether r has a stamp of format 1, or claims one.
func (r *Stored) IsOld() bool {
	return (r.State == Intact || r.State == Broken) && r.Lineage.Version == ""
}
