package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// An operation is one of the operator's changes to many records.
type operation struct {
	table.Snapshot
	links *lineage.Links // read when first needed
	// followUp, if the steps set it, passes their change on to the derived rows
	// that this store wrote while they ran. No other write runs beside it.
	followUp func(ctx context.Context, written []string) error

	changed int
	counted map[string]bool // those of the changed rows that a later step may change again
	// The ids of the records that a race with another process has broken, or kept from changing.
	broken, unsettled []string
}

// A request is what is common to the operator's calls.
type request struct {
	name string // as the hooks are told it
	// phrase comes before the collection's name in an error. By default it is the name and "in".
	phrase string
	where  filter.Expr
	// invalid is what the call has found wrong with its other input, if anything.
	invalid error
}

// operate checks a request, takes the store's turn, loads the tiers and runs
// steps. It returns how many records they changed.
func (a *Admin) operate(ctx context.Context, req request, steps func(context.Context, *operation) error) (_ int, err error) {
	ctx, call := a.Begin(ctx, req.name, "")
	defer func() { call.End(ctx, err) }()

	op := &operation{counted: map[string]bool{}}
	err = cmp.Or(a.CheckSelection(ctx, table.Selection{Where: req.where}), a.RefuseStamps(), req.invalid)
	if err == nil {
		err = a.inTurn(ctx, op, steps)
	}
	err = errors.Join(table.AfterChanges(op.changed, err), table.BrokenByRace(op.broken...), table.UnsettledByRace(op.unsettled...))
	return op.changed, a.Wrap(cmp.Or(req.phrase, req.name+" in"), err)
}

// inTurn lets the store's other writes go on. It waits for those that are under
// way, and the journal notes the later ones.
func (a *Admin) inTurn(ctx context.Context, op *operation, steps func(context.Context, *operation) error) error {
	endTurn, err := a.turn.LockAll(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	a.Journal.Start()
	defer a.Journal.Stop()
	if err := a.Exclusively(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	op.Snapshot, err = a.Snapshot(ctx)
	if err != nil {
		return err
	}

	err = steps(ctx, op)
	if op.followUp == nil {
		return err
	}
	// It follows up after a failure too, since some of the change may have been made.
	followUpErr := a.Exclusively(ctx, func(ctx context.Context) error {
		written := a.Journal.Stop()
		if len(written) == 0 {
			return nil
		}
		return op.followUp(ctx, written)
	})
	return cmp.Or(err, followUpErr)
}

// selecting returns the gate of the records that where matches, whatever they rank.
func (op *operation) selecting(where filter.Expr) table.Gate {
	return op.Gate(policy.View{}, table.Selection{Where: where})
}

// scan streams those records.
func (op *operation) scan(ctx context.Context, where filter.Expr, f func([]*stamp.Entry) error) error {
	return op.selecting(where).Each(ctx, f)
}

// loadLinks sets op.links, unless it has done so already.
func (op *operation) loadLinks(ctx context.Context) error {
	if op.links != nil {
		return nil
	}
	links, err := lineage.Load(ctx, op.Rows, op.Codec)
	if err != nil {
		return err
	}
	op.links = links
	return nil
}
