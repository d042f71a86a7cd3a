package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func onEach(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		t.Run(backend, func(t *testing.T) { test(t, backend) })
	}
}

// key returns one whose token is its name.
func key(name string, floor, limit trust.Level) keyfile.Key {
	return keyfile.Key{Name: name, Hash: keyfile.Hash(name), Author: "key:" + name, MinTrust: floor, MaxTrust: limit, Collections: []string{"support*"}}
}

var bot, chat = key("bot", trust.Trusted, trust.Owner), key("chat", trust.Trusted, trust.Untrusted)

// A rig is a database with keys, in which bot is an owner. Every collection whose
// name starts with the rig's is dropped at the end.
type rig struct {
	tb       testing.TB
	h        conformance.Harness
	name     string
	keys     string
	opts     gateway.Options
	driver   driver.Driver
	operator *memgate.Store
	log      lockedBuffer
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

// ownNames gives each rig its own collection of names.
type ownNames struct {
	driver.Driver
	driver.Lister
	names string
}

func (o ownNames) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	if name == "memgate_collections" {
		name = o.names
	}
	return o.Driver.Open(ctx, name)
}

func newRig(tb testing.TB, backend string, keys ...keyfile.Key) *rig {
	return rigOn(tb, testserver.Dial(tb, testserver.URL(tb, backend)).Harness, keys...)
}

func rigOn(tb testing.TB, h conformance.Harness, keys ...keyfile.Key) *rig {
	r := &rig{tb: tb, h: h, name: "support_" + strings.ToLower(rand.Text()[:10]), keys: filepath.Join(tb.TempDir(), "keys.json")}
	lister, _ := h.Driver.(driver.Lister)
	r.driver = ownNames{h.Driver, lister, testserver.Scratch(tb, h)}
	tb.Cleanup(func() {
		names, err := lister.Collections(context.Background())
		must.Succeed(tb, err)
		for _, name := range names {
			if strings.HasPrefix(strings.ToLower(name), r.name) {
				must.Succeed(tb, h.Drop(context.Background(), name))
			}
		}
	})
	r.opts = gateway.Options{Collection: r.name, Store: memgate.Options{IdentityCollection: testserver.Scratch(tb, h), Logger: slog.New(slog.NewJSONHandler(&r.log, nil))}}
	r.operator = testserver.Open(tb, h, r.name, r.opts.Store)
	must.Succeed(tb, r.operator.SetTier(tb.Context(), bot.Author, trust.Owner))
	r.setKeys(append([]keyfile.Key{bot, chat}, keys...)...)
	return r
}

func (r *rig) setKeys(keys ...keyfile.Key) {
	data, err := keyfile.Format(keys)
	must.Succeed(r.tb, err)
	must.Succeed(r.tb, os.WriteFile(r.keys, data, 0o600))
}

func (r *rig) gateway() *gateway.Gateway {
	g, err := gateway.New(r.tb.Context(), r.driver, r.keys, &r.opts)
	must.Succeed(r.tb, err)
	r.tb.Cleanup(func() { must.Succeed(r.tb, g.Close()) })
	return g
}

// start returns bot's client of a new gateway, in the rig's collection.
func (r *rig) start() client {
	server := httptest.NewServer(r.gateway())
	r.tb.Cleanup(server.Close)
	return client{tb: r.tb, url: server.URL, token: "bot"}.in(r.name)
}

const collections = "/api/v2/tenants/default_tenant/databases/default_database/collections"

type client struct {
	tb             testing.TB
	url, token, id string
	name           string   // of the collection
	headers        []string // each as NAME: VALUE
}

func (c client) as(token string) client {
	c.token = token
	return c
}

// with adds headers. All but Traceparent get Memgate- before their names.
func (c client) with(headers ...string) client {
	c.headers = slices.Concat(c.headers, headers)
	return c
}

func (c client) in(name string) client {
	c.tb.Helper()
	var model struct{ ID string }
	must.Succeed(c.tb, json.Unmarshal([]byte(c.wants(200, "", "POST", collections, `{"name":"`+name+`","get_or_create":true,"metadata":{"hnsw:space":"cosine"}}`)), &model))
	c.id, c.name = model.ID, name
	return c
}

func (c client) try(method, path string, body io.Reader) (status int, reply string, _ error) {
	status, _, reply, err := c.exchange(method, path, body)
	return status, reply, err
}

func (c client) exchange(method, path string, body io.Reader) (status int, header http.Header, reply string, _ error) {
	request, err := http.NewRequestWithContext(c.tb.Context(), method, c.url+path, body)
	if err != nil {
		return 0, nil, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Authorization", "Bearer "+c.token)
	for _, line := range c.headers {
		name, v, _ := strings.Cut(line, ": ")
		if name != "Traceparent" {
			name = "Memgate-" + name
		}
		request.Header.Add(name, v)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, strings.TrimSpace(string(data)), err
}

func (c client) send(method, path, body string) (status int, reply string) {
	c.tb.Helper()
	status, reply, err := c.try(method, path, strings.NewReader(body))
	must.Succeed(c.tb, err)
	return status, reply
}

func (c client) wants(status int, text, method, path, body string) string {
	c.tb.Helper()
	got, reply := c.send(method, path, body)
	if got != status || !strings.Contains(reply, text) {
		c.tb.Fatalf("%s: %s %s %.200s\ngave %d %.600s\nwant %d with %s", c.token, method, path, body, got, reply, status, text)
	}
	return reply
}

// route returns the method and the path of a call on the client's collection.
func (c client) route(call string) (method, path string) {
	return cmp.Or(map[string]string{"count": "GET"}[call], "POST"), collections + "/" + c.id + "/" + call
}

// gets makes a call on the collection, whose reply must have this status and hold text.
func (c client) gets(status int, text, call, body string) string {
	c.tb.Helper()
	method, path := c.route(call)
	return c.wants(status, text, method, path, body)
}

func (c client) does(call, body string) string {
	c.tb.Helper()
	return c.gets(200, "", call, body)
}

func jsonOf[T any](tb testing.TB, v T) string {
	data, err := json.Marshal(v)
	must.Succeed(tb, err)
	return string(data)
}
