// Package api serves memgate's own API at /v1, which openapi.json specifies, on the views that the gateway gives it.
package api

import (
	"context"
	_ "embed"
	"net/http"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
)

// A Caller is one request by a known key.
type Caller interface {
	// Open returns a collection that the key may reach. It need not exist.
	Open(ctx context.Context, collection string) (Access, error)
	// InConversation reports whether the request names one, which every View is then part of.
	InConversation() bool
}

// Access is one collection as a request may use it.
type Access interface {
	View() *memgate.View
	// Put and Update are the view's, within the gateway's limits.
	Put(ctx context.Context, records []memgate.Record) (ids []string, err error)
	Update(ctx context.Context, id string, metadata map[string]any) error
	// DeleteHidden removes the matches that the request's author wrote below its floor.
	DeleteHidden(ctx context.Context, where filter.Expr) error
}

// A Handler answers one request. With an error, it has sent nothing.
type Handler func(http.ResponseWriter, *http.Request, Caller) error

// FilePattern is the route of [ServeFile], which needs no token.
const FilePattern = "GET /v1/openapi.json"

//go:embed openapi.json
var file []byte

// ServeFile answers with the OpenAPI file.
func ServeFile(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(file)
}

// Routes returns the handlers, by their patterns for an [http.ServeMux]. They refuse every other path under /v1.
func Routes(limits request.Limits) map[string]Handler {
	const under = "/v1/collections/{collection}/"
	return map[string]Handler{
		under + "put":     post(limits, call.put),
		under + "search":  post(limits, call.search),
		under + "get":     post(limits, call.get),
		under + "page":    post(limits, call.page),
		under + "update":  post(limits, call.update),
		under + "delete":  post(limits, call.delete),
		under + "count":   post(limits, call.count),
		under + "observe": post(limits, call.observe),
		under + "trust":   route(limits, http.MethodGet, call.trust, atLeast),
		"/v1/": func(_ http.ResponseWriter, r *http.Request, _ Caller) error {
			return reply.Errorf(http.StatusNotFound, "there is no call at %.200q: /v1/openapi.json lists them", r.URL.Path)
		},
	}
}

// A call is one request on one collection.
type call struct {
	Access
	r      *http.Request
	caller Caller
	limits request.Limits
}

func route[Reply any](limits request.Limits, method string, serve func(call, context.Context) (Reply, error), parameters ...string) Handler {
	return func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		if r.Method != method {
			w.Header().Set("Allow", method)
			return reply.Errorf(http.StatusMethodNotAllowed, "use %s here", method)
		}
		for name, values := range r.URL.Query() {
			if !slices.Contains(parameters, name) || len(values) > 1 {
				return reply.Invalid("this call has no parameter %.64q, or takes it only once", name)
			}
		}
		access, err := caller.Open(r.Context(), r.PathValue("collection"))
		if err != nil {
			return err
		}
		body, err := serve(call{access, r, caller, limits}, r.Context())
		if err == nil {
			reply.OK(w, body)
		}
		return err
	}
}

func post[Request, Reply any](limits request.Limits, serve func(call, context.Context, Request) (Reply, error)) Handler {
	return route(limits, http.MethodPost, func(c call, ctx context.Context) (none Reply, _ error) {
		body, err := request.Read[Request](c.r, limits)
		if err != nil {
			return none, err
		}
		return serve(c, ctx, body)
	})
}
