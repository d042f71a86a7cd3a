// Package console is the operator's web pages: see docs/console.md. It is the handler behind memgate console.
//
// It makes the same calls as the commands, and decides nothing. It has the operator's power and
// shows text that attackers wrote, so serve it on loopback alone, on a listener of its own.
package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/ledger"
)

// Options configures a [Console]. Every field is optional.
type Options struct {
	// Ledger adds versions, readers and rollbacks. The store must have its hook.
	Ledger *ledger.Ledger
	// ReadOnly removes every action.
	ReadOnly bool
	// Reword is given each error's message before it is shown, to take secrets out.
	Reword func(message string) string
}

// Console is an [http.Handler] for one collection.
type Console struct {
	store   *memgate.Store
	admin   *admin.Admin
	opts    Options
	token   string
	pages   http.Handler
	census  *census
	notices notices
}

// New returns a console with a new token. It never closes store. opts may be nil.
func New(store *memgate.Store, opts *Options) *Console {
	c := &Console{store: store, admin: admin.Of(store), opts: *cmp.Or(opts, &Options{}), token: rand.Text()}
	c.census = newCensus(c.survey)
	mux := http.NewServeMux()
	for pattern, page := range map[string]func(*visit) error{
		"GET /{$}": c.overview, "GET /search": c.search, "GET /record": c.record, "GET /review": c.review, "GET /group": c.group,
		"GET /authors": c.authors, "GET /author": c.author, "GET /readers": c.readers, "GET /report": c.report,
		"POST /recount": c.recount, "POST /preview": c.preview, "POST /act": c.act, "GET /": c.missing,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.answer(w, r, page) })
	}
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "pages/style.css") })
	c.pages = http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+c.token, mux))
	return c
}

// Path returns that of the first page. Whoever knows it has the operator's power.
//
// The token is in the path and not in a cookie, which a browser would also send to every other port of this machine.
func (c *Console) Path() string { return "/" + c.token + "/" }

// Close stops any count that is under way.
func (c *Console) Close() { c.census.close() }

// contentPolicy lets a page run no script, load only its own style, and send its forms nowhere else.
const contentPolicy = "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// ServeHTTP answers one request.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, v := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cache-Control": "no-store", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, v)
	}
	token, _, hasMore := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !isLoopback(r.Host):
		http.Error(w, "The console answers only at localhost or a loopback address.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(c.token)) != 1:
		http.Error(w, "Open the link that memgate console printed. Each start has a new one.", http.StatusForbidden)
	case !hasMore:
		http.Redirect(w, r, c.Path(), http.StatusFound)
	default:
		c.pages.ServeHTTP(w, r)
	}
}

// isLoopback keeps out a page whose own name has been made to lead to this machine.
func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// looking returns the context of the operator's own reads, which no ledger takes for an agent's.
func looking(ctx context.Context) context.Context { return intent.Peeking(ctx) }
