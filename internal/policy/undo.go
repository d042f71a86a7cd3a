package policy

import "github.com/memgate/memgate/trust"

// Since is what has happened to a record or a tier after the change that an undo takes back.
type Since struct {
	Changed      bool // in anything but its holds
	HoldsChanged bool // it has been quarantined or released
}

// MayUndo returns nil, or the [Refusal] of putting old, which ranked then, in the
// place of now. Either may be nil, and both are for a tier. A record that has
// only been quarantined since may go, since that frees nothing.
func (p Rules) MayUndo(now, old *Record, then trust.Level, since Since) error {
	if since.Changed {
		return refuse("has been changed since")
	}
	if old == nil {
		return nil
	}
	highest := then
	if now != nil {
		if since.HoldsChanged && len(now.Quarantine) > 0 {
			return refuse("has been quarantined since: release it, and repeat this")
		}
		if level, _ := p.Rank(now); !then.AtLeast(level) {
			highest = level
		}
	}
	if level, why := p.Rank(old); !highest.AtLeast(level) {
		return refuse("ranked %s then, and would rank %s now (%s)", then, level, why)
	}
	return nil
}
