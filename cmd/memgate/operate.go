package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/trust"
)

const dryRunHelp = "show what would change, and change nothing"

// ifAbsent has what commands do with an id or a version that no record has.
var ifAbsent = map[string]string{
	"quarantine": "an id or a version is quarantined even if no record has it now; if it is a typo, release it",
	"release":    "the quarantine of an id or a version ends even if no record has it now",
}

type (
	labelling func(*memgate.Store, context.Context, filter.Expr, trust.Level) (int, error)
	selecting func(*memgate.Store, context.Context, filter.Expr) (int, error)
)

func (a *app) operations() []*cobra.Command {
	command := func(use, short, done string, arguments int, f labelling) *cobra.Command {
		var only selectors
		var label trust.Level
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(arguments)}
		only.ifAbsent = ifAbsent[cmd.Name()]
		only.addFlags(cmd.Flags())
		cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
		var afterReading keyfile.Duration
		if only.ifAbsent != "" {
			cmd.Flags().Var(parsed[keyfile.Duration]{&afterReading, "duration", parseAge}, "after-reading",
				"also what anyone wrote within this time of being served them, such as 10m; it needs the ledger")
		}
		cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
			if err := only.checkGiven(); err != nil {
				return err
			}
			if arguments > 0 {
				label, err = levelArgument(args[0])
			}
			return err
		}
		var erases bool
		run := func(ctx context.Context, s *memgate.Store, _ []string) error {
			where, err := only.where(s.Layout())
			if afterReading == 0 { // whose poison may well have gone
				where, err = a.selected(ctx, s, &only)
			}
			if err != nil {
				return err
			}
			a.startProgress("reading", -1)
			var o outcome
			if afterReading != 0 {
				copies, records, err := a.copiesHere(ctx, s, &only, time.Duration(afterReading))
				if err != nil {
					return err
				}
				where, o.Copies = filter.Or(copies, where), &records
			}
			o.Changed, err = f(s, ctx, where, label)
			switch {
			case err != nil:
			case a.dryRun:
				o.Preview, err = preview(ctx, s, where, a.rehearsal)
			case cmd.Name() == "relabel":
				err = a.noteStillLower(ctx, s, where, label)
			case cmd.Name() == "release":
				o.Remainder, err = stillHeld(ctx, s, where)
			}
			if erases && a.dryRun {
				a.note("it would also erase from the ledger all versions of these, and of the matches that were deleted earlier")
			} else if erases {
				versions, failed := admin.Of(s).EraseDeleted(ctx, where)
				o.Erased = &versions
				err = errors.Join(err, failed)
			}
			return a.finish(done, o, err)
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			erases, _ = cmd.Flags().GetBool("erase")
			if !erases && afterReading == 0 {
				return a.withStore(mustExist, run)(cmd, args)
			}
			return a.aboutBoth(run)(cmd, args)
		}
		return cmd
	}
	plain := func(f selecting) labelling {
		return func(s *memgate.Store, ctx context.Context, where filter.Expr, _ trust.Level) (int, error) {
			return f(s, ctx, where)
		}
	}
	remove := command("delete", "Delete records", "Deleted", 0, plain((*memgate.Store).DeleteWhere))
	remove.Flags().Bool("erase", false, "also erase their old versions from the ledger, and those of the matches that were deleted earlier")
	return []*cobra.Command{
		command("relabel LEVEL", "Set the label of legacy and intact records", "Relabelled", 1, (*memgate.Store).Relabel),
		command("endorse LEVEL", "Vouch for records as they stand, whoever wrote them", "Endorsed", 1, (*memgate.Store).Endorse),
		command("quarantine", "Make records, and all made from them in any collection, untrusted until released", "Quarantined", 0, plain((*memgate.Store).Quarantine)),
		command("release", "End a quarantine", "Released", 0, plain((*memgate.Store).Release)),
		remove,
	}
}

func (a *app) reseal() *cobra.Command {
	var opts memgate.ResealOptions
	cmd := &cobra.Command{Use: "reseal", Short: "Move records and identities to the first seal key", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&opts.Unkeyed, "unkeyed", false, "also seal what was written with no key; use it once, at the seal stage written")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunHelp)
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		a.startProgress("reading", -1)
		n, err := s.Reseal(ctx, &opts)
		return a.finish("Resealed", outcome{Changed: n}, err)
	})
	return cmd
}

func (a *app) prepare() *cobra.Command {
	cmd := &cobra.Command{Use: "prepare", Short: "Build the gate's indexes over existing records", Args: cobra.NoArgs}
	cmd.Flags().StringArrayVar(&a.opts.Indexes, "index", nil, "a text key of your own to index; repeat it for more")
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error {
		err := s.Prepare(ctx)
		if err == nil && !a.json {
			_, err = fmt.Fprintln(a.out, "Prepared.")
		}
		return err
	})
	return cmd
}
