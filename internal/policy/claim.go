package policy

import "github.com/memgate/memgate/trust"

// Claimed returns the label to ask for when a client's own metadata claims one, or ""
// to leave it to the view. A claim only lowers. Libraries write back what they were shown.
func Claimed(claim, viewCap, shown trust.Level) trust.Level {
	if claim.AtLeast(viewCap) || claim == shown {
		return ""
	}
	return claim
}
