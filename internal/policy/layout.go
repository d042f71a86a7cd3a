package policy

import (
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// StateOf says what kind of row has these findings.
//
// Two programs can open one collection with different layouts. A label in the
// other's place must not pass for no label, since a legacy row is trusted. Nor
// may a stamp outrank a quarantine there, or a stamp above it, whose writer
// chose all that lies beneath.
func StateOf(f stamp.Findings) stamp.State {
	switch {
	case f.Stamped && f.Verifies && !f.HeldElsewhere && !f.StampAbove:
		return stamp.Intact
	case f.Stamped:
		return stamp.Broken
	case f.MarkedElsewhere, !f.TextKnown:
		return stamp.Unknown
	case trust.Level(f.Label).Valid():
		return stamp.Labelled
	case f.NoLabel:
		return stamp.Legacy
	}
	return stamp.Unknown
}

// Fit says how well a store's layout suits the rows of its collection.
type Fit int

// The fits.
const (
	Fits Fit = iota
	// OtherLibrary rows have their labels in the right place, but belong to a
	// library that could not read what the store writes.
	OtherLibrary
	// LabelsElsewhere rows have their labels where the store does not look.
	LabelsElsewhere
)

// AllowsStamps reports whether the store may delete rows, and change their stamps.
func (f Fit) AllowsStamps() bool { return f != LabelsElsewhere }

// AllowsContent reports whether the store may write text or metadata. readable
// says that the records bring all that the other library needs to read them.
func (f Fit) AllowsContent(readable bool) bool {
	return f == Fits || f == OtherLibrary && readable
}

// Under returns the rules for a store with this fit. Where labels are kept
// elsewhere, no row can be known to have none.
func (p Rules) Under(f Fit) Rules {
	if f == LabelsElsewhere {
		p.Legacy = trust.Untrusted
	}
	return p
}
