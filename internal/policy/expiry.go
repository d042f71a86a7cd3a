package policy

import (
	"cmp"

	"github.com/memgate/memgate/internal/stamp"
)

// Expiry returns when r expires, or 0. What cannot be verified never does, so that no
// forged stamp has a record swept away.
func (p Rules) Expiry(r *Record) int64 {
	if r.Lineage.Expires == 0 || !p.Believes(r.State == stamp.Intact, r.Sealed) {
		return 0
	}
	return r.Lineage.Expires
}

// Expired reports whether r counts as missing.
func (p Rules) Expired(r *Record) bool {
	expiry := p.Expiry(r)
	return expiry != 0 && expiry <= p.Now
}

// expiryOf returns when w expires. edited is the record that it replaces and names as a
// source, if any. A write that keeps that one's text and expiry only updates it.
func (p Rules) expiryOf(c Caller, w Write, edited *Record) int64 {
	if c.View.MaxAge == 0 || edited != nil && edited.Text == w.Text && p.Expiry(edited) == w.Expires {
		return w.Expires
	}
	limit := w.Time + c.View.MaxAge
	return min(cmp.Or(w.Expires, limit), limit)
}
