package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

func (a *app) identity() *cobra.Command {
	cmd := &cobra.Command{Use: "identity", Short: "Set and list authors' tiers", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return wrong("use identity set AUTHOR TIER, or identity list") }}
	cmd.AddCommand(&cobra.Command{Use: "set AUTHOR TIER", Short: "Move all of an author's records to a tier", Args: cobra.ExactArgs(2),
		RunE: a.withStore(func(ctx context.Context, s *memgate.Store, args []string) error {
			tier, err := levelArgument(args[1])
			if err != nil {
				return err
			}
			if err := s.SetTier(ctx, args[0], tier); err != nil {
				return err
			}
			return a.printTiers(map[string]trust.Level{args[0]: tier})
		}),
	}, &cobra.Command{Use: "list", Short: "List the authors that have a tier", Args: cobra.NoArgs,
		RunE: a.withStore(func(ctx context.Context, s *memgate.Store, _ []string) error {
			tiers, err := s.Identities(ctx)
			if err != nil {
				return err
			}
			return a.printTiers(tiers)
		}),
	})
	return cmd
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
