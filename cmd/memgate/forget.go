package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
)

func (a *app) forget() *cobra.Command {
	var only selectors
	cmd := &cobra.Command{Use: "forget", Short: "Delete records and all that was made from them, and erase them from the ledger", Args: cobra.NoArgs}
	only.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		a.needsLedger = a.ledgerURL() != "" // a mistyped one must not look erased
		return only.checkGiven()
	}
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		where, err := only.where(s.Layout())
		if err != nil {
			return err
		}
		a.startProgress("reading", -1)
		f, err := admin.Of(s).Forget(ctx, where)
		o := outcome{Changed: len(f.IDs), IDs: f.IDs, Elsewhere: f.Elsewhere}
		switch {
		case a.book == nil:
			a.note("no ledger is named: if you keep one, it still has the old versions, so repeat this with --ledger")
		case a.dryRun:
			o.Erased = new(f.Erased + len(f.IDs)) // each delete enters one more
		default:
			o.Erased = &f.Erased
		}
		if err == nil && len(f.IDs)+f.Erased == 0 {
			a.note("no record matches the selectors")
		}
		return a.finish("Forgotten", o, err)
	})
	return cmd
}

func (a *app) sweep() *cobra.Command {
	cmd := &cobra.Command{Use: "sweep", Short: "Delete the records that have expired, and end the conversations that have been idle for 30 days", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		a.startProgress("reading", -1)
		n, err := s.Sweep(ctx)
		return a.finish("Swept", outcome{Changed: n}, err)
	})
	return cmd
}
