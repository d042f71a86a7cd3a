package gateway

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// stalled is a body that sends nothing until the test ends.
func stalled(t *testing.T) io.Reader {
	r, w := io.Pipe()
	go func() { <-t.Context().Done(); w.CloseWithError(io.ErrUnexpectedEOF) }()
	return io.MultiReader(strings.NewReader("{"), r)
}

func TestAWrongTokenIsRefusedBeforeItsBody(t *testing.T) {
	c := newRig(t, "sqlite").start()
	_, add := c.route("add")
	for _, path := range []string{add, collections, "/mcp", "/api/v2/reset"} {
		for _, token := range []string{"", "Bot", bot.Hash} {
			if status, reply, err := c.as(token).try("POST", path, stalled(t)); status != http.StatusUnauthorized || !strings.Contains(reply, `"AuthError"`) {
				t.Errorf("%s with %q: %d %s %v", path, token, status, reply, err)
			}
		}
	}
}

func TestATokenComesInAnyOfChromasHeaders(t *testing.T) {
	g := newRig(t, "sqlite").gateway()
	for _, header := range [][2]string{{"Authorization", "bearer bot"}, {"Authorization", "Basic dTpib3Q="}, {"X-Chroma-Token", "bot"}} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v2/heartbeat", nil)
		reply := httptest.NewRecorder()
		request.Header.Set(header[0], header[1])
		g.ServeHTTP(reply, request)
		if reply.Code != http.StatusOK {
			t.Errorf("%v: %s", header, reply.Body)
		}
	}
}

func TestChangesToTheKeysHoldWithinASecond(t *testing.T) {
	r := newRig(t, "sqlite")
	c := r.start()
	c.does("add", facts)
	c.as("chat").gets(200, "2", "count", "")

	r.setKeys(key("bot", trust.System, trust.System), key("new", trust.Trusted, trust.Trusted))
	time.Sleep(time.Second)
	c.as("chat").gets(401, "", "count", "")
	c.as("new").gets(200, "2", "count", "")
	c.gets(200, `"ids":[]`, "get", "{}")

	for _, spoil := range []func() error{func() error { return os.Truncate(r.keys, 100) }, func() error { return os.Remove(r.keys) }} {
		must.Succeed(t, spoil())
		time.Sleep(time.Second)
		c.as("new").gets(401, "", "count", "")
		c.as("").wants(503, "keys", "GET", "/readyz", "")
		c.as("").wants(503, "keys", "GET", "/api/v2/healthcheck", "")
		c.as("").wants(200, "", "GET", "/healthz", "")
		if _, err := gateway.New(t.Context(), r.driver, r.keys, &r.opts); !errors.Is(err, memgate.ErrInvalid) {
			t.Error(err)
		}
	}
	r.setKeys(bot)
	time.Sleep(time.Second)
	c.gets(200, "2", "count", "")
	c.as("").wants(200, "ready", "GET", "/readyz", "")
	c.as("").wants(200, `"is_executor_ready":true`, "GET", "/api/v2/healthcheck", "")
	if log := r.log.String(); !strings.Contains(log, `"key":"new","author":"key:new","tier":"unclassified","cap":"trusted"`) || strings.Contains(log, `"author":"key:chat"`) {
		t.Errorf("the warnings of low authors are wrong:\n%s", log)
	}
}

func TestABackendsFailureGoesToTheLogAlone(t *testing.T) {
	failing := make(chan struct{})
	r := rigOn(t, testserver.Intercept(t, "chroma", func(w http.ResponseWriter, _ *http.Request) bool {
		select {
		case <-failing:
			if t.Context().Err() == nil {
				http.Error(w, `{"error":"AuthError","message":"inner detail"}`, http.StatusForbidden)
				return true
			}
		default:
		}
		return false
	}))
	c := r.start()
	c.does("add", facts)
	session := connectMCP(t, c)
	close(failing)
	told := c.gets(503, "InternalError", "get", "{}") + c.wants(503, "", "GET", "/readyz", "") + callTool(t, session, "list_memories", nil)
	if strings.Contains(told, "inner detail") || strings.Count(r.log.String(), "inner detail") < 2 {
		t.Errorf("the client was told %s\nand the log has\n%s", told, r.log.String())
	}
}
