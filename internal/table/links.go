package table

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

var errSourcesChanged = fmt.Errorf("%w: %w: its sources keep being quarantined, released or lowered", driver.ErrUnavailable, driver.ErrChanged)

// link does all that must come before a plan's rows are sent. It stores the plan's
// links, and then makes sure that the plan was made with the latest cases. A
// quarantine that it does not see then is one that will see the links.
func (b *Batch) link(ctx context.Context, plan Plan) error {
	if err := b.keepOldLineage(ctx, plan); err != nil {
		return err
	}
	// A link that is stored in vain would make another program's row count as made from its sources.
	replacesForeign := func(l stamp.Link) bool { old := b.Records[l.Of.ID]; return old != nil && old.State != stamp.Intact }
	if slices.ContainsFunc(plan.Links, replacesForeign) {
		if err := b.checkSources(ctx, plan.Links); err != nil {
			return err
		}
	}
	if len(plan.Links) > 0 {
		if err := b.Links.Append(ctx, plan.Links); err != nil {
			return err
		}
		if err := b.checkSources(ctx, plan.Links); err != nil {
			return err
		}
	}
	if plan.Linked != nil {
		return plan.Linked(ctx)
	}
	return nil
}

// checkSources returns [driver.ErrChanged] if the operator has done something to a source since b was loaded.
func (b *Batch) checkSources(ctx context.Context, links []stamp.Link) error {
	latest, err := b.Latest(ctx)
	if err != nil || latest.state == b.state {
		return err
	}
	refs := slices.Clone(b.Caller.Seen.Earlier)
	for _, link := range links {
		refs = append(refs, link.From...)
	}
	var rowIDs []string
	for _, ref := range refs {
		if !reflect.DeepEqual(b.Rules.Reach(ref), latest.Rules.Reach(ref)) {
			return errSourcesChanged
		}
		if b.Records[ref.ID] != nil {
			rowIDs = append(rowIDs, b.Codec.RowID(ref.ID))
		}
	}
	// A lowering of very many records leaves no case for those that had no links.
	now, err := latest.Load(ctx, rowIDs)
	for rowID, e := range now {
		if !policy.Ceiling(e.Stamp).AtLeast(policy.Ceiling(b.Stored[rowID].Stamp)) || e.State != b.Stored[rowID].State {
			return errSourcesChanged
		}
	}
	return err
}
