package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
)

func (a *app) undo() *cobra.Command {
	cmd := &cobra.Command{Use: "undo N", Short: "Take back one entry of the ledger, with the rest of its call", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, args []string) error {
		n, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return wrong("%q is not an entry's number: take one from memgate log", args[0])
		}
		return a.printUndone(a.book.Undo(ctx, s, n, &ledger.UndoOptions{DryRun: a.dryRun}))
	})
	return cmd
}

func (a *app) rollback() *cobra.Command {
	var author string
	var since time.Time
	cmd := &cobra.Command{Use: "rollback --author NAME", Short: "Restore what an author replaced or deleted, and remove what they added", Args: cobra.NoArgs}
	cmd.Flags().Var(name(&author), "author", "whose changes to take back")
	cmd.Flags().Var(moment(&since), "since", "only those since 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 48h ago")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, _ []string) error {
		if author == "" {
			return wrong("say whose changes, with --author")
		}
		r, err := a.book.Rollback(ctx, s, author, since, &ledger.UndoOptions{DryRun: a.dryRun})
		if err := a.printUndone(r, err); err != nil || len(r.Restored)+len(r.Removed)+r.Already > 0 {
			return err
		}
		return fmt.Errorf("no change by %q to the collection %q in that time can be taken back: check --author, --collection and --since", author, a.collection)
	})
	return cmd
}

func (a *app) printUndone(r ledger.Result, err error) error {
	if err != nil {
		return a.finish("", outcome{Changed: len(r.Restored) + len(r.Removed)}, err)
	}
	if a.json {
		return printJSON(a.out, struct {
			ledger.Result
			DryRun bool `json:"dry_run"`
		}{r, a.dryRun})
	}
	t := newTable(a.out)
	if a.dryRun {
		t.row("Dry run, so nothing changed.")
	}
	t.row(fmt.Sprintf("Restored: %d. Removed: %d. Already as they were: %d. Left: %d.", len(r.Restored), len(r.Removed), r.Already, len(r.Left)))
	for _, id := range r.Restored {
		t.row("restored", id)
	}
	for _, id := range r.Removed {
		t.row("removed", id)
	}
	for _, left := range r.Left {
		t.row("left", fmt.Sprintf("%s in %s %s", left.ID, left.Collection, left.Reason))
	}
	if r.Copies > 0 {
		t.row(aboutCopies(r.Copies))
	}
	return t.Flush()
}
