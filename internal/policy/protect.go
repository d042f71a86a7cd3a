package policy

import (
	"cmp"
	"fmt"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Caller is whoever makes a write or a delete.
type Caller struct {
	Author string // or "" for nobody in particular
	View   View
	// HoldsStore says that the call is on the Store, not on a view or a conversation.
	HoldsStore bool
	// Seen is what the caller's conversation remembers, after [Rules.Reread].
	Seen *Lineage
}

// IsOperator reports whether c may delete anything.
func (c Caller) IsOperator() bool { return c.HoldsStore && c.Author == "" }

// MayChange reports whether c may write or delete at all.
func (c Caller) MayChange() bool { return !c.View.ReadOnly }

// MayCreate reports whether c's write may be the collection's first, which fixes its dimension for every later one.
func (c Caller) MayCreate() bool { return !c.View.NoCreate }

// ErrMayNotCreate refuses such a write.
const ErrMayNotCreate = Refusal("this caller may not write the collection's first record, which fixes its dimension: " +
	"have a trusted caller write first, or make the collection with memgate collections create --dimension, after collections drop if it exists")

// Refusal says why a caller may not change a record. It reads on from the record's name.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// MayDelete returns nil, or the [Refusal] of c's deleting old.
func (p Rules) MayDelete(c Caller, old *Record) error {
	if c.IsOperator() {
		return nil
	}
	callerTrust := p.callerTrust(c, "", c.Seen)
	return cmp.Or(p.mayChange(c, callerTrust, old), mayChangeAnothers(c, callerTrust, old))
}

// mayReplace returns nil, or the [Refusal] of c's writing a whole record in place of old.
func (p Rules) mayReplace(c Caller, callerTrust trust.Level, old *Record) error {
	if err := p.mayChange(c, callerTrust, old); err != nil || takesOver(callerTrust, old.Label) {
		return err
	}
	return mayChangeAnothers(c, callerTrust, old)
}

// takesOver reports whether a caller may have the id of a record with this label,
// whoever wrote it. Otherwise a stranger could keep an id by taking it first.
func takesOver(callerTrust trust.Level, label string) bool {
	return callerTrust.AtLeast(trust.Trusted) && label == string(trust.Untrusted)
}

// IsTakeover reports whether next, in replacing old, takes its id from an untrusted
// writer. Keeping that writer out of next then matters more than keeping old.
func IsTakeover(old, next *Record) bool {
	return old.Label == string(trust.Untrusted) && next.Label != string(trust.Untrusted)
}

// highestLabel returns the lowest of c's tier, that of the program which it writes through, and its view's cap.
func (p Rules) highestLabel(c Caller) trust.Level {
	level := c.View.cap()
	for _, author := range []string{c.Author, c.View.Through} {
		if author != "" {
			level = level.Min(p.Tiers.Of(author))
		}
	}
	return level
}

// callerTrust returns how c ranks when it writes under label a text made from sources.
func (p Rules) callerTrust(c Caller, label trust.Level, sources *Lineage) trust.Level {
	level := p.highestLabel(c).Min(p.Cap(sources, c.Author))
	return level.Min(cmp.Or(p.labelOrDefault(c, label), trust.System))
}

// labelOrDefault returns "" for a record that goes by its author.
func (p Rules) labelOrDefault(c Caller, label trust.Level) trust.Level {
	if label == "" && c.Author == "" {
		return p.Default
	}
	return label
}

// mayChange is the part of a delete or a replacement that holds whoever wrote old.
func (p Rules) mayChange(c Caller, callerTrust trust.Level, old *Record) error {
	own := c.Author != "" && Author(old) == c.Author
	switch frozen, protection := p.frozen(old), p.protection(old, own); {
	case !c.View.owns(old.Metadata):
		return refuse("is outside the view")
	case frozen != nil:
		return frozen
	case (p.revoked(c.Author) || p.revoked(c.View.Through)) && (!own || old.Label != string(trust.Untrusted)):
		return refuse("cannot be changed by an author whose tier is untrusted")
	case !callerTrust.AtLeast(protection):
		return refuse("takes a caller of at least %s to change, and this one is %s", protection, callerTrust)
	}
	return nil
}

func (p Rules) revoked(author string) bool {
	return author != "" && trust.Untrusted.AtLeast(p.Tiers.Of(author))
}

func mayChangeAnothers(c Caller, callerTrust trust.Level, old *Record) error {
	if author := Author(old); author != "" && author != c.Author && !callerTrust.AtLeast(trust.Owner) {
		return refuse("is another author's, which takes a caller of at least owner to change")
	}
	return nil
}

// frozen refuses any change to a record that waits for the operator.
func (p Rules) frozen(r *Record) error {
	if Held(r) {
		return refuse("is in quarantine: the operator must release or delete it first")
	} else if why := p.WhyUnverified(r); why != "" {
		return refuse("cannot be verified (%s): the operator must endorse or delete it first", why)
	}
	return nil
}

// protection returns the least that a caller must rank to change old. Against
// all but its author that is its label, so a lowered tier exposes no evidence.
func (p Rules) protection(old *Record, own bool) trust.Level {
	switch {
	case own:
		level, _ := p.Rank(old)
		return level
	case old.Label != stamp.ByAuthor:
		return p.ceilingOf(old).Min(loweredTo(old))
	case trust.Untrusted.AtLeast(p.Tiers.Of(old.Author)):
		return trust.Owner
	}
	return p.Tiers.Of(old.Author)
}

// IsSuspectReplacement reports whether a write that was allowed should still be looked
// at: one author has replaced a record that was another's, or nobody's, and that agents believed.
func IsSuspectReplacement(writer, oldAuthor string, oldRank trust.Level) bool {
	return writer != "" && writer != oldAuthor && !NeedsReview(oldRank)
}
