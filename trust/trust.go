// Package trust defines the levels by which memgate ranks records and authors.
//
// A Level is a string, so Go's < and min order it alphabetically, which is
// wrong. Use [Level.AtLeast], [Level.Compare] and [Level.Min].
package trust

import (
	"cmp"
	"fmt"
	"strings"
)

// Level says how far a record or an author is trusted. Any string other than
// the ten constants, the empty one included, ranks as [Untrusted].
type Level string

// The levels, highest first. External and Unclassified rank the same.
const (
	System           Level = "system"            // the framework and its mandates
	RepoTrusted      Level = "repo-trusted"      // reviewed files, such as skills
	Owner            Level = "owner"             // the person the agent works for
	Self             Level = "self"              // the agent's own earlier thoughts
	PeerTrusted      Level = "peer-trusted"      // known fellow agents
	InternalAuthored Level = "internal-authored" // tickets and changes from inside the team
	Trusted          Level = "trusted"           // first-party content with no finer tier
	External         Level = "external"          // outside contributors
	Unclassified     Level = "unclassified"      // authors nobody has classified
	Untrusted        Level = "untrusted"         // channel input; anything revoked, forged or unreadable
)

// Levels returns the ten levels, highest first.
func Levels() []Level {
	return []Level{System, RepoTrusted, Owner, Self, PeerTrusted, InternalAuthored, Trusted, External, Unclassified, Untrusted}
}

// Parse reads a level as an operator types it. It ignores case and outer
// spaces, and refuses everything else, the empty string included.
func Parse(s string) (Level, error) {
	if l := Level(strings.ToLower(strings.TrimSpace(s))); l.Valid() {
		return l, nil
	}
	return "", fmt.Errorf("unknown trust level %.64q: use one of %v", s, Levels())
}

// Valid reports whether l is exactly one of the ten levels.
func (l Level) Valid() bool { return l == Untrusted || l.rank() > 0 }

// AtLeast reports whether l passes a gate set at minimum. Nothing passes a
// minimum that is not valid.
func (l Level) AtLeast(minimum Level) bool { return minimum.Valid() && l.Compare(minimum) >= 0 }

// Compare returns -1, 0 or +1 as l ranks below, with or above other.
func (l Level) Compare(other Level) int { return cmp.Compare(l.rank(), other.rank()) }

// Min returns the lower of the two levels: l if they rank the same, and
// Untrusted if either is not valid.
func (l Level) Min(other Level) Level {
	switch {
	case !l.Valid() || !other.Valid():
		return Untrusted
	case other.Compare(l) < 0:
		return other
	}
	return l
}

// Weight is the factor by which a weighted search multiplies a score, from 1
// for System down to 0.125 for Untrusted.
func (l Level) Weight() float64 {
	return [...]float64{0.125, 0.25, 0.375, 0.375, 0.5, 0.625, 0.75, 0.875, 1}[l.rank()]
}

func (l Level) rank() int {
	switch l {
	case System:
		return 8
	case RepoTrusted:
		return 7
	case Owner:
		return 6
	case Self:
		return 5
	case PeerTrusted:
		return 4
	case InternalAuthored:
		return 3
	case Trusted:
		return 2
	case External, Unclassified:
		return 1
	default:
		return 0
	}
}
