package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	shared "github.com/memgate/memgate/internal/settings"
)

// sharedSettings is the command for the settings that all of a collection's processes must share.
func (a *app) sharedSettings() *cobra.Command {
	cmd := &cobra.Command{Use: "settings", Short: "Show the collection's stored settings beside this command's", Args: cobra.NoArgs}
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, _ []string) error { return a.printSettings(ctx, s) })
	adopt := &cobra.Command{Use: "adopt SETTING...", Short: "Store this command's value for some of " + strings.Join(shared.Names, ", ") + "; no record changes"}
	adopt.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, names []string) error {
		if err := s.AdoptSettings(ctx, names...); err != nil {
			return err
		}
		return a.printSettings(ctx, s)
	})
	remove := &cobra.Command{Use: "remove", Short: "Remove the settings of a dropped collection, and the gateway's note of it", Args: cobra.NoArgs}
	remove.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error {
		err := admin.Of(s).RemoveSettings(ctx)
		if err == nil && !a.json {
			_, err = fmt.Fprintln(a.out, "Removed.")
		}
		return err
	})
	cmd.AddCommand(adopt, remove)
	return cmd
}

func (a *app) printSettings(ctx context.Context, s *memgate.Store) error {
	all, err := s.Settings(ctx)
	if err != nil {
		return err
	}
	t := newTable(a.out)
	if !a.json {
		t.row("SETTING", "AGREES", "STORED", "HERE")
	}
	for _, setting := range all {
		switch {
		case a.json:
			err = printJSON(a.out, map[string]string{"setting": setting.Name, "stored": setting.Stored, "own": setting.Own, "cure": inFlags(setting.Cure)})
		case setting.Cure == "":
			t.row(setting.Name, "yes", cmp.Or(setting.Stored, "-"), cmp.Or(setting.Own, "-"))
		default:
			t.row(setting.Name, "no", setting.Stored, setting.Own)
			defer a.note("%s: %s", setting.Name, setting.Cure)
		}
	}
	return errors.Join(err, t.Flush())
}
