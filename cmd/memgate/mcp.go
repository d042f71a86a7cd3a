package main

import (
	"cmp"
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/agentmem"
	"github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/internal/ingest/frames"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/keyfile"
)

func (a *app) mcp() *cobra.Command {
	var opts mcp.Options
	var remember time.Duration
	scope := map[string]string{}
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the memory as MCP tools on standard input and output", Args: cobra.NoArgs}
	cmd.Flags().Var(name(&opts.Author), "author", "the author of every write (default mcp)")
	cmd.Flags().Var(level(&opts.MinTrust), "min-trust", "a floor that tools can raise and not lower (default none)")
	cmd.Flags().IntVar(&opts.PerAuthor, "per-author", 0, perAuthorHelp)
	cmd.Flags().BoolVar(&opts.VectorsOnly, "vectors-only", false, vectorsOnlyHelp)
	cmd.Flags().Var(parsed[keyfile.Duration]{(*keyfile.Duration)(&opts.ShortTerm), "duration", parseAge}, "short-term", "how long a short-term memory lasts, such as 24h (default for ever)")
	cmd.Flags().BoolVar(&opts.ReadOnly, "read-only", false, "serve only the tools that read")
	cmd.Flags().Var(pairs(scope), "scope", "see and write only records with this metadata; repeat it for more keys")
	cmd.Flags().DurationVar(&remember, "remember", 8*time.Hour, "go on with the last conversation unless it has been idle this long; 0 is for a client that keeps one process for each conversation")
	cmd.PreRun = func(*cobra.Command, []string) { a.opts.Indexes = []string{agentmem.KindKey, agentmem.RecipientKey} }
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error {
		if remember < 0 {
			return wrong("--remember is negative: use 0, or a time such as 8h")
		}
		opts.Author = cmp.Or(opts.Author, "mcp")
		view, err := s.Restrict(memgate.Scope{Author: opts.Author, Metadata: scope})
		if err != nil {
			return err
		}
		var store mcp.Store = view
		if remember > 0 && !opts.ReadOnly {
			joined, err := view.Join(intent.EndingWhenIdle(ctx, remember), "mcp")
			if err != nil {
				return err
			}
			if err := a.takeOverFile(joined, opts, scope, remember); err != nil {
				return err
			}
			store = joined
		}
		server, err := mcp.NewServer(store, &opts)
		if err != nil {
			return err
		}
		server.AddReceivingMiddleware(a.redactErrors)
		if err := server.Run(ctx, frames.NewTransport(a.in, a.out)); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return cmd
}

func (a *app) redactErrors(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if call, ok := result.(*sdk.CallToolResult); ok && call != nil && call.IsError {
			for _, content := range call.Content {
				if text, ok := content.(*sdk.TextContent); ok {
					text.Text = a.redact(text.Text)
				}
			}
		}
		return result, err
	}
}
