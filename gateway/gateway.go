// Package gateway gates programs in any language. It serves an API of its own, Chroma's
// and MCP over any backend, and is the handler behind memgate serve.
//
// Each token stands for a [memgate.View], and each request becomes calls on that
// view. What the gateway does not understand, it refuses. See docs/gateway.md.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/semaphore"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/api"
	"github.com/memgate/memgate/gateway/internal/budget"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/ledger"
)

// Options configures a [Gateway]. Every field is optional.
type Options struct {
	// Store is how each collection is opened. Its Logger also gets a line for each request.
	Store memgate.Options
	// Collection is the one that /mcp serves when the request names none. The default is memories.
	Collection string
	Limits     Limits
	// Ledger enters every key's reads and changes, within Limits.Ledger, and /readyz fails while it does.
	// Do not put its hook in Store too. The gateway never closes it.
	Ledger *ledger.Ledger
	Bursts Bursts
	// MeterProvider counts the gateway's warnings. For its calls, put the hook of contrib/otel in Store.
	MeterProvider metric.MeterProvider
}

// Gateway is an [http.Handler]. Give its server a ReadHeaderTimeout and an
// IdleTimeout: the other deadlines come from [Limits].
type Gateway struct {
	limits    Limits
	log       *slog.Logger
	mux       *http.ServeMux
	keys      *keyring
	stores    *stores
	names     *names
	probe     *memgate.Store
	ledger    *ledger.Ledger // or nil
	readiness readiness
	watch     *watch
	memory    *budget.Budget
	strangers *semaphore.Weighted // see [body.drain]
}

// New returns a gateway to d. keysFile is one that memgate key add has written, and
// changes to it hold within a second. opts may be nil.
func New(ctx context.Context, d driver.Driver, keysFile string, opts *Options) (*Gateway, error) {
	if opts == nil {
		opts = &Options{}
	}
	limits, err := opts.Limits.withDefaults()
	if err != nil {
		return nil, err
	}
	log := cmp.Or(opts.Store.Logger, slog.Default())
	watch, err := newWatch(opts.Bursts, opts.MeterProvider, log)
	if err != nil {
		return nil, err
	}
	probe, err := openProbe(ctx, d, opts.Store)
	if err != nil {
		return nil, err
	}
	names := &names{d, settings.NewRegistry(d), admin.Of(probe).IdentityCollection}
	store := opts.Store
	store.Hooks = append(slices.Clip(store.Hooks), watch.hook())
	if opts.Ledger != nil {
		store.Hooks = append(store.Hooks, rationed(opts.Ledger.Hook()))
	}
	g := &Gateway{
		limits: limits,
		log:    log,
		mux:    http.NewServeMux(),
		keys:   &keyring{path: keysFile, limits: limits, log: log, tiers: probe.Identities},
		stores: newStores(budget.Metered(d, names.reserved), store),
		names:  names,
		probe:  probe,
		ledger: opts.Ledger,
		watch:  watch,

		memory:    budget.New(budget.Sizes{Total: limits.Memory, Record: limits.Record, Reply: limits.Body}),
		strangers: semaphore.NewWeighted(strangerPlaces),
	}
	if err := g.keys.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("gateway: %w: %w", memgate.ErrInvalid, err), g.Close())
	}
	g.addRoutes(cmp.Or(opts.Collection, "memories"))
	return g, nil
}

func (g *Gateway) addRoutes(mcpCollection string) {
	g.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { reply.OK(w, "alive") })
	g.mux.HandleFunc("GET /readyz", whenReady(g, "ready"))
	g.mux.HandleFunc(chroma.HealthPattern, whenReady(g, chroma.Healthy))
	for _, pattern := range mcp.Patterns {
		g.handle(pattern, (*reply.Error).Send, func(w http.ResponseWriter, r *http.Request, c *caller) error {
			return mcp.Serve(w, r, c, mcpCollection)
		})
	}
	limits := request.Limits{Body: g.limits.Body, Batch: g.limits.Batch, Time: g.limits.Time}
	g.mux.HandleFunc(api.FilePattern, api.ServeFile)
	for pattern, serve := range api.Routes(limits) {
		g.handle(pattern, (*reply.Error).SendProblem, func(w http.ResponseWriter, r *http.Request, c *caller) error { return serve(w, r, c) })
	}
	for pattern, serve := range (chroma.Server{Limits: limits}).Routes() {
		g.handle(pattern, (*reply.Error).Send, func(w http.ResponseWriter, r *http.Request, c *caller) error { return serve(w, r, c) })
	}
}

// ServeHTTP answers one request.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.mux.ServeHTTP(w, r) }

// Close closes the collections. Stop the server first.
func (g *Gateway) Close() error {
	g.keys.close()
	return errors.Join(g.names.created.Close(), g.probe.Close())
}

// A handler answers a request by a known key. With an error, it has sent nothing.
type handler func(http.ResponseWriter, *http.Request, *caller) error

// An errorForm sends an error as one protocol does.
type errorForm func(*reply.Error, http.ResponseWriter)

var errNoKey = reply.Errorf(http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN")

// handle sets the way of every request: the token, then the key's limits, and only then the body.
func (g *Gateway) handle(pattern string, form errorForm, serve handler) {
	serve = g.withinBudget(serve)
	g.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		line := logLine{start: time.Now(), level: slog.LevelInfo}
		line.add(slog.String("route", pattern)) // a path is the client's text

		// A slow client must not keep its turn. A writer with no deadlines has no such client.
		deadline := line.start.Add(g.limits.Time)
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(deadline)
		_ = control.SetWriteDeadline(deadline.Add(time.Second))

		body := bodyOf(r)
		client := g.keys.find(tokenOf(r))
		if client == nil {
			body.refuse(w, errNoKey, form)
			line.addError(errNoKey)
			line.write(r.Context(), g.log)
			body.drain(w, g.strangers, line.start.Add(min(strangerTime, g.limits.Time)))
			return
		}
		c := &caller{client: client, stores: g.stores, names: g.names}
		tab := &tab{allowance: client.requests.allowance}
		r = r.WithContext(withTab(r.Context(), tab))
		r.Body = body
		traced := intent.Request{TraceID: traceID(r.Context(), r.Header)}
		if err := c.serve(w, r, traced, deadline, serve); err != nil {
			refusal := reply.Redact(err)
			body.refuse(w, refusal, form)
			line.addError(refusal)
			tab.refused.CompareAndSwap(false, refusal.Status == http.StatusForbidden)
		}
		if tab.refused.Load() {
			g.watch.refusedKey(r.Context(), client.key.Name)
		}
		line.add(slog.String("key", client.key.Name), slog.String("collection", c.reached), slog.String("trace_id", traced.TraceID))
		line.write(r.Context(), g.log)
		body.drain(w, client.requests.draining, deadline)
	})
}

// withinBudget gives each of serve's requests a claim on the gateway's memory.
func (g *Gateway) withinBudget(serve handler) handler {
	return func(w http.ResponseWriter, r *http.Request, c *caller) error {
		ctx, end := g.memory.Begin(r.Context(), c.key.Name)
		defer end()
		return serve(w, r.WithContext(ctx), c)
	}
}

// A logLine is what the log says of one request.
type logLine struct {
	start      time.Time
	level      slog.Level
	attributes []slog.Attr
}

func (l *logLine) add(attributes ...slog.Attr) { l.attributes = append(l.attributes, attributes...) }

func (l *logLine) addError(e *reply.Error) {
	l.add(slog.Int("status", e.Status), slog.String("error", e.Name()))
	if e.Cause != nil {
		l.level = slog.LevelError
		l.add(slog.String("cause", e.Cause.Error()))
	}
}

func (l *logLine) write(ctx context.Context, log *slog.Logger) {
	l.add(slog.Int64("microseconds", time.Since(l.start).Microseconds()))
	log.LogAttrs(ctx, l.level, "request", l.attributes...)
}
