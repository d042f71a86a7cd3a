package policy

import (
	"cmp"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Update returns what old becomes once c has given it this metadata, or a [Refusal].
// An update is a write: it makes a new version from old, and the caller, its view's
// cap and what it has seen all bear on the record from then on.
//
// A row with no stamp keeps none only if the caller has no author, no cap and no
// sources. Its stamp is then returned as it was, with no time.
func (p Rules) Update(c Caller, old *Record, metadata map[string]any, fresh Fresh) (Written, error) {
	if err := cmp.Or(p.MayDelete(c, old), p.frozen(old)); err != nil {
		return Written{}, err
	}
	if !c.View.owns(metadata) {
		return Written{}, refuse("would have metadata that puts it outside the view")
	}
	next := p.updated(c, old, fresh)
	was, _ := p.Rank(old)
	level, _ := p.Rank(&next)
	level = level.Min(p.Cap(c.Seen, c.Author))
	if !level.AtLeast(was) {
		return Written{}, refuse("ranks %s, and this caller's change would lower it to %s", was, level)
	}
	// The label does not follow the conversation, so a stranger's words would rise when the author does.
	if seen := c.Seen.ceiling(c.Author); !seen.AtLeast(p.ceilingOf(&next).Min(trust.Trusted)) {
		return Written{}, refuse("has the label %s, and the conversation has seen text that is only %s", old.Label, seen)
	}
	if next.State != stamp.Intact {
		return Written{Stamp: old.Stamp}, nil
	}
	return Written{Stamp: next.Stamp, From: []stamp.Ref{p.Home.Ref(old).ReadAt(fresh.Time)}}, nil
}

// updated returns old as c's update would leave it.
func (p Rules) updated(c Caller, old *Record, fresh Fresh) Record {
	next := *old
	limit := c.View.cap().Min(loweredTo(old))
	if old.State != stamp.Intact && (c.Author != "" || c.View.Through != "" || !limit.AtLeast(trust.System) || len(c.Seen.Refs) > 0) {
		next.State = stamp.Intact
		next.Label = string(p.ceilingOf(old))
	}
	next.Endorsed = old.Endorsed && c.IsOperator() // the operator vouched for it as it stood
	if !limit.AtLeast(p.ceilingOf(old)) {
		next.Label = string(limit)
	}

	joined := NewLineage()
	joined.Merge(c.Seen)
	joined.addAuthors(c.Author, c.View.Through)
	delete(joined.Authors, Author(old))
	joined.addAuthors(old.Lineage.Authors...)
	next.Quarantine = flagOf(old.ID, joined.heldBy)
	next.Lineage = stamp.Lineage{Sources: p.shown(old.ID, c.Seen.Refs, old.Lineage.Sources), Authors: sorted(joined.Authors), Linked: true, Expires: p.Expiry(old)}
	fresh.Time = max(fresh.Time, old.Time+1) // so that Since tells the two apart
	p.giveVersion(&next.Stamp, old.ID, c.Author, old, fresh)
	return next
}
