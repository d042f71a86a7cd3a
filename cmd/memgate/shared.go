package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	shared "github.com/memgate/memgate/internal/settings"
)

// sharedSettings is the command for the settings that all of a collection's processes must share.
func (a *app) sharedSettings() *cobra.Command {
	cmd := &cobra.Command{Use: "settings", Short: "Show the collection's stored settings beside this command's", Args: cobra.NoArgs}
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		agrees, err := a.printSettings(ctx, s)
		if err == nil && !agrees {
			return errors.New("this command is not set up as the collection's settings say")
		}
		return err
	})
	adopt := &cobra.Command{Use: "adopt SETTING...", Short: "Store this command's value for some of " + strings.Join(shared.Names, ", ") + "; no record changes"}
	adopt.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, names []string) error {
		if err := s.AdoptSettings(ctx, names...); err != nil {
			return err
		}
		_, err := a.printSettings(ctx, s)
		return err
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

func (a *app) printSettings(ctx context.Context, s *memgate.Store) (agrees bool, _ error) {
	all, err := s.Settings(ctx)
	if err != nil {
		return false, err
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
	return !slices.ContainsFunc(all, func(s memgate.Setting) bool { return s.Cure != "" }), errors.Join(err, t.Flush())
}
