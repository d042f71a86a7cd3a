package write

import (
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/lineage/recall"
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
func linked(plan table.Plan, memory *recall.Memory, b *table.Batch, records []stamp.Record, links []stamp.Link) table.Plan {
	var versions []policy.Citation
	for i, r := range records {
		if !r.Lineage.Linked && memory == nil {
			continue
		}
		version := b.Rules.Cite(&policy.Record{Record: r, State: stamp.Intact, Sealed: true}, r.Time)
		links[i].Of, links[i].Ceiling = version.Ref, policy.Ceiling(r.Stamp)
		versions = append(versions, version)
	}
	plan.Links = lineage.LinksFor(links, b.Caller.Seen.Refs)
	if memory != nil {
		plan.Linked = func() { memory.Wrote(b.Recalled, versions) }
	}
	return plan
}
