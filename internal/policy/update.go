package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Update returns the stamp that old has once c has given it this metadata, or a
// [Refusal]. The caller, and what it has seen, join the lineage. A record with no
// stamp is judged as if they could.
func (p Rules) Update(c Caller, old *Record, metadata map[string]any, now int64) (stamp.Stamp, error) {
	if err := cmp.Or(p.MayDelete(c, old), p.frozen(old)); err != nil {
		return stamp.Stamp{}, err
	}
	if !c.View.owns(metadata) {
		return stamp.Stamp{}, refuse("would have metadata that puts it outside the view")
	}
	joined := NewLineage()
	joined.Merge(c.Seen)
	joined.addAuthors(c.Author)
	delete(joined.Authors, Author(old))
	joined.addAuthors(old.Lineage.Authors...)

	next := *old
	next.Endorsed = old.Endorsed && c.IsOperator() // the operator vouched for it as it stood
	next.Lineage.Authors = sorted(joined.Authors)
	next.Quarantine = stamp.AddHolds(nil, old.ID, sorted(joined.holds))
	if seen := slices.DeleteFunc(sourcesOf(joined.Refs), func(s stamp.Source) bool { return s == stamp.Source{ID: old.ID} }); len(seen) > 0 {
		next.Lineage.Join(seen, c.Seen.Place, now, MaxSources)
	}

	was, _ := p.Rank(old)
	level, _ := p.Rank(&next)
	level = level.Min(p.Cap(c.Seen, c.Author))
	if !level.AtLeast(was) {
		return stamp.Stamp{}, refuse("ranks %s, and this caller's change would lower it to %s", was, level)
	}
	// The label stays, so a stranger's words would rise when the author does.
	if seen := c.Seen.ceiling(c.Author); !seen.AtLeast(p.ceilingOf(old).Min(trust.Trusted)) {
		return stamp.Stamp{}, refuse("has the label %s, and the conversation has seen text that is only %s", old.Label, seen)
	}
	return next.Stamp, nil
}
