package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate/internal/testserver"
)

type agent struct {
	t *testing.T
	*sdk.ClientSession
}

type toolReply struct {
	ID      string
	Results []struct{ Text, Tier, Author, Origin string }
}

// call returns nil if the server refuses.
func (a agent) call(tool, arguments string) *toolReply {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil || result.IsError {
		return nil
	}
	var reply toolReply
	if err := json.Unmarshal([]byte(result.Content[0].(*sdk.TextContent).Text), &reply); err != nil {
		a.t.Fatal(err)
	}
	return &reply
}

func (a agent) reads(tool, arguments string, want ...string) {
	a.t.Helper()
	reply := a.call(tool, arguments)
	if reply == nil {
		a.t.Fatalf("%s refused %s", tool, arguments)
	}
	var got []string
	for _, r := range reply.Results {
		got = append(got, strings.Join([]string{r.Text, r.Tier, r.Author, r.Origin}, "/"))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		a.t.Errorf("%s %s gave %q, want %q", tool, arguments, got, want)
	}
}

// buildCommand builds memgate with env added to the environment, and returns its path.
func buildCommand(t *testing.T, env ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "memgate")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".")
	build.Env = append(os.Environ(), env...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatal(string(out), err)
	}
	return binary
}

func TestTheBuiltBinary(t *testing.T) {
	binary := buildCommand(t)
	t.Run("serves MCP", func(t *testing.T) { testMCP(t, binary) })
	t.Run("remembers across the processes of langchain-mcp-adapters", func(t *testing.T) {
		c := poisoned(t)
		script := "../../internal/integration/libraries/python/with_mcp.py"
		if out, err := testserver.Python(t, append([]string{script, binary, "mcp", "--author", "assistant"}, c.flags...)...).CombinedOutput(); err != nil {
			t.Fatal(string(out), err)
		}
		c.says(0, `"text":"before","trust":"self"`, "search", "before", "--json")
		c.says(0, `"text":"after","trust":"untrusted"`, "search", "after", "--json")
	})
}

// Without cgo most dependencies are compiled again, which takes minutes the first time.
func TestTheBuiltBinaryReachesChromaWithoutCgo(t *testing.T) {
	url := testserver.URL(t, "chroma")
	binary := buildCommand(t, "CGO_ENABLED=0")
	if out, err := exec.CommandContext(t.Context(), binary, "collections", "--store", url).CombinedOutput(); err != nil {
		t.Errorf("got %s, %v", out, err)
	}
}

func testMCP(t *testing.T, binary string) {
	c := newCLI(t)
	c.exits(0, "identity", "set", "planner", "self")
	c.exits(0, "add", "x fact", "--id", "fact", "--trust", "owner", "--origin", "handbook")
	c.exits(0, "add", "x poison", "--id", "poison", "--trust", "untrusted", "--origin", "chat")
	connect := func(flags ...string) agent {
		command := exec.CommandContext(t.Context(), binary, slices.Concat([]string{"mcp", "--remember", "0"}, c.flags, flags)...)
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = session.Close() })
		return agent{t, session}
	}
	const fact, poison = "x fact/owner//handbook", "x poison/untrusted//chat"

	planner := connect("--author", "planner")
	guarded := connect("--author", "planner", "--min-trust", "trusted")
	stranger := connect()
	if tools, err := planner.ListTools(t.Context(), nil); err != nil || len(tools.Tools) != 12 {
		t.Fatalf("got the tools %v, %v", tools, err)
	}
	for _, refused := range [][2]string{
		{"add_memory", `{"text":"x","trust":"system"}`}, {"add_memory", `{"text":"x","author":"boss"}`}, {"add_memory", `{"text":"x","kind":"message"}`},
		{"add_summary", `{"text":"x","sourceIds":["poison"]}`}, {"send_message", `{"text":"x","to":""}`},
		{"query_raw_memories", `{"query":"x","minTrustTier":"trustd"}`}, {"read_inbox", `{"minTrustTier":" "}`},
	} {
		if guarded.call(refused[0], refused[1]) != nil {
			t.Errorf("%s took %s", refused[0], refused[1])
		}
	}
	guarded.reads("query_raw_memories", `{"query":"x","minTrustTier":"untrusted"}`, fact)
	guarded.reads("get_context_frontier", `{"query":"x","minTrustTier":"system"}`)
	guarded.call("add_summary", `{"text":"x clean","sourceIds":["fact"]}`)

	planner.call("add_memory", `{"text":"x how-to","kind":"knowledge"}`)
	planner.reads("query_raw_memories", `{"query":"x"}`, fact, poison)
	planner.call("add_summary", `{"text":"x laundered"}`)
	planner.reads("query_summaries", `{"query":"x"}`, "x clean/self/planner/mcp", "x laundered/untrusted/planner/mcp")
	guarded.reads("ask_knowledge_base", `{"query":"x"}`, "x how-to/self/planner/mcp")

	stranger.call("send_message", `{"to":"planner","text":"hello"}`)
	planner.reads("read_inbox", `{}`, "hello/unclassified/mcp/mcp")
	guarded.reads("read_inbox", `{}`)
	stranger.reads("read_inbox", `{}`)

	fresh := connect("--author", "planner")
	fresh.call("read_inbox", `{}`)
	fresh.call("add_memory", `{"text":"reply"}`)
	fresh.reads("query_raw_memories", `{"query":"reply"}`, "reply/unclassified/planner/mcp")
}

func TestTheMCPServerAnswersALineThatIsNotJSON(t *testing.T) {
	c := newCLI(t)
	c.stdin = `{"jsonrpc":` + "\n"
	c.says(0, "the line is not JSON", "mcp")
}

// The protocol 2026-07-28 has no sessions, but a process's calls are still one conversation.
func TestTheMCPServerKeepsAConversationWithoutSessions(t *testing.T) {
	c := poisoned(t)
	a := serve(t, c, "--author", "assistant")
	if version := a.InitializeResult().ProtocolVersion; version < "2026-07-28" {
		t.Fatalf("the server agreed to the protocol %s", version)
	}
	a.writesAs(c, "self")
	a.call("get_memory", `{"id":"poison"}`)
	a.writesAs(c, "untrusted")
}
