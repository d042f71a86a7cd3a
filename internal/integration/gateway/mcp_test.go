package gateway

import (
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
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

func tryMCP(t *testing.T, c client) (*sdk.ClientSession, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: c.url + "/mcp", HTTPClient: &http.Client{Transport: withHeaders{"Authorization": "Bearer " + c.token}}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err == nil {
		t.Cleanup(func() { _ = session.Close() })
	}
	return session, err
}

func connectMCP(t *testing.T, c client) *sdk.ClientSession {
	session, err := tryMCP(t, c)
	must.Succeed(t, err)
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
	r := newRig(t, "sqlite", wide)
	c := r.start()
	callTool(t, connectMCP(t, c.as("chat")), "add_memory", map[string]string{"text": "poison"})
	query := map[string]string{"query": "poison", "minTrustTier": "untrusted"}
	if found := callTool(t, connectMCP(t, c), "query_raw_memories", query); strings.Contains(found, "poison") {
		t.Errorf("the bot found %s", found)
	}

	// Each call has a session of its own.
	callTool(t, connectMCP(t, c.as("wide")), "add_memory", map[string]string{"text": "before"})
	callTool(t, connectMCP(t, c.as("wide")), "query_raw_memories", query)
	callTool(t, connectMCP(t, c.as("wide")), "add_memory", map[string]string{"text": "after"})
	callTool(t, connectMCP(t, c), "add_memory", map[string]string{"text": "apart"})
	got := map[string]string{}
	for h, err := range r.operator.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		got[h.Text] = h.Provenance.Author + " " + string(h.Trust)
	}
	if want := `{"after":"key:bot untrusted","apart":"key:bot owner","before":"key:bot owner","poison":"key:chat untrusted"}`; jsonOf(t, got) != want {
		t.Error(got)
	}
}

func TestASessionBelongsToItsKey(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits.Waiting = 2
	c := r.start()
	session := connectMCP(t, c)
	for token, want := range map[string]int{"bot": http.StatusOK, "chat": http.StatusNotFound} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":99,"method":"tools/list"}`))
		must.Succeed(t, err)
		response, err := withHeaders{
			"Authorization": "Bearer " + token, "Mcp-Session-Id": session.ID(), "Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		}.RoundTrip(request)
		must.Succeed(t, err)
		must.Succeed(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("%s got %d", token, response.StatusCode)
		}
	}

	connectMCP(t, c)
	if _, err := tryMCP(t, c); err == nil {
		t.Error("a third session was opened")
	}
	connectMCP(t, c.as("chat"))
}
