package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/ingest"
	"github.com/memgate/memgate/trust"
)

func (a *app) identity() *cobra.Command {
	cmd := &cobra.Command{Use: "identity", Short: "Set, list and remove authors' tiers", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return wrong("use identity set AUTHOR TIER, identity list or identity remove AUTHOR")
		}}
	cmd.AddCommand(a.setTiers(), a.removeIdentity(), &cobra.Command{Use: "list", Short: "List the authors that have a tier", Args: cobra.NoArgs,
		RunE: a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error {
			tiers, err := s.Identities(ctx)
			if err != nil {
				return err
			}
			return a.printTiers(tiers)
		}),
	})
	return cmd
}

func (a *app) removeIdentity() *cobra.Command {
	return &cobra.Command{Use: "remove AUTHOR", Short: "Remove the tier of an author whom no record names", Args: cobra.ExactArgs(1),
		RunE: a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, args []string) error {
			n, err := admin.Of(s).RemoveIdentity(ctx, args[0])
			if err == nil && n == 0 {
				a.note("%.64q has no tier: check the name, --store and --identities", args[0])
			}
			return a.finish("Identities removed", outcome{Changed: n}, err)
		}),
	}
}

func (a *app) setTiers() *cobra.Command {
	var file string
	cmd := &cobra.Command{Use: "set AUTHOR TIER", Short: "Move all of an author's records to a tier", Args: cobra.MaximumNArgs(2)}
	cmd.Flags().Var(name(&file), "file", "many authors: CSV or JSON with the columns author and tier, as identity list --json prints them; - is standard input")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "count the collection's records that would rise or fall, and change nothing")
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, args []string) error {
		switch {
		case file != "" && len(args) == 0:
			return a.setTiersFrom(ctx, s, file)
		case file != "" || len(args) != 2:
			return wrong("give either an author and a tier, or --file")
		}
		tier, err := levelArgument(args[1])
		if err != nil {
			return err
		}
		if a.dryRun {
			return a.previewTiers(ctx, s, map[string]trust.Level{args[0]: tier})
		}
		if err := a.applyTiers(ctx, s, map[string]trust.Level{args[0]: tier}); err != nil {
			return err
		}
		return a.printTiers(map[string]trust.Level{args[0]: tier})
	})
	return cmd
}

func (a *app) setTiersFrom(ctx context.Context, s *memgate.Store, path string) error {
	f, err := a.openFile(path)
	if err != nil {
		return err
	}
	defer f.Close()
	tiers, err := ingest.ReadTiers(f)
	if err != nil {
		return err
	}
	if a.dryRun {
		return a.previewTiers(ctx, s, tiers)
	}
	a.startProgress("setting tiers", len(tiers))
	if err := a.applyTiers(ctx, s, tiers); err != nil {
		return err
	}
	return a.finish("Tiers set", outcome{Changed: len(tiers)}, nil)
}

func (a *app) previewTiers(ctx context.Context, s *memgate.Store, tiers map[string]trust.Level) error {
	if err := a.checkExists(ctx, shouldExist, s, a.driver); err != nil {
		return err
	}
	m, err := admin.Of(s).PreviewTiers(ctx, tiers)
	if err == nil && m == (admin.Movement{}) {
		a.note("no record would move: check the name and --collection. A gateway key's author is key:NAME")
	}
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.out, struct {
			admin.Movement
			DryRun bool `json:"dry_run"`
		}{m, true})
	}
	_, err = fmt.Fprintf(a.out, "Dry run, so nothing changed. In the collection %q, records that would rise: %d. That would fall: %d.\n", a.collection, m.Rise, m.Fall)
	return err
}

// applyTiers sets tiers. A revocation must not look like success if the store or the name is mistyped.
func (a *app) applyTiers(ctx context.Context, s *memgate.Store, tiers map[string]trust.Level) error {
	revoked := slices.DeleteFunc(slices.Sorted(maps.Keys(tiers)), func(author string) bool { return tiers[author] != trust.Untrusted })
	if slices.ContainsFunc(slices.Collect(maps.Values(tiers)), func(tier trust.Level) bool { return !tier.AtLeast(trust.Trusted) }) {
		if err := a.checkIdentities(ctx, s); err != nil {
			return err
		}
	}
	if len(revoked) == 0 {
		return s.SetTiers(ctx, tiers)
	}
	known, unread := s.Identities(ctx) // which only the warnings need
	if len(revoked) == len(tiers) {
		if names, err := collections(ctx, a.driver); err == nil && len(names) == 0 { // a key may not be allowed to list them
			return wrong("the store is missing or empty, so there is nobody to revoke: check --store")
		}
	}
	if err := s.SetTiers(ctx, tiers); err != nil || unread != nil {
		return err
	}
	const mostChecked = 10 // each can read the whole collection
	strangers := slices.DeleteFunc(revoked, func(author string) bool { return known[author] != "" })
	for _, author := range strangers[:min(len(strangers), mostChecked)] {
		if found, err := anyMatch(ctx, s, filter.Or(memgate.ByAuthor(author), memgate.DerivedFrom(author))); err == nil && !found {
			a.note("%q had no tier, and has no record in %q: check the name, --store and --identities", author, a.collection)
		}
	}
	return nil
}

// checkIdentities says which collections a low tier would not reach, and refuses one that would reach none.
func (a *app) checkIdentities(ctx context.Context, s *memgate.Store) error {
	others, reachesAny, _ := admin.Of(s).Unreached(ctx) // a process may not be allowed to read the settings
	if len(others) == 0 {
		return nil
	}
	if found, err := s.Describe(ctx); err == nil && !found.Exists && !reachesAny { // or else its own settings tell
		return wrong("no collection has the identities %q, so no record would fall. %.64q has %.64q: set --identities",
			admin.Of(s).IdentityCollection, others[0].Name, others[0].Identities)
	}
	a.note("this does not reach %d collections that have other --identities, such as %.64q, which has %.64q", len(others), others[0].Name, others[0].Identities)
	return nil
}

func (a *app) printTiers(tiers map[string]trust.Level) (err error) {
	t := newTable(a.out)
	if !a.json {
		t.row("TIER", "AUTHOR")
	}
	for _, author := range slices.Sorted(maps.Keys(tiers)) {
		if a.json {
			err = printJSON(a.out, map[string]string{"author": author, "tier": string(tiers[author])})
		} else {
			t.row(string(tiers[author]), author)
		}
	}
	return errors.Join(err, t.Flush())
}
