package policy

import (
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Change is what an operator's call does to one record. The zero Change leaves it alone.
type Change struct {
	Kind  ChangeKind
	Stamp stamp.Stamp // the record's stamp afterwards
}

// ChangeKind says how a changed record is signed.
type ChangeKind int

// The kinds.
const (
	Leave ChangeKind = iota
	// Vouch signs the row as it stands with the store's first key.
	Vouch
	// Amend signs an intact stamp with the key that signed it before, so it adopts nothing.
	Amend
	// SetFlag changes only the flag, of any row, and neither adopts nor repairs it.
	SetFlag
)

// Relabel returns the change that gives r a label. Only an endorsement takes in
// a record that cannot be verified, unless it is legacy.
func (p Rules) Relabel(r *Record, label trust.Level, endorse bool) Change {
	verified := p.WhyUnverified(r) == ""
	if !verified && !endorse && r.State != stamp.Legacy ||
		verified && r.State == stamp.Intact && r.Label == string(label) && r.Endorsed == endorse {
		return Change{}
	}
	s := r.Stamp
	s.Label = string(label)
	s.Endorsed = endorse
	if !verified {
		s.Lineage.Birth = stamp.Birth{} // the operator vouches for the text, not for this
	}
	if r.State != stamp.Intact {
		s.Lineage = stamp.Lineage{Sources: r.Lineage.Sources, Authors: r.Lineage.Authors, Version: p.Home.Version(r)}
	}
	return Change{Vouch, s}
}

// RelabelRewritten is Relabel for a record that has been written again since the
// call matched it. The operator has not seen this version, so it can only be lowered.
func (p Rules) RelabelRewritten(r *Record, label trust.Level, endorse bool) Change {
	if endorse || label.AtLeast(p.ceilingOf(r)) {
		return Change{}
	}
	return p.Relabel(r, label, false)
}

// LowersDescendants reports whether relabelling r must reach what was made from it.
func (p Rules) LowersDescendants(r *Record, label trust.Level, endorse bool) bool {
	lowers := !label.AtLeast(p.ceilingOf(r)) || p.WhyUnverified(r) != "" && label != trust.System
	return lowers && p.Relabel(r, label, endorse).Kind != Leave
}

// Lower returns the change to a record that was made from one now lowered to label.
func Lower(r *Record, label trust.Level) Change {
	if r.State != stamp.Intact || r.Endorsed || label.AtLeast(ceiling(r.Label)) {
		return Change{}
	}
	s := r.Stamp
	s.Label = string(label)
	return Change{Amend, s}
}

// LowerToCases returns the change that gives r the label which the lowerings leave it.
func (p Rules) LowerToCases(r *Record) Change { return Lower(r, lowest(p.Reach(p.Home.Ref(r)))) }

// Retry returns what is left of a change when a race has turned was into now.
// Whatever the race has broken is for the operator to look at, and only its flag is changed.
func Retry(change Change, was, now *Record) Change {
	if now.State == stamp.Broken && was.State != stamp.Broken && change.Kind != SetFlag {
		return Change{}
	}
	return change
}

// Reseals reports whether a record or an identity moves to the store's first key.
// A digest with no key could be anyone's, so it moves only if the operator asks.
func Reseals(intact, sealed, byFirstKey, unkeyed bool) bool {
	return intact && !byFirstKey && (sealed || unkeyed)
}

// Reseal returns the change that moves r to the store's first key.
func Reseal(r *Record, byFirstKey, unkeyed bool) Change {
	if !Reseals(r.State == stamp.Intact, r.Sealed, byFirstKey, unkeyed) {
		return Change{}
	}
	return Change{Vouch, r.Stamp}
}

// MayRemoveIdentity returns nil, or the [Refusal] of making an author of this tier a stranger again.
// naming has the collections in which a record names the author, and unread those that could not be searched.
func MayRemoveIdentity(tier trust.Level, naming, unread []string) error {
	switch {
	case len(naming) > 0:
		return refuse("is named by records in %.64q: forget those first", naming)
	case len(unread) > 0 && !tier.AtLeast(trust.Unclassified):
		return refuse("is revoked, and any records in %.64q would rise, but those cannot be searched from here: forget the author there, set the tier unclassified, and repeat the call", unread)
	}
	return nil
}
