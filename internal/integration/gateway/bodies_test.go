package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// begins sends the headers of a POST, whose body is to have size bytes.
func (c client) begins(path string, size int, headers string) net.Conn {
	conn, err := new(net.Dialer).DialContext(c.tb.Context(), "tcp", strings.TrimPrefix(c.url, "http://"))
	must.Succeed(c.tb, err)
	c.tb.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n%s\r\n", path, c.token, size, headers)
	must.Succeed(c.tb, err)
	return conn
}

func statusOn(t *testing.T, conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.Succeed(t, err)
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	must.Succeed(t, err)
	return response.StatusCode
}

// holdsItsTurn starts a request, and returns once the gateway is waiting for its body.
func (c client) holdsItsTurn(t *testing.T, size int) {
	_, add := c.route("add")
	if status := statusOn(t, c.begins(add, size, "Expect: 100-continue\r\n")); status != http.StatusContinue {
		t.Fatal("it got no turn, but ", status)
	}
}

// Python's clients send all of a body before they read the reply.
func TestAClientThatIsStillSendingGetsItsRefusal(t *testing.T) {
	r := newRig(t, "sqlite", key("busy", trust.Trusted, trust.Trusted))
	r.opts.Limits = gateway.Limits{Body: 4000, Collections: 1}
	c := r.start()
	c.as("busy").in("support_other")
	_, add := c.route("add")
	body := make([]byte, 16<<20) // more than the sockets hold
	for _, test := range []struct {
		token, path string
		status      int
	}{
		{"bot", add, 413}, {"bot", "/mcp", 413}, {"busy", add, 429}, {"nobody", add, 401},
		{"bot", "/mcp?collection=secrets", 403}, {"bot", collections + "/none/add", 404},
	} {
		conn := c.as(test.token).begins(test.path, len(body), "")
		if _, err := conn.Write(body); err != nil {
			t.Errorf("%+v: %v", test, err)
		} else if status := statusOn(t, conn); status != test.status {
			t.Errorf("%+v: got %d", test, status)
		}
	}
}

func TestFewStrangersAreWaitedFor(t *testing.T) {
	c := newRig(t, "sqlite").start().as("nobody")
	const strangers, places = 20, 16
	closed := make(chan net.Conn, strangers)
	for range strangers {
		conn := c.begins(collections, 1000, "")
		if status := statusOn(t, conn); status != http.StatusUnauthorized {
			t.Fatal(status)
		}
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			closed <- conn
		}()
	}
	for range strangers - places {
		<-closed
	}
	if len(closed) > 0 {
		t.Errorf("%d more were hung up on than had no place", len(closed))
	}
}

func TestAKeyThatHasItsShareOfMemoryWaitsAlone(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits.Memory = 8 << 20
	g := r.gateway()
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	c := client{tb: t, url: server.URL, token: "bot"}.in(r.name)
	c.does("add", `{"ids":["a"],"embeddings":[[1,0]],"documents":["apples"]}`)
	for range 3 { // two quarters, and one outside the budget
		c.as("chat").holdsItsTurn(t, 1<<20)
	}
	c.gets(200, "apples", "query", `{"query_embeddings":[[1,0]]}`)

	_, query := c.route("query")
	_, get := c.route("get")
	var all sync.WaitGroup
	for path, body := range map[string]string{
		query:  `{"query_embeddings":[[1,0]]}`,
		get:    `{}`,
		"/mcp": `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"query_raw_memories","arguments":{"query":"apples"}}}`,
	} {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second) // of which it waits for half
			defer cancel()
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body))
			request.Header = http.Header{"Authorization": {"Bearer chat"}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			w := httptest.NewRecorder()
			g.ServeHTTP(w, request)
			if !strings.Contains(w.Body.String(), "no memory free") || path != "/mcp" && w.Code != http.StatusTooManyRequests {
				t.Errorf("%s gave %d %s", path, w.Code, w.Body)
			}
		})
	}
	all.Wait()
}
