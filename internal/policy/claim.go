package policy

import "github.com/memgate/memgate/trust"

// Claimed returns the highest that content may rank when it claims a level for
// itself, and could otherwise rank at limit. A claim only lowers, and one that is
// not a level lowers to untrusted. The content is a line of a file, a framework's
// document or a client's metadata.
func Claimed(claim, limit trust.Level) trust.Level { return limit.Min(claim) }

// ClaimedLabel returns the label to ask for when a gateway client's metadata has a
// claim, or "" to leave the label to the view. Libraries write back the level that
// they were shown, which may have been rounded down, so that one is no claim.
func ClaimedLabel(claim, viewCap, shown trust.Level) trust.Level {
	level := Claimed(claim, viewCap)
	if level == viewCap || claim == shown {
		return ""
	}
	return level
}
