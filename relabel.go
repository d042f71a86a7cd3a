package memgate

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Relabel sets the label of the records that where matches, and stamps those
// that have no stamp. It leaves what [Broken] matches, other than legacy
// records. The author's and source authors' tiers still apply, so it ends an
// endorsement. Lowering a record lowers what was derived from it here.
//
// Like the other calls that return a count, it streams, holds up this Store's
// writes while it runs, and can be repeated after an interruption. The zero
// filter matches every record.
func (s *Store) Relabel(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return s.operate(ctx, "relabel in", where, checkLevel("the label", label), func(op *operation) error {
		return op.label(ctx, where, label, false)
	})
}

// Endorse vouches for the records that where matches as they now stand, broken
// stamps included. They rank at label whoever wrote them and whatever they
// came from. They keep their lineage, and any quarantine.
func (s *Store) Endorse(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return s.operate(ctx, "endorse in", where, checkLevel("the label", label), func(op *operation) error {
		return op.label(ctx, where, label, true)
	})
}

func (op *operation) label(ctx context.Context, where filter.Expr, label trust.Level, endorse bool) error {
	leave := func(e ranked) bool {
		sound := op.flaw(e.Entry) == ""
		return !sound && !endorse && e.State != stamp.Legacy ||
			sound && e.State == stamp.Intact && e.Label == string(label) && e.Endorsed == endorse
	}
	set := func(e ranked) (*driver.Row, error) {
		if leave(e) {
			return nil, nil
		}
		s := e.Stamp
		s.Label, s.Endorsed = string(label), endorse
		return new(op.codec.Restamp(e.Entry, s, op.codec.Keys.Current())), nil
	}

	// A record with descendants is lowered after them, so that a call that is
	// repeated still finds it too high, and finishes them.
	var parents []string
	err := op.each(ctx, where, func(e ranked) (*driver.Row, error) {
		if leave(e) || label.AtLeast(op.statedCeiling(e.Entry)) && op.flaw(e.Entry) == "" {
			return set(e)
		}
		tree, err := op.lineage(ctx)
		if err != nil {
			return nil, err
		}
		if !tree.Has(e.Row.ID) {
			return set(e)
		}
		parents = append(parents, e.Row.ID)
		return nil, nil
	})
	if err != nil || len(parents) == 0 {
		return err
	}
	err = op.eachOf(ctx, op.tree.Descendants(parents...), func(e ranked) (*driver.Row, error) {
		if e.State != stamp.Intact || e.Endorsed || label.AtLeast(ceiling(e.Label)) {
			return nil, nil
		}
		s := e.Stamp
		s.Label = string(label)
		return new(op.codec.Restamp(e.Entry, s, e.Signer)), nil
	})
	if err != nil {
		return err
	}
	return op.eachOf(ctx, parents, set)
}
