package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Update returns the stamp that old has once c has given it this metadata, or a
// [Refusal]. An update is a write: it sets the time, and the caller, its view's cap
// and what it has seen all bear on the record from then on.
//
// A row with no stamp keeps none only if the caller has neither an author nor a
// cap. Its stamp is then returned as it was, with no time.
func (p Rules) Update(c Caller, old *Record, metadata map[string]any, now int64) (stamp.Stamp, error) {
	if err := cmp.Or(p.MayDelete(c, old), p.frozen(old)); err != nil {
		return stamp.Stamp{}, err
	}
	if !c.View.owns(metadata) {
		return stamp.Stamp{}, refuse("would have metadata that puts it outside the view")
	}
	next := p.updated(c, old, now)
	was, _ := p.Rank(old)
	level, _ := p.Rank(&next)
	level = level.Min(p.Cap(c.Seen, c.Author))
	if !level.AtLeast(was) {
		return stamp.Stamp{}, refuse("ranks %s, and this caller's change would lower it to %s", was, level)
	}
	// The label does not follow the conversation, so a stranger's words would rise when the author does.
	if seen := c.Seen.ceiling(c.Author); !seen.AtLeast(p.ceilingOf(old).Min(trust.Trusted)) {
		return stamp.Stamp{}, refuse("has the label %s, and the conversation has seen text that is only %s", old.Label, seen)
	}
	if next.State != stamp.Intact {
		return old.Stamp, nil
	}
	return next.Stamp, nil
}

// updated returns old as c's update would leave it.
func (p Rules) updated(c Caller, old *Record, now int64) Record {
	next := *old
	capped := !c.View.cap().AtLeast(trust.System)
	if old.State != stamp.Intact && (c.Author != "" || capped) {
		next.State = stamp.Intact
		next.Label = string(p.ceilingOf(old))
	}
	if !c.View.cap().AtLeast(p.ceilingOf(old)) {
		next.Label = string(c.View.cap())
	}
	next.Time = max(now, old.Time+1)               // so that every update changes the digest
	next.Endorsed = old.Endorsed && c.IsOperator() // the operator vouched for it as it stood
	next.Lineage.Birth = stamp.BirthAfter(old, Author(old), now, false)

	joined := NewLineage()
	joined.Merge(c.Seen)
	joined.addAuthors(c.Author)
	delete(joined.Authors, Author(old))
	joined.addAuthors(old.Lineage.Authors...)
	next.Lineage.Authors = sorted(joined.Authors)
	next.Quarantine = stamp.AddHolds(nil, old.ID, sorted(joined.holds))
	seen := slices.DeleteFunc(sourcesOf(joined.Refs), func(s stamp.Source) bool { return s == stamp.Source{ID: old.ID} })
	if len(seen) > 0 {
		next.Lineage.Join(seen, c.Seen.Place, MaxSources)
	}
	return next
}
