// Package mcp serves the memory tools over streamable HTTP, on the view that the
// gateway gives it. The tools themselves are in contrib/mcp.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	tools "github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
)

// Patterns are the routes that [Serve] answers.
var Patterns = []string{"/mcp", "/mcp/{$}"}

const sessionIdle = 30 * time.Minute

// A Caller is the key that has made a request.
type Caller interface {
	// MayReach reports whether the key may use a collection.
	MayReach(collection string) bool
	// Agent returns the key's agent on a collection.
	Agent(ctx context.Context, collection string) (*Agent, error)
}

// Serve answers one request. collection is the one to serve if the request names
// none. With an error, it has sent nothing.
func Serve(w http.ResponseWriter, r *http.Request, caller Caller, collection string) error {
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		return reply.Errorf(http.StatusMethodNotAllowed, "the server sends nothing unasked: use POST")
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
	return agent.serve(w, r)
}

// An Agent is one key's MCP server on one collection. No other key's request reaches it,
// nor so its sessions. They share a conversation, since clients open one for every call.
type Agent struct {
	server      *sdk.Server
	handler     http.Handler
	maxSessions int
}

// Options is what an [Agent] needs of its key and of the gateway.
type Options struct {
	Author, Origin string
	ReadOnly       bool

	MaxSessions     int
	MaxRequestBytes int
	MaxTime         time.Duration
	// Enter waits for the key's turn. Each message takes one, since a request can
	// hold many calls of tools, and they outlive it.
	Enter func(context.Context) (leave func(), err error)

	Log *slog.Logger
}

// NewAgent returns an agent with a new conversation on view.
func NewAgent(view *memgate.View, opts Options) (*Agent, error) {
	server, err := tools.NewServer(view.Conversation(), &tools.Options{
		Author: opts.Author, Origin: opts.Origin, ReadOnly: opts.ReadOnly, Keeper: redactErrors{opts.Log},
	})
	if err != nil {
		return nil, err
	}
	server.AddReceivingMiddleware(opts.limit)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		JSONResponse: true, SessionTimeout: sessionIdle, MaxRequestBodyBytes: int64(opts.MaxRequestBytes),
		DisableLocalhostProtection: true, // a web page has no token, and a proxy on this machine has another Host
	})
	return &Agent{server: server, handler: handler, maxSessions: opts.MaxSessions}, nil
}

func (a *Agent) serve(w http.ResponseWriter, r *http.Request) error {
	opensSession := r.Header.Get("Mcp-Session-Id") == ""
	if opensSession && len(slices.Collect(a.server.Sessions())) >= a.maxSessions {
		return reply.TooMany("this key has %d sessions open: end some", a.maxSessions)
	}
	a.handler.ServeHTTP(w, r)
	return nil
}

// Close ends the agent's sessions.
func (a *Agent) Close() {
	for session := range a.server.Sessions() {
		_ = session.Close()
	}
}

// limit holds each message to the key's limits.
func (o Options) limit(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, o.MaxTime)
		defer cancel()
		leave, err := o.Enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		return next(ctx, method, request)
	}
}

// redactErrors keeps the backend's own words from a tool's error, and logs them.
type redactErrors struct{ log *slog.Logger }

func (r redactErrors) Around(ctx context.Context, _ *memgate.Conversation, call func() error) error {
	err := call()
	if errors.Is(err, memgate.ErrUnavailable) {
		r.log.ErrorContext(ctx, "a tool failed", "cause", err.Error())
		return reply.Redact(err)
	}
	return err
}
