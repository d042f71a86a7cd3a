package chroma

import (
	"context"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/uuid"
)

const (
	tenant   = "default_tenant"
	database = "default_database"

	tenantPath      = "/api/v2/tenants/" + tenant
	databasePath    = tenantPath + "/databases/" + database
	collectionsPath = databasePath + "/collections"
)

// HealthPattern is the route that says whether the server is ready.
const HealthPattern = "GET /api/v2/healthcheck"

// Healthy is that route's reply if it is.
var Healthy = map[string]bool{"is_executor_ready": true, "is_log_client_ready": true}

type identityReply struct {
	User      string   `json:"user_id"`
	Tenant    string   `json:"tenant"`
	Databases []string `json:"databases"`
}

type preflightReply struct {
	Batch  int  `json:"max_batch_size"`
	Base64 bool `json:"supports_base64_encoding"`
}

// Routes returns the handlers, by their patterns for an [http.ServeMux]. They refuse
// every path that has no other handler.
func (s Server) Routes() map[string]Handler {
	return map[string]Handler{
		"GET /api/v2/auth/identity":     fixed(s, identityReply{Tenant: tenant, Databases: []string{database}}),
		"GET /api/v2/pre-flight-checks": fixed(s, preflightReply{Batch: s.Limits.Batch, Base64: true}),
		"GET /api/v2/version":           fixed(s, "1.0.0"), // of the API, as Chroma 1.x says
		"GET /api/v2/heartbeat":         route(s, (*call).heartbeat),
		"GET " + tenantPath:             fixed(s, map[string]string{"name": tenant}),
		"GET " + databasePath:           fixed(s, map[string]string{"id": uuid.Named(database), "name": database, "tenant": tenant}),

		"POST " + collectionsPath:                    route(s, (*call).createCollection),
		"GET " + collectionsPath:                     route(s, (*call).listCollections),
		"GET " + databasePath + "/collections_count": route(s, (*call).countCollections),
		"GET " + collectionsPath + "/{name}":         route(s, (*call).getCollection),
		"DELETE " + collectionsPath + "/{name}":      route(s, (*call).dropCollection),
		"PUT " + collectionsPath + "/{id}":           onRecords(s, (*call).modify),

		"GET " + collectionsPath + "/{kind}/{id}":  route(s, (*call).getCollectionByID), // by-id/{id} would overlap the next
		"GET " + collectionsPath + "/{id}/count":   route(s, (*call).count),
		"POST " + collectionsPath + "/{id}/get":    onRecords(s, (*call).get),
		"POST " + collectionsPath + "/{id}/query":  onRecords(s, (*call).query),
		"POST " + collectionsPath + "/{id}/delete": onRecords(s, (*call).delete),
		"POST " + collectionsPath + "/{id}/add":    onRecords(s, (*call).add),
		"POST " + collectionsPath + "/{id}/update": onRecords(s, (*call).update),
		"POST " + collectionsPath + "/{id}/upsert": onRecords(s, (*call).upsert),

		"/": refuseUnknown,
	}
}

func route[Reply any](s Server, serve func(*call, context.Context) (Reply, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		w.Header().Set("Chroma-Trace-Id", intent.RequestOf(r.Context()).TraceID) // which clients put in their errors
		if err := checkParameters(r); err != nil {
			return err
		}
		c := &call{w: w, r: r, caller: caller, key: caller.Key(), limits: s.Limits}
		body, err := serve(c, r.Context())
		if err != nil {
			return err
		}
		reply.OK(w, body)
		return nil
	}
}

// parameters are those that a route takes in its URL, by the path's last part.
var parameters = map[string][]string{"collections": {"limit", "offset"}, "count": {"read_level"}}

// inPath has the parameters with which Python's asynchronous client repeats the path.
var inPath = map[string]string{"tenant": tenant, "database": database}

func checkParameters(r *http.Request) error {
	for name, values := range r.URL.Query() {
		if own, repeatsPath := inPath[name]; repeatsPath && slices.Equal(values, []string{own}) {
			continue
		}
		if !slices.Contains(parameters[path.Base(r.Pattern)], name) {
			return reply.Invalid("the gateway does not support the parameter %.64q here", name)
		}
	}
	return nil
}

func fixed[Reply any](s Server, body Reply) Handler {
	return route(s, func(*call, context.Context) (Reply, error) { return body, nil })
}

// onRecords makes a route of a call that has a body, on the collection whose id is in the path.
func onRecords[Request, Reply any](s Server, serve func(*call, context.Context, Collection, Request) (Reply, error)) Handler {
	return route(s, func(c *call, ctx context.Context) (none Reply, _ error) {
		col, err := c.collectionInPath(ctx)
		if err != nil {
			return none, err
		}
		request, err := readBody[Request](c)
		if err != nil {
			return none, err
		}
		return serve(c, ctx, col, request)
	})
}

func (*call) heartbeat(context.Context) (map[string]int64, error) {
	return map[string]int64{"nanosecond heartbeat": time.Now().UnixNano()}, nil
}

func refuseUnknown(_ http.ResponseWriter, r *http.Request, _ Caller) error {
	return reply.Invalid("the gateway does not support %.16q on %.200q: it serves the records in %s of %s, /v1 and /mcp", r.Method, r.URL.Path, database, tenant)
}
