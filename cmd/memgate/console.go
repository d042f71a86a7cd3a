package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/cmd/memgate/internal/memshop"
	"github.com/memgate/memgate/console"
	"github.com/memgate/memgate/ledger"
)

func (a *app) console() *cobra.Command {
	var showsDemo bool
	var opts console.Options
	address := "127.0.0.1:0"
	cmd := &cobra.Command{Use: "console", Short: "Serve the operator's web pages, on this machine alone", Args: cobra.NoArgs}
	cmd.Flags().Var(name(&address), "listen", "a loopback HOST:PORT (default 127.0.0.1, on any free port)")
	cmd.Flags().BoolVar(&opts.ReadOnly, "read-only", false, "remove every action")
	cmd.Flags().BoolVar(&showsDemo, "demo", false, "show a small shop and an attack on it, in memory, in place of your store")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		at, err := net.ResolveTCPAddr("tcp", address)
		if err != nil || !at.IP.IsLoopback() {
			return wrong("--listen must be a loopback address, such as 127.0.0.1:8001: from another machine, reach it with ssh -L")
		}
		opts.Reword = func(message string) string { return inFlags(a.redact(message)) }
		if !showsDemo {
			a.needsLedger = a.ledgerURL() != "" // a mistyped one must not look like a quiet day
			return a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
				opts.Ledger = a.book
				return a.serveConsole(ctx, at, s, &opts)
			})(cmd, args)
		}
		shop, err := memshop.Open(cmd.Context(), a.operator())
		if err != nil {
			return err
		}
		opts.Ledger = shop.Ledger
		return errors.Join(a.serveConsole(cmd.Context(), at, shop.Store, &opts), shop.Close())
	}
	return cmd
}

func (a *app) serveConsole(ctx context.Context, at *net.TCPAddr, s *memgate.Store, opts *console.Options) error {
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return wrong("it cannot listen there, so check --listen: %w", err)
	}
	pages := console.New(s, opts)
	defer pages.Close()
	a.note("open this link, and keep it to yourself. It works until you stop this command")
	fmt.Fprintf(a.out, "http://%s%s\n", listener.Addr(), pages.Path())
	server := &http.Server{Handler: pages, ReadHeaderTimeout: 10 * time.Second}
	return serveUntilDone(ctx, server, listener, time.Minute, func() {})
}

func (a *app) incidentReport() *cobra.Command {
	var subject ledger.Subject
	cmd := &cobra.Command{Use: "report (--author NAME | --id ID)", Short: "Print an incident as one HTML page", Args: cobra.NoArgs}
	cmd.Flags().Var(once(&subject.ID), "id", "this record")
	addSubjectFlags(cmd.Flags(), &subject)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if (subject.Author == "") == (subject.ID == "") || a.json {
			return wrong("give either --author or --id. The report is HTML: for JSON, use trace")
		}
		a.needsLedger = true
		return nil
	}
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		return console.Report(ctx, a.out, s, a.book, subject)
	})
	return cmd
}
