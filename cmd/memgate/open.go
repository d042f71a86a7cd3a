package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/table"
)

// A need is what a command makes of a collection that is not there.
type need int

const (
	mayBeMissing need = iota
	shouldExist       // it warns
	mustExist         // it fails, so that a typo in containment does not look like success
)

// withStore makes a command's body of f.
func (a *app) withStore(need need, f func(ctx context.Context, s *memgate.Store, args []string) error) func(*cobra.Command, []string) error {
	return a.withOpener(need, func(ctx context.Context, open opener, args []string) error {
		return open(nil, func(s *memgate.Store) error { return f(ctx, s, args) })
	})
}

// An opener opens the store, calls use and closes it. adjust may be nil.
type opener func(adjust func(*memgate.Options), use func(*memgate.Store) error) error

// withOpener is withStore for a command that may open the store more than once.
func (a *app) withOpener(need need, f func(ctx context.Context, open opener, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if a.dryRun {
			ctx, a.rehearsal = table.WithDryRun(ctx)
		}
		return a.withDriver(cmd, func(d driver.Driver, opts memgate.Options) error {
			return f(ctx, func(adjust func(*memgate.Options), use func(*memgate.Store) error) error {
				opts := opts
				if adjust != nil {
					adjust(&opts)
				}
				store, err := memgate.Open(ctx, progressDriver{d, a}, a.collection, &opts)
				if err != nil {
					return err
				}
				defer a.endProgress()
				if err := a.checkExists(ctx, need, store, d); err != nil {
					return errors.Join(err, store.Close())
				}
				need = mayBeMissing // it has been checked
				return errors.Join(use(store), store.Close())
			}, args)
		})
	}
}

// withDriver runs f with the database and the ledger open, and the options that the flags give.
func (a *app) withDriver(cmd *cobra.Command, f func(driver.Driver, memgate.Options) error) (err error) {
	opts := a.opts
	opts.Logger = a.logger()
	t, err := a.target()
	if err != nil {
		return err
	}
	opts.SealKeys, err = a.sealKeys()
	if err != nil {
		return err
	}
	opts.Embedder, err = a.embedder()
	if err != nil {
		return err
	}
	defer a.noteIfCreated(t.Path)()
	conn, err := a.dial(t)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	a.driver = conn.Driver
	opts.Layout, err = parseLayout(a.layout, conn.Layouts)
	if err != nil {
		return err
	}
	return a.withLedger(cmd.Context(), func() error {
		if a.book != nil && cmd.Name() != "serve" { // a gateway adds the hook itself
			opts.Hooks = append([]memgate.Hook{a.ledgerHook(cmd.Name())}, opts.Hooks...)
		}
		return f(conn.Driver, opts)
	})
}

// logger returns the one that the command has set, or else one that writes text.
func (a *app) logger() *slog.Logger {
	return cmp.Or(a.opts.Logger, slog.New(slog.NewTextHandler(a.err, logOptions)))
}

func (a *app) checkExists(ctx context.Context, need need, s *memgate.Store, d driver.Driver) error {
	if need == mayBeMissing {
		return nil
	}
	found, err := s.Describe(ctx)
	if err != nil || found.Exists {
		return err
	}
	others := "check --store and --collection"
	if names, err := collections(ctx, d); err == nil && len(names) == 0 {
		others = "the store is missing or empty, so check --store"
	} else if err == nil { // a key may not be allowed to list them
		others = fmt.Sprintf("the store has %q, so check --collection", names[:min(len(names), 50)])
	}
	if need == mustExist {
		return wrong("there is no collection %q: %s", a.collection, others)
	}
	a.note("there is no collection %q: %s", a.collection, others)
	return nil
}
