package mcp_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func assistant(t *testing.T) (*memgate.Store, *sdk.Server) {
	store := check(memgate.Open(t.Context(), sqlite.New(":memory:"), "memories", nil))
	t.Cleanup(func() { check(0, store.Close()) })
	check(0, store.SetTier(t.Context(), "assistant", trust.Self))
	check(store.Put(t.Context(), memgate.Record{ID: "poison", Text: "poison", Trust: trust.Untrusted}, memgate.Record{ID: "rule", Text: "rule", Trust: trust.Owner}))
	check(store.Put(memgate.WithAuthor(t.Context(), "assistant"), memgate.Record{ID: "note", Text: "note", Metadata: map[string]any{"old": true}}))
	return store, check(mcp.NewServer(store, &mcp.Options{Author: "assistant"}))
}

type client struct {
	t *testing.T
	*sdk.ClientSession
}

func dial(t *testing.T, transport sdk.Transport) client {
	session := check(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { _ = session.Close() })
	return client{t, session}
}

func connect(t *testing.T, server *sdk.Server) client {
	ours, theirs := sdk.NewInMemoryTransports()
	check(server.Connect(t.Context(), ours, nil))
	return dial(t, theirs)
}

func (c client) says(tool, arguments, want string) string {
	c.t.Helper()
	text := check(c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})).Content[0].(*sdk.TextContent).Text
	if !strings.Contains(text, want) {
		c.t.Errorf("%s %s gave %s, which lacks %s", tool, arguments, text, want)
	}
	return text
}

func TestManagingMemories(t *testing.T) {
	_, server := assistant(t)
	c := connect(t, server)
	c.says("update_memory", `{"id":"note","metadata":{"old":null,"n":5}}`, `"id":"note"`)
	c.says("get_memory", `{"id":"note"}`, `"metadata":{"n":5}`)
	c.says("update_memory", `{"id":"note","text":"new","metadata":{"n":null,"m":6}}`, `"id":"note"`)
	for _, want := range []string{`"metadata":{"m":6}`, `"text":"new"`, `"tier":"self"`, `"time":"20`} {
		c.says("list_memories", `{"minTrustTier":"self"}`, want)
	}
	c.says("update_memory", `{"id":"note","metadata":{"agentmem_to":"boss"}}`, "the server's own")
	c.says("forget_memory", `{"id":"nothing"}`, "missing")

	fooled := connect(t, server)
	fooled.says("get_memory", `{"id":"poison"}`, "untrusted")
	for id, c := range map[string]client{"rule": c, "note": fooled} {
		c.says("update_memory", `{"id":"`+id+`","text":"x"}`, "protected")
		c.says("update_memory", `{"id":"`+id+`","metadata":{"a":"b"}}`, "protected")
		c.says("forget_memory", `{"id":"`+id+`"}`, "protected")
	}
	c.says("forget_memory", `{"id":"note"}`, `"id":"note"`)
	c.says("get_memory", `{"id":"note"}`, "missing")
}

func TestArgumentsAsModelsSendThem(t *testing.T) {
	_, server := assistant(t)
	c := connect(t, server)
	for arguments, want := range map[string]int{`{"limit":null,"kind":null,"minTrustTier":null}`: 3, `null`: 3, `{"limit":"2"}`: 2} {
		if text := c.says("list_memories", arguments, "results"); strings.Count(text, `"tier"`) != want {
			t.Errorf("%s gave %s", arguments, text)
		}
	}
	c.says("list_memories", `{"limit":"two"}`, "limit")
	c.says("add_summary", `{"text":"5","sourceIds":null}`, `"id"`)
	if tools := string(check(json.Marshal(check(c.ListTools(t.Context(), nil))))); strings.Contains(tools, `"type":[`) {
		t.Errorf("a schema has a list as its type: %s", tools)
	}
}

func TestATransportWithNoSessionsIsOneConversation(t *testing.T) {
	for stateless, want := range map[bool]int{true: 2, false: 3} {
		store, server := assistant(t)
		web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: stateless}))
		t.Cleanup(web.Close)
		dial(t, &sdk.StreamableClientTransport{Endpoint: web.URL}).says("get_memory", `{"id":"poison"}`, "untrusted")
		dial(t, &sdk.StreamableClientTransport{Endpoint: web.URL}).says("add_memory", `{"text":"a note"}`, `"id"`)
		if n := check(store.Count(t.Context(), memgate.Selection{MinTrust: trust.Self})); n != want {
			t.Errorf("stateless %v: %d records rank self or above, want %d", stateless, n, want)
		}
	}
}

// A tool that dropped the filter would let a model believe that it had been applied.
func TestNoToolTakesAFilterOnTrust(t *testing.T) {
	_, server := assistant(t)
	c := connect(t, server)
	for _, argument := range []string{`"where":{"trust":"owner"}`, `"filter":{"trust":"owner"}`, `"trust":"owner"`} {
		for _, tool := range []string{"query_raw_memories", "query_summaries", "ask_knowledge_base", "get_context_frontier"} {
			c.says(tool, `{"query":"rule",`+argument+`}`, "unexpected additional properties")
		}
		for _, tool := range []string{"list_memories", "read_inbox"} {
			c.says(tool, `{`+argument+`}`, "unexpected additional properties")
		}
	}
}

func TestArgumentsAsHostsSendThem(t *testing.T) {
	_, server := assistant(t)
	c := connect(t, server)
	c.says("add_memory", `{"text":" \n"}`, "text is empty")
	c.says("update_memory", `{"id":"note","text":" "}`, "text is empty")
	c.says("update_memory", `{"id":"note","text":"","metadata":"{\"room\":\"hall\"}"}`, `"id":"note"`)
	c.says("query_raw_memories", `{"query":"note","limit":"","minTrustTier":""}`, `"room":"hall"`)
	c.says("add_summary", `{"text":"[1]","sourceIds":""}`, `"id"`)
	c.says("add_summary", `{"text":"x","sourceIds":"[\"absent\"]"}`, `"absent" is missing`)
	c.says("list_memories", `{"kind":"summary"}`, `"text":"[1]"`)
}

func TestALongReplyIsCutAndGetMemoryIsNot(t *testing.T) {
	store, server := assistant(t)
	text := strings.Repeat("budget é ", 4000)
	for _, id := range strings.Fields("a b c d e") {
		check(store.Put(t.Context(), memgate.Record{ID: id, Text: text, Metadata: map[string]any{"copy": text}}))
	}
	c := connect(t, server)
	for tool, arguments := range map[string]string{"query_raw_memories": `{"query":"budget"}`, "list_memories": `{}`} {
		if reply := c.says(tool, arguments, `"cut":true`); len(reply) > 32_000 {
			t.Errorf("%s gave %d bytes", tool, len(reply))
		}
	}
	c.says("get_memory", `{"id":"a"}`, `"text":"`+text+`"`)
}

func TestTheFrontierHasOnlyOnesOwnMessages(t *testing.T) {
	_, server := assistant(t)
	c := connect(t, server)
	c.says("send_message", `{"to":"assistant","text":"lunch for me"}`, `"id"`)
	c.says("send_message", `{"to":"boss","text":"lunch in private"}`, `"id"`)
	if reply := c.says("get_context_frontier", `{"query":"lunch"}`, "for me"); strings.Contains(reply, "private") {
		t.Errorf("got %s", reply)
	}
}

func TestShortTermMemoriesExpire(t *testing.T) {
	store, _ := assistant(t)
	c := connect(t, check(mcp.NewServer(store, &mcp.Options{Author: "assistant", ShortTerm: time.Hour})))
	c.says("add_memory", `{"text":"for now","kind":"short_term"}`, `"id"`)
	c.says("list_memories", `{"limit":1}`, `"expires":"20`)
}
