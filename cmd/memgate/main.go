// Command memgate reads, writes, audits and repairs a trust-gated memory, and
// serves it over MCP and Chroma's API. See docs/command.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/ledger"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// app is one run of the command.
type app struct {
	driver driver.Driver // once the store is open
	settings
	in        io.Reader
	out, err  io.Writer
	json      bool
	started   bool // cobra has accepted the call
	serving   bool // its calls are made for other programs
	dryRun    bool
	rehearsal *table.DryRun // what a dry run would have changed
	progress  *progress

	book        *ledger.Ledger // while it is open
	needsLedger bool
}

// wrongCall is an error that the caller can fix.
type wrongCall struct{ error }

func wrong(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

func run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{in: in, out: out, err: errOut}
	root := &cobra.Command{
		Use: "memgate", Short: "A trust gate for an AI agent's memory", SilenceUsage: true, SilenceErrors: true,
		Long: "A trust gate for an AI agent's memory.\n\n" + environmentHelp,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			a.started, a.serving = true, cmd.Name() == "serve" || cmd.Name() == "mcp"
		},
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(build.Main.Version, "(devel)")
	}
	a.addFlags(root.PersistentFlags())
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	root.AddCommand(a.add(), a.search(), a.list(), a.count(), a.get(), a.collections(), a.audit(), a.identity(), a.prepare(), a.reseal(), a.sharedSettings(), a.conform(), a.mcp(), a.conversations())
	root.AddCommand(append(a.operations(), a.forget(), a.sweep(), a.export(), a.importFile(), a.reembed(), a.key(), a.serve(), a.console())...)
	root.AddCommand(a.ledgerCommands()...)
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(errOut)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	a.report(err)
	if !a.started || errors.As(err, &wrongCall{}) || errors.Is(err, memgate.ErrInvalid) {
		return 2
	}
	return 1
}

func (a *app) report(err error) {
	for line := range strings.Lines("memgate: " + strings.TrimPrefix(inFlags(a.redact(err.Error())), "memgate: ")) {
		fmt.Fprintln(a.err, safe(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
}

// note says something on standard error that is no failure.
func (a *app) note(format string, args ...any) { a.report(fmt.Errorf(format, args...)) }
