package policy

import (
	"cmp"

	"github.com/memgate/memgate/trust"
)

// KeyCap returns the cap on the writes of a new gateway key. If none was asked
// for it is the key's floor, since a higher one lets a client read a text and write
// it back with more trust.
func KeyCap(asked, floor trust.Level) trust.Level { return cmp.Or(asked, floor) }

// A Key is what bears on a gateway key's power over whole collections.
type Key struct {
	Author             string
	Cap                trust.Level
	ReadOnly, Scoped   bool
	MayCreate, MayDrop bool // as the operator has granted them
}

// Creates reports whether k can create a collection, or give one its dimension. Either binds every other key.
func (k Key) Creates() bool { return !k.ReadOnly && (k.MayCreate || k.Cap.AtLeast(trust.Trusted)) }

// MayCreate returns nil, or the [Refusal] of k's creating a collection.
func (p Rules) MayCreate(k Key) error {
	switch {
	case k.ReadOnly:
		return refuse("this key is read-only")
	case !k.Creates():
		return refuse("this key's cap is below trusted: have the operator run memgate collections create, or give the key --may-create")
	case p.revoked(k.Author):
		return refuse("the tier of this key's author is untrusted")
	}
	return nil
}

// MayConfigure is MayCreate for a change to a collection that creator made. Clients run the embedding function that
// its configuration names, so a key that has only a part in another's collection cannot change that.
func (p Rules) MayConfigure(k Key, creator string) error {
	if !k.ReadOnly && (!k.Creates() || creator != k.Author && (k.Scoped || !k.Cap.AtLeast(trust.Trusted))) {
		return refuse("that takes the key which created it, or one with no scope and a cap of at least trusted")
	}
	return p.MayCreate(k)
}

// MayDrop returns nil, or the [Refusal] of k's dropping a collection. It has this many records, of which k
// can read, or wrote, those that are known. Each must then pass [Rules.MayDelete] too.
func (p Rules) MayDrop(k Key, records, known int) error {
	switch {
	case k.ReadOnly || !k.MayDrop:
		return refuse("this key was made without --may-drop: delete records by id or by filter, or have the operator run memgate collections drop")
	case p.revoked(k.Author):
		return refuse("the tier of this key's author is untrusted")
	case known < records:
		return ErrMayNotDeleteAll
	}
	return nil
}

// ErrMayNotDeleteAll refuses a drop, with no word of which records are in the way.
const ErrMayNotDeleteAll = Refusal("this key could not delete every record in it: have the operator run memgate collections drop")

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
