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
	// CheckReach returns an error unless the key may use a collection.
	CheckReach(collection string) error
	// Agent returns the request's agent on a collection.
	Agent(ctx context.Context, collection string) (Agent, error)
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
	if err := caller.CheckReach(collection); err != nil {
		return reply.Forbidden("%v: name one of the key's own, as in /mcp?collection=NAME", err)
	}
	agent, err := caller.Agent(r.Context(), collection)
	if err != nil {
		return err
	}
	return agent.serve(w, r)
}

// An Agent is who makes one request. There are no sessions: its View has its conversation.
type Agent struct {
	View            *memgate.View
	Author, Origin  string
	ReadOnly        bool
	MaxRequestBytes int
	Log             *slog.Logger
}

func (a Agent) serve(w http.ResponseWriter, r *http.Request) error {
	server, err := tools.NewServer(a.View, &tools.Options{Author: a.Author, Origin: a.Origin, ReadOnly: a.ReadOnly, FixedTools: true})
	if err != nil {
		return err
	}
	server.AddReceivingMiddleware(withinTurn, a.redactErrors)
	serveInTurn(w, r, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(a.MaxRequestBytes),
		DisableLocalhostProtection: true, // a proxy on this machine has another Host, so checkOrigin does this job
	}))
	return nil
}

// redactErrors keeps the backend's own words from a tool's error, and logs them.
func (a Agent) redactErrors(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		call, isCall := result.(*sdk.CallToolResult)
		if !isCall || call == nil {
			return result, err
		}
		if failure := call.GetError(); errors.Is(failure, memgate.ErrUnavailable) || errors.Is(failure, context.Canceled) {
			a.Log.ErrorContext(ctx, "a tool failed", "cause", failure.Error())
			call.Content = []sdk.Content{&sdk.TextContent{Text: reply.Redact(failure).Message}}
		}
		return result, err
	}
}
