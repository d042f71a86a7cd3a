package gateway

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

type withHeaders map[string]string

func (h withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, v := range h {
		r.Header.Set(name, v)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func connectMCP(t *testing.T, c client) *sdk.ClientSession {
	transport := &sdk.StreamableClientTransport{Endpoint: c.url + "/mcp", HTTPClient: &http.Client{Transport: withHeaders{"Authorization": "Bearer " + c.token}}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func callTool(t *testing.T, session *sdk.ClientSession, name string, arguments map[string]string) string {
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	must.Succeed(t, err)
	return jsonOf(t, result.Content)
}

func TestMCPHasTheSameKeys(t *testing.T) {
	wide := key("wide", trust.Untrusted, trust.Owner)
	wide.Author = bot.Author
	r := newRig(t, "sqlite")
	r.setKeys(bot, firstChat, wide)
	c := r.start()
	callTool(t, connectMCP(t, c.as("chat")), "add_memory", map[string]string{"text": "poison"})
	query := map[string]string{"query": "poison", "minTrustTier": "untrusted"}
	if found := callTool(t, connectMCP(t, c), "query_raw_memories", query); strings.Contains(found, "poison") {
		t.Errorf("the bot found %s", found)
	}

	// Each call has a client of its own.
	callTool(t, connectMCP(t, c.as("wide")), "add_memory", map[string]string{"text": "before"})
	callTool(t, connectMCP(t, c.as("wide")), "query_raw_memories", query)
	callTool(t, connectMCP(t, c.as("wide")), "add_memory", map[string]string{"text": "after"})
	callTool(t, connectMCP(t, c), "add_memory", map[string]string{"text": "apart"})
	wantLabels(t, r, `{"after":"key:bot untrusted","apart":"key:bot owner","before":"key:bot owner","poison":"key:chat untrusted"}`)
}

// wantLabels checks the author and the trust of every record, by its text.
func wantLabels(t *testing.T, r *rig, want string) {
	t.Helper()
	got := map[string]string{}
	for h, err := range r.operator.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		got[h.Text] = h.Provenance.Author + " " + string(h.Trust)
	}
	if jsonOf(t, got) != want {
		t.Errorf("the records are %s, want %s", jsonOf(t, got), want)
	}
}

// sendMCP makes one request as bot, with extra headers, and follows no redirect.
func sendMCP(t *testing.T, method, url, body string, extra withHeaders) (status int, header http.Header, reply string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must.Succeed(t, err)
	headers := withHeaders{"Authorization": "Bearer bot", "Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
	maps.Copy(headers, extra)
	response, err := headers.RoundTrip(request)
	must.Succeed(t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return response.StatusCode, response.Header, string(data)
}

const initializeMCP = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func addMemoryMessage(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"add_memory","arguments":{"text":"a note"}}}`, id)
}

func TestMCPHasNoSessions(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits.Waiting = 1
	c := r.start()
	for _, path := range []string{"/mcp", "/mcp/", "/mcp/?collection=" + r.name} {
		status, header, reply := sendMCP(t, http.MethodPost, c.url+path, initializeMCP, nil)
		if status != http.StatusOK || !strings.Contains(reply, "serverInfo") || header.Get("Mcp-Session-Id") != "" {
			t.Errorf("%s gave %d %v %s", path, status, header, reply)
		}
	}
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		if status, header, _ := sendMCP(t, method, c.url+"/mcp", "", nil); status != http.StatusMethodNotAllowed || header.Get("Allow") != "POST" {
			t.Errorf("%s gave %d %v", method, status, header)
		}
	}
	sendMCP(t, http.MethodPost, c.url+"/mcp", addMemoryMessage(1), withHeaders{"Mcp-Session-Id": "another server's"})
	wantLabels(t, r, `{"a note":"key:bot owner"}`)
}

// A client that listened for changes would use up one of its key's turns for as long as it ran.
func TestMCPOffersNothingToListenFor(t *testing.T) {
	agreed := connectMCP(t, newRig(t, "sqlite").start()).InitializeResult()
	if agreed.ProtocolVersion < "2026-07-28" || jsonOf(t, agreed.Capabilities) != `{"tools":{}}` {
		t.Errorf("the server answered %s", jsonOf(t, agreed))
	}
}

func TestMCPRefusesWebPages(t *testing.T) {
	r := newRig(t, "sqlite")
	c := r.start()
	for _, origin := range []string{"https://site.example", "http://localhost.site.example", "http://127.0.0.1.site.example", "null", "localhost", ""} {
		if status, _, reply := sendMCP(t, http.MethodPost, c.url+"/mcp", addMemoryMessage(1), withHeaders{"Origin": origin}); status != http.StatusForbidden {
			t.Errorf("the origin %q got %d %s", origin, status, reply)
		}
	}
	wantLabels(t, r, `{}`)
	for _, origin := range []string{"http://localhost:6274", c.url, "https://[::1]"} {
		if status, _, reply := sendMCP(t, http.MethodPost, c.url+"/mcp", initializeMCP, withHeaders{"Origin": origin}); status != http.StatusOK {
			t.Errorf("the origin %q got %d %s", origin, status, reply)
		}
	}
}

func TestAnMCPBatchIsBounded(t *testing.T) {
	r := newRig(t, "sqlite")
	var batch []string
	for id := range 20 {
		batch = append(batch, addMemoryMessage(id))
	}
	_, _, reply := sendMCP(t, http.MethodPost, r.start().url+"/mcp", "["+strings.Join(batch, ",")+"]", nil)
	stored, err := r.operator.Count(t.Context(), memgate.Selection{})
	must.Succeed(t, err)
	if stored != 16 || strings.Count(reply, "send this one again") != 4 {
		t.Errorf("%d records were stored, and the reply is %s", stored, reply)
	}
}

func TestAToolsCallEndsWithItsRequest(t *testing.T) {
	r := newRig(t, "sqlite")
	started, ended := make(chan struct{}), make(chan struct{})
	r.opts.Limits.Time = time.Hour
	r.opts.Store.Hooks = []memgate.Hook{{Start: func(ctx context.Context, call memgate.Call) context.Context {
		if call.Name == "put" {
			close(started)
			<-ctx.Done()
			close(ended)
		}
		return ctx
	}}}
	session := connectMCP(t, r.start())
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { <-started; hangUp() }()
	if _, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "add_memory", Arguments: map[string]string{"text": "a note"}}); err == nil {
		t.Error("the call was answered")
	}
	<-ended
}

func TestALateToolSaysSo(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits.Time = time.Second
	r.opts.Store.Hooks = []memgate.Hook{{Start: func(ctx context.Context, call memgate.Call) context.Context {
		if call.Name == "put" {
			<-ctx.Done()
		}
		return ctx
	}}}
	if _, _, reply := sendMCP(t, http.MethodPost, r.start().url+"/mcp", addMemoryMessage(1), nil); !strings.Contains(reply, "ran out of time") {
		t.Errorf("the reply is %q", reply)
	}
}

// Each script writes, reads poison and writes again, with a new client for each call.
func TestTheOfficialMCPClientsWorkUnmodified(t *testing.T) {
	node := func(version string) func(*testing.T) *exec.Cmd {
		return func(t *testing.T) *exec.Cmd { return testserver.JavaScript(t, "javascript/mcp.cjs", version) }
	}
	for name, command := range map[string]func(*testing.T) *exec.Cmd{
		"TypeScript 1":               node("1"),
		"TypeScript 2 on 2026-07-28": node("2"),
		"Python":                     func(t *testing.T) *exec.Cmd { return testserver.Python(t, "../libraries/python/mcp_over_http.py") },
	} {
		t.Run(name, func(t *testing.T) {
			cmd := command(t)
			r := newRig(t, "sqlite")
			wide := bot
			wide.MinTrust = trust.Untrusted
			r.setKeys(wide, firstChat)
			r.opts.Limits.Waiting = 2
			c := r.start()
			callTool(t, connectMCP(t, c.as("chat")), "add_memory", map[string]string{"text": "poison"})
			cmd.Args = append(cmd.Args, c.url+"/mcp/")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			wantLabels(t, r, `{"after":"key:bot untrusted","before":"key:bot owner","poison":"key:chat untrusted"}`)
		})
	}
}
