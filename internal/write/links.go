package write

import (
	"context"

	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

func fresh(t *table.Table, now int64) policy.Fresh {
	time, place := t.Clock.Next(now)
	return policy.Fresh{Time: time, Place: place, Version: stamp.NewVersion(stamp.NewKey())}
}

// linked returns a plan that writes records, with their links. Each of links has
// only the sources of its record's own. The conversation, if there is one, learns
// of the records before they are sent, since a write that fails may have been stored.
func linked(plan table.Plan, h table.Handle, b *table.Batch, records []stamp.Record, links []stamp.Link) table.Plan {
	var versions []policy.Citation
	for i, r := range records {
		if !r.Lineage.Linked && h.Memory == nil {
			continue
		}
		version := b.Rules.Cite(&policy.Record{Record: r, State: stamp.Intact, Sealed: true}, r.Time)
		links[i].Of, links[i].Ceiling = version.Ref, policy.Ceiling(r.Stamp)
		versions = append(versions, version)
	}
	plan.Links = lineage.LinksFor(links, b.Caller.Seen.Refs)
	if h.Memory != nil {
		plan.Linked = func(ctx context.Context) error { return h.Wrote(ctx, b, versions) }
	}
	return plan
}
