package policy

import "github.com/memgate/memgate/trust"

// Claimed returns the highest that content may rank when it claims a level for
// itself, and could otherwise rank at limit. A claim only lowers, and one that is
// not a level lowers to untrusted. The content is a line of a file, a framework's
// document or a client's metadata.
func Claimed(claim, limit trust.Level) trust.Level { return limit.Min(claim) }

// ClaimedLabel returns the label to ask for when a gateway client's metadata has a claim, or
// "" if the view's cap is as low. rank is that of the record which it changes, if any, and shown
// is how the client saw that. Libraries write back what they were shown, so a level that
// was rounded down stands for the rank itself. A claim of untrusted means just that.
func ClaimedLabel(claim, viewCap, rank, shown trust.Level) trust.Level {
	if claim == shown && claim != trust.Untrusted {
		claim = rank
	}
	if level := Claimed(claim, viewCap); level != viewCap {
		return level
	}
	return ""
}

// ShownLevel returns a rank as a key's program is shown it. threeLevels is for one that knows no others.
func ShownLevel(rank trust.Level, threeLevels bool) trust.Level {
	if threeLevels {
		return RoundDown(rank)
	}
	return rank
}
