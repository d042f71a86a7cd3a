package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// MayUndo returns nil, or the [Refusal] of putting old, which ranked then, in the
// place of now. Either may be nil, and both are for a tier. changed says that more
// than its flag has changed since. now may be held, since the hold stays on its version.
func (p Rules) MayUndo(now, old *Record, then trust.Level, changed bool) error {
	if changed {
		return refuse("has been changed since")
	}
	if old == nil || len(old.Quarantine) > 0 { // the cases decide whether that flag stays
		return nil
	}
	highest := then
	if now != nil {
		if level, _ := p.rankIfFree(now); !then.AtLeast(level) {
			highest = level
		}
	}
	if level, why := p.Rank(old); !highest.AtLeast(level) {
		return refuse("ranked %s then, and would rank %s now (%s)", then, level, why)
	}
	return nil
}

// UndoLowers reports whether putting old in the place of now brings back a lower
// label for the same version than any lowering has, and returns it. That must reach what was made from the version.
func (p Rules) UndoLowers(now, old *Record) (trust.Level, bool) {
	label := p.ceilingOf(old)
	if p.WhyUnverified(old) != "" {
		label = trust.Untrusted
	}
	same := now != nil && p.Home.Version(now) == p.Home.Version(old) && p.WhyUnverified(now) == ""
	return label, same && !label.AtLeast(p.ceilingOf(now).Min(lowest(now.Reach)))
}

// UndoReleases returns the ids whose quarantine of format 1 ends when old takes the
// place of now. Such a quarantine left only its flags in the ledger.
func UndoReleases(now, old *Record) []string {
	if now == nil || !now.OldFlag {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(now.Quarantine), func(id string) bool {
		return id != now.ID && id == stamp.MoreHolds || slices.Contains(old.Quarantine, id)
	})
}
