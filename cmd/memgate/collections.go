package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/admin"
	shared "github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

func collections(ctx context.Context, d driver.Driver) ([]string, error) {
	lister, ok := d.(driver.Lister)
	if !ok {
		return nil, errors.New("this backend cannot list its collections")
	}
	names, err := lister.Collections(ctx)
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, driver.SettingsCollection) }), err
}

func (a *app) collections() *cobra.Command {
	cmd := &cobra.Command{Use: "collections", Short: "List the store's collections, or create or drop one", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) (err error) {
		t, err := a.target()
		if err != nil {
			return err
		}
		conn, err := a.dial(t)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, conn.Close()) }()
		names, err := collections(cmd.Context(), conn.Driver)
		if err != nil {
			return err
		}
		names = withDeclared(cmd.Context(), conn.Driver, names)
		if len(names) == 0 {
			a.note("the store is missing or empty")
		}
		return a.printNames("name", names)
	}}
	cmd.AddCommand(a.createCollection(), a.dropCollection())
	return cmd
}

// withDeclared adds to names the collections that have been created and have had no record yet.
func withDeclared(ctx context.Context, d driver.Driver, names []string) []string {
	registry := shared.NewRegistry(d)
	defer func() { _ = registry.Close() }()
	declared, _ := registry.Names(ctx) // not every role may read them
	for _, name := range declared {
		if !slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// onNamed makes the body of a command whose argument is the collection.
func (a *app) onNamed(f func(context.Context, *memgate.Store) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.collection = args[0]
		if strings.HasPrefix(strings.ToLower(a.collection), driver.Prefix) {
			return wrong("names that start with %s are memgate's own: choose another", driver.Prefix)
		}
		return a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error { return f(ctx, s) })(cmd, args)
	}
}

// chromaSpaces has Chroma's names for the distances.
var chromaSpaces = map[string]string{"l2": "euclidean", "ip": "dot"}

func (a *app) createCollection() *cobra.Command {
	var d shared.Declaration
	cmd := &cobra.Command{Use: "create NAME", Short: "Create a collection, so that keys which may not can use it", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&d.Distance, "distance", "l2", "l2 (or euclidean), cosine, or ip (or dot)")
	cmd.Flags().IntVar(&d.Dimension, "dimension", 0, "the length of its vectors (default that of its first record, which a key below trusted may not write)")
	cmd.RunE = a.onNamed(func(ctx context.Context, s *memgate.Store) error {
		if d.Dimension < 0 || d.Dimension > table.MaxDimension {
			return wrong("--dimension must be from 1 to %d", table.MaxDimension)
		}
		d.Distance = cmp.Or(chromaSpaces[d.Distance], d.Distance)
		created, err := admin.Of(s).Create(ctx, d)
		if err != nil {
			return err
		}
		if !created {
			return wrong("the collection %q exists already, and stays as it is", a.collection)
		}
		if err := admin.Of(s).Provide(ctx); err != nil {
			return errors.Join(err, admin.Of(s).RemoveSettings(ctx))
		}
		return a.finish("Collections created", outcome{Changed: 1}, nil)
	})
	return cmd
}

func (a *app) dropCollection() *cobra.Command {
	cmd := &cobra.Command{Use: "drop NAME", Short: "Delete all of a collection's records, and then the collection and its settings", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "count the records, and change nothing")
	cmd.RunE = a.onNamed(func(ctx context.Context, s *memgate.Store) error {
		found, err := admin.Of(s).Find(ctx)
		if err != nil {
			return err
		}
		if !found.Exists && found.Declared.Name == "" {
			return wrong("there is no collection %q: check --store, and see memgate collections", a.collection)
		}
		deleted, err := s.DeleteWhere(ctx, memgate.AtMost(trust.System))
		if err == nil && !a.dryRun {
			err = admin.Of(s).DropEmpty(ctx)
		}
		return a.finish("Dropped the collection, and deleted its records", outcome{Changed: deleted}, err)
	})
	return cmd
}
