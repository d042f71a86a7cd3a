package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

// A row's flag shows the database's filter, and other programs, a quarantine that
// began in the row's collection. It names a few of the ids where one began, for
// people to read. Whether it stays is worked out from the cases, never from those ids.
const (
	MaxFlagged = 32
	// maxFlagBytes leaves room for a flag on every backend.
	maxFlagBytes = 2000
)

// flagOf returns the flag of the record self, given the ids that reach it. Its own comes before any other.
func flagOf(self string, ids []string) (flag []string) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if i := slices.Index(ids, self); i > 0 {
		ids[0], ids[i] = ids[i], ids[0]
		slices.Sort(ids[1:])
	}
	bytes := 0
	for _, id := range ids {
		bytes += stamp.StoredLen(id)
		if len(flag) == MaxFlagged || len(flag) > 0 && bytes > maxFlagBytes {
			break
		}
		flag = append(flag, id)
	}
	slices.Sort(flag)
	return flag
}

// Flag returns the change that makes r's flag say what the cases do, and no more.
func (p Rules) Flag(r *Record) Change { return setFlag(r, p.Reach(p.Home.Ref(r)).Here) }

// AddToFlag is Flag for a call that must free nothing.
func (p Rules) AddToFlag(r *Record) Change {
	reaching := p.Reach(p.Home.Ref(r)).Here
	if len(reaching) == 0 {
		return Change{}
	}
	named := slices.DeleteFunc(slices.Clone(r.Quarantine), func(id string) bool { return r.OldFlag && id == stamp.MoreHolds })
	return setFlag(r, append(named, reaching...))
}

func setFlag(r *Record, ids []string) Change {
	s := r.Stamp
	s.Quarantine, s.OldFlag = flagOf(r.ID, ids), false
	if slices.Equal(s.Quarantine, r.Quarantine) {
		return Change{}
	}
	return Change{SetFlag, s}
}
