// Package mcp serves the memory tools over streamable HTTP, on the view that the
// gateway gives it. The tools themselves are in contrib/mcp.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	tools "github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
)

// Patterns are the routes that [Serve] answers.
var Patterns = []string{"/mcp", "/mcp/{$}"}

// A Caller is the key that has made a request.
type Caller interface {
	// MayReach reports whether the key may use a collection.
	MayReach(collection string) bool
	// Agent returns the key's agent on a collection.
	Agent(ctx context.Context, collection string) (*Agent, error)
}

// Serve answers one request, whose context must have a deadline. collection is the one
// to serve if the request names none. With an error, it has sent nothing.
func Serve(w http.ResponseWriter, r *http.Request, caller Caller, collection string) error {
	if err := checkOrigin(r.Header); err != nil {
		return err
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return reply.Errorf(http.StatusMethodNotAllowed, "the server has no sessions, and sends nothing unasked: use POST")
	}
	if named := r.URL.Query().Get("collection"); named != "" {
		collection = named
	}
	if !caller.MayReach(collection) {
		return reply.Forbidden("this key cannot reach the collection %.64q: name one of its own, as in /mcp?collection=NAME", collection)
	}
	agent, err := caller.Agent(r.Context(), collection)
	if err != nil {
		return err
	}
	serveInTurn(w, r, agent.handler)
	return nil
}

// An Agent is one key's MCP server on one collection. It has no sessions: all of
// its requests are one conversation, which no other key's request reaches.
type Agent struct{ handler http.Handler }

// Options is what an [Agent] needs of its key and of the gateway.
type Options struct {
	Author, Origin  string
	ReadOnly        bool
	MaxRequestBytes int
	Log             *slog.Logger
}

// NewAgent returns an agent with a new conversation on view.
func NewAgent(view *memgate.View, opts Options) (*Agent, error) {
	server, err := tools.NewServer(view.Conversation(), &tools.Options{
		Author: opts.Author, Origin: opts.Origin, ReadOnly: opts.ReadOnly, FixedTools: true, Keeper: redactErrors{opts.Log},
	})
	if err != nil {
		return nil, err
	}
	server.AddReceivingMiddleware(withinTurn)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(opts.MaxRequestBytes),
		DisableLocalhostProtection: true, // a proxy on this machine has another Host, so checkOrigin does this job
	})
	return &Agent{handler}, nil
}

// redactErrors keeps the backend's own words from a tool's error, and logs them.
type redactErrors struct{ log *slog.Logger }

func (r redactErrors) Around(ctx context.Context, _ *memgate.Conversation, call func() error) error {
	err := call()
	if errors.Is(err, memgate.ErrUnavailable) || errors.Is(err, context.Canceled) {
		r.log.ErrorContext(ctx, "a tool failed", "cause", err.Error())
		return reply.Redact(err)
	}
	return err
}
