package policy

import (
	"cmp"

	"github.com/memgate/memgate/trust"
)

// KeyCap returns the cap on the writes of a new gateway key. If none was asked
// for it is the key's floor, since a higher one lets a client read a text and write
// it back with more trust.
func KeyCap(asked, floor trust.Level) trust.Level { return cmp.Or(asked, floor) }

// WriteMode says which ids a gateway key's write applies to. It skips the others.
type WriteMode int

// The modes.
const (
	NewIDs   WriteMode = iota // an add
	TakenIDs                  // an update
	AllIDs                    // an upsert
)

// Occupant is the record in a key's scope that has the id which the key writes.
// It is zero if there is none.
type Occupant struct {
	Exists        bool
	Readable      bool // it ranks at the key's floor or above
	Author, Label string
}

// WriteAction is what a key's write does with one id.
type WriteAction string

// The actions. Whether the key may then store the result is for [Rules.Stamp] to say.
const (
	CreateRecord  WriteAction = "create"
	SkipRecord    WriteAction = "skip"
	MergeRecord   WriteAction = "merge"   // build on the occupant, and cite it as a source
	ReplaceRecord WriteAction = "replace" // keep nothing of the occupant, not even its trust
	RefuseRecord  WriteAction = "refuse"  // fail the whole write
)

// KeyWrite decides what a write by a key with this author and cap does with one id.
// A key knows the records that it can read, and those of its own author. Nothing of
// any other record may reach it, so that record is never merged.
func KeyWrite(mode WriteMode, author string, keyCap trust.Level, old Occupant) WriteAction {
	known := old.Readable || old.Author == author
	switch {
	case !old.Exists && mode == TakenIDs:
		return SkipRecord
	case !old.Exists:
		return CreateRecord
	case known && mode == NewIDs:
		return SkipRecord
	case known:
		return MergeRecord
	case mode == TakenIDs:
		return SkipRecord
	case mode == AllIDs:
		return ReplaceRecord
	case takesOver(keyCap, old.Label):
		return CreateRecord
	}
	// To skip the add would let a stranger silence the key, by taking its ids first.
	return RefuseRecord
}
