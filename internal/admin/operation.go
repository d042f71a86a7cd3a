package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// An operation is one of the operator's changes to many records.
type operation struct {
	table.Snapshot
	work      *lineage.Casework // see openCases
	flagRules *policy.Rules     // see flagging

	changed, rootsChanged int
	// counted, if it is set, has the rows that have been counted, since a later step may change them again.
	counted map[string]bool
	outrun  error
	lifts   bool // see table.Plan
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

	op := &operation{}
	err = cmp.Or(a.CheckSelection(ctx, table.Selection{Where: req.where}), checkVersions(req.where), a.RefuseStamps(), req.invalid)
	if err == nil {
		err = a.inTurn(ctx, op, req.where, steps)
	}
	err = errors.Join(table.AfterChanges(op.changed+op.rootsChanged, err), op.outrun, table.BrokenByRace(op.broken...), table.UnsettledByRace(op.unsettled...))
	return op.changed, a.Wrap(cmp.Or(req.phrase, req.name+" in"), err)
}

// checkTests refuses a filter that would change every record for want of a test, as one built from an empty list does.
func checkTests(where filter.Expr) error {
	if native.MatchesAll(where) {
		return table.Invalid("the filter tests nothing, so it would change every record: say which")
	}
	return nil
}

// inTurn waits for the store's writes that are under way, and lets the later ones go on.
func (a *Admin) inTurn(ctx context.Context, op *operation, where filter.Expr, steps func(context.Context, *operation) error) error {
	endTurn, err := a.turn.LockAll(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	if err := a.Exclusively(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	if err := a.agreeNow(ctx); err != nil {
		return err
	}
	op.Snapshot, err = a.Latest(ctx)
	if err == nil {
		op.Snapshot, err = op.Following(ctx, where)
	}
	if err != nil {
		return err
	}
	if err := steps(ctx, op); err != nil || op.changed+op.rootsChanged == 0 {
		return err
	}
	return a.NoteIdentities(ctx)
}

// selecting returns the gate of the records that where matches, whatever they rank, and expired or not.
func (op *operation) selecting(where filter.Expr) table.Gate {
	gate := op.Gate(policy.View{}, table.Selection{Where: where})
	gate.WithExpired = true
	return gate
}

// scan streams those records.
func (op *operation) scan(ctx context.Context, where filter.Expr, f func([]*stamp.Entry) error) error {
	return op.selecting(where).Each(ctx, f)
}

// reloadTiers takes fresh tiers, and keeps the cases of the call.
func (op *operation) reloadTiers(ctx context.Context) error {
	snap, err := op.Table.Snapshot(ctx)
	if err != nil {
		return err
	}
	op.Snapshot = snap.WithCases(op.Rules.Cases)
	return nil
}
