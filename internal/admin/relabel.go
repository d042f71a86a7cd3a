package admin

import (
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Relabel sets the label of the records that where matches, and lowers what was made from them.
func (a *Admin) Relabel(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	req := request{name: "relabel", where: where, invalid: table.CheckLevel("the label", label)}
	return a.operate(ctx, req, func(ctx context.Context, op *operation) error { return op.relabel(ctx, where, label, false) })
}

// Endorse is Relabel, and also vouches for the records as they stand.
func (a *Admin) Endorse(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	req := request{name: "endorse", where: where, invalid: table.CheckLevel("the label", label)}
	return a.operate(ctx, req, func(ctx context.Context, op *operation) error { return op.relabel(ctx, where, label, true) })
}

func (op *operation) relabel(ctx context.Context, where filter.Expr, label trust.Level, endorse bool) error {
	matched := map[string]string{} // the write that the scan found, for each row that is yet to be patched
	set := op.only(where, func(e *stamp.Entry) policy.Change {
		if e.WriteDigest() != matched[e.Row.ID] {
			return op.Rules.RelabelRewritten(&e.Stored, label, endorse)
		}
		return op.Rules.Relabel(&e.Stored, label, endorse)
	})
	patchPage := func(page []*stamp.Entry) error {
		err := op.patchPage(ctx, page, set)
		for _, e := range page {
			delete(matched, e.Row.ID)
		}
		return err
	}
	lowers := func(e *stamp.Entry) bool { return op.Rules.LowersDescendants(&e.Stored, label, endorse) }

	// A record with descendants is lowered after them, so that a call that is
	// repeated still finds it too high, and finishes them.
	var parents []string
	err := op.scan(ctx, where, func(page []*stamp.Entry) error {
		for _, e := range page {
			matched[e.Row.ID] = e.WriteDigest()
		}
		if !slices.ContainsFunc(page, lowers) {
			return patchPage(page)
		}
		if err := op.loadLinks(ctx); err != nil {
			return err
		}
		op.followUp = func(ctx context.Context, written []string) error {
			return op.lowerWritten(ctx, written, parents, label)
		}
		var others []*stamp.Entry
		for _, e := range page {
			if lowers(e) && op.links.Has(e.Row.ID) {
				parents = append(parents, e.Row.ID)
			} else {
				others = append(others, e)
			}
		}
		return patchPage(others)
	})
	if err != nil || len(parents) == 0 {
		return err
	}
	if err := op.patchByID(ctx, op.links.Descendants(parents), lowering(label)); err != nil {
		return err
	}
	return op.patchByID(ctx, parents, set)
}

func lowering(label trust.Level) rule {
	return func(e *stamp.Entry) policy.Change { return policy.Lower(&e.Stored, label) }
}

// lowerWritten lowers the rows that were made, during a Relabel, from one that it lowered.
func (op *operation) lowerWritten(ctx context.Context, written, lowered []string, label trust.Level) error {
	sources, err := op.links.AddWritten(ctx, written)
	if err != nil {
		return err
	}
	for _, rowID := range sources {
		if r := op.links.Records[rowID]; r != nil && r.Label == string(label) {
			lowered = append(lowered, rowID)
		}
	}
	below := op.links.Below(lowered)
	written = slices.DeleteFunc(written, func(rowID string) bool {
		r := op.links.Records[rowID]
		return !below[rowID] || r == nil || policy.Lower(r, label).Kind == policy.Leave
	})
	return op.patchByID(ctx, append(op.links.Descendants(written), written...), lowering(label))
}
