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
	var author, id string
	var since time.Time
	cmd := &cobra.Command{Use: "rollback (--author NAME | --id ID)", Short: "Restore what an author replaced or deleted, and remove what they added", Args: cobra.NoArgs}
	cmd.Flags().Var(once(&author), "author", "whose changes to take back")
	cmd.Flags().Var(once(&id), "id", "only this record; with no --author or --since, its last write or delete")
	cmd.Flags().Var(moment(&since), "since", "only those since 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 48h ago")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, _ []string) error {
		if author == "" && id == "" {
			return wrong("say which changes, with --author or --id")
		}
		r, err := a.book.Rollback(ctx, s, author, since, &ledger.UndoOptions{DryRun: a.dryRun, ID: id})
		if err := a.printUndone(r, err); err != nil || len(r.Restored)+len(r.Removed)+r.Already > 0 {
			return err
		}
		return fmt.Errorf("no such change to the collection %q can be taken back: check --author, --collection, --id and --since", a.collection)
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
	if r.Back != nil {
		t.row(fmt.Sprintf("The version that comes back: %q", shorten(r.Back.Text, 200)))
		if r.Back.SameAuthor {
			t.row(fmt.Sprintf("That is by %q too. To take back all of their versions, add --author.", r.Back.Author))
		}
	}
	if r.Copies > 0 {
		t.row(aboutCopies(r.Copies, true))
	}
	return t.Flush()
}
