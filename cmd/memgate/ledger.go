package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/ledger"
)

const noLedger = "name the ledger, with --ledger or MEMGATE_LEDGER"

func (s *settings) ledgerURL() string { return cmp.Or(s.ledger, os.Getenv("MEMGATE_LEDGER")) }

func (s *settings) ledgerTarget() (connect.Target, error) {
	t, err := connect.Parse(s.ledgerURL())
	if err != nil || t.Backend != "sqlite" && t.Backend != "postgres" {
		return t, wrong("the ledger must be sqlite:FILE, or postgres://USER@HOST/DATABASE with its password in PGPASSWORD")
	}
	t.Path, err = expandHome(t.Path)
	return t, err
}

// operator names who runs the command. A server's calls are its clients' own.
func (a *app) operator() string {
	if a.serving {
		return ""
	}
	if named := os.Getenv("MEMGATE_OPERATOR"); named != "" {
		return named
	}
	login := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		login = u.Username
	}
	host, _ := os.Hostname() // the login alone still says something
	return cmp.Or(os.Getenv("SUDO_USER"), login) + "@" + host
}

// ledgerReserve returns one that does nothing if no ledger is rightly named.
func (s *settings) ledgerReserve() connect.Reserve {
	t, err := s.ledgerTarget()
	if err != nil {
		return connect.Reserve{}
	}
	return connect.ReserveOf(t)
}

// keepReserve only warns of a failure, since the ledger works without one.
func (a *app) keepReserve() {
	if err := a.ledgerReserve().Keep(); err != nil {
		a.logger().Warn("there is no reserve beside the ledger, so it cannot be pruned once the disk is full: free some space", "cause", err.Error())
	}
}

// withLedger runs f with a.book open, if a ledger is named. A command that is
// about the ledger needs one that exists. Any other creates it, unless it is a
// dry run, which has nothing to enter.
func (a *app) withLedger(ctx context.Context, f func() error) (err error) {
	named := a.ledgerURL() != ""
	switch {
	case a.needsLedger && !named:
		return wrong(noLedger)
	case !a.needsLedger && (!named || a.dryRun):
		return f()
	}
	keys, err := a.sealKeys()
	if err != nil {
		return err
	}
	t, err := a.ledgerTarget()
	if err != nil {
		return err
	}
	defer a.noteIfCreated(t.Path)()
	db, err := connect.SQL(ctx, t, !a.needsLedger)
	if errors.Is(err, fs.ErrNotExist) {
		return wrong("the ledger cannot be opened, so check --ledger: %w", err)
	} else if err != nil {
		return fmt.Errorf("the ledger cannot be opened: %w", err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	a.book, err = ledger.Open(ctx, db, &ledger.Options{SealKeys: keys, SealStage: a.opts.SealStage, Schema: t.Params.Get("schema"), Operator: a.operator(), Logger: a.logger()})
	if err != nil {
		return err
	}
	return errors.Join(f(), a.book.Close())
}

// ledgerHook returns the ledger's hook, less what a command does not really do.
func (a *app) ledgerHook(command string) memgate.Hook {
	hook := a.book.Hook()
	if !slices.Contains([]string{"search", "list", "get", "export", "mcp"}, command) {
		hook.Serve = nil // its reads only check or count
	}
	if a.dryRun {
		hook.Done = nil // a refusal in a dry run stopped nothing
	}
	return hook
}

// aboutLedger makes the body of a command that needs the ledger, and not the store.
func (a *app) aboutLedger(f func(context.Context) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		a.needsLedger = true
		return a.withLedger(cmd.Context(), func() error { return f(cmd.Context()) })
	}
}

// aboutBoth makes the body of one that needs both. The collection may have been emptied.
func (a *app) aboutBoth(f func(context.Context, *memgate.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.needsLedger = true
		return a.withStore(shouldExist, f)(cmd, args)
	}
}

func (a *app) ledgerCommands() []*cobra.Command {
	group := &cobra.Command{Use: "ledger", Short: "Check or shorten the ledger", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return wrong("say ledger verify or ledger prune") }}
	group.AddCommand(a.verify(), a.prune())
	return []*cobra.Command{group, a.log(), a.history(), a.trace(), a.undo(), a.rollback(), a.incidentReport()}
}

func parseHead(text string) (ledger.Head, error) {
	number, hash, _ := strings.Cut(strings.TrimSpace(text), ":")
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil || hash == "" {
		return ledger.Head{}, errors.New("write it as ledger verify printed it: the number, a colon and the hash")
	}
	return ledger.Head{Entry: n, Hash: hash}, nil
}

func (a *app) verify() *cobra.Command {
	var saved []ledger.Head
	cmd := &cobra.Command{Use: "verify", Short: "Check the chain, and print its head", Args: cobra.NoArgs}
	cmd.Flags().Var(repeated(&saved, "head", parseHead), "head", "a head from an earlier run, which the chain must still hold")
	cmd.RunE = a.aboutLedger(func(ctx context.Context) error {
		head, err := a.book.Verify(ctx, saved...)
		switch {
		case err != nil:
		case a.json:
			err = printJSON(a.out, head)
		case head.Entry == 0:
			_, err = fmt.Fprintln(a.out, "The ledger is empty.")
		default:
			_, err = fmt.Fprintf(a.out, "The chain is whole. Its head is %d:%s\n", head.Entry, head.Hash)
		}
		return err
	})
	return cmd
}

func (a *app) prune() *cobra.Command {
	var before time.Time
	cmd := &cobra.Command{Use: "prune --before TIME", Short: "Drop old entries, and leave a chain that verifies", Args: cobra.NoArgs}
	cmd.Flags().Var(moment(&before), "before", "drop the entries before 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 2160h ago")
	prune := a.aboutLedger(func(ctx context.Context) error {
		n, err := a.book.Prune(ctx, before)
		return a.finish("Pruned", outcome{Changed: int(n)}, err)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if before.IsZero() {
			return wrong("say which entries, with --before")
		}
		released, err := a.ledgerReserve().Release() // even to open the ledger can take room
		if err != nil {
			return err
		}
		if released {
			defer a.keepReserve()
		}
		return prune(cmd, args)
	}
	return cmd
}
