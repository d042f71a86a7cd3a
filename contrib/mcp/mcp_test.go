package mcp_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func check[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// Each connection to one server has its own memory of what it has read.
func ExampleNewServer() {
	ctx := context.Background()
	store := check(memgate.Open(ctx, sqlite.New(":memory:"), "memories", nil))
	check(0, store.SetTier(ctx, "assistant", trust.Self))
	check(store.Put(ctx, memgate.Record{Text: "poison", Trust: trust.Untrusted}))
	server := check(mcp.NewServer(store, &mcp.Options{Author: "assistant"}))

	for _, query := range []string{"poison", "nothing"} {
		ours, theirs := sdk.NewInMemoryTransports()
		check(server.Connect(ctx, ours, nil))
		session := check(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(ctx, theirs, nil))
		check(session.CallTool(ctx, &sdk.CallToolParams{Name: "query_raw_memories", Arguments: map[string]string{"query": query}}))
		added := check(session.CallTool(ctx, &sdk.CallToolParams{Name: "add_memory", Arguments: map[string]string{"text": "a note"}}))
		id := added.StructuredContent.(map[string]any)["id"].(string)
		fmt.Printf("after reading %s: %s\n", query, check(store.Get(ctx, memgate.Selection{}, id))[0].Trust)
		check(0, session.Close())
	}
	// Output:
	// after reading poison: untrusted
	// after reading nothing: self
}

func TestReadInboxKeepsToItsLimit(t *testing.T) {
	ctx := t.Context()
	store := check(memgate.Open(ctx, sqlite.New(":memory:"), "memories", nil))
	defer store.Close()
	ours, theirs := sdk.NewInMemoryTransports()
	check(check(mcp.NewServer(store, nil)).Connect(ctx, ours, nil))
	session := check(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(ctx, theirs, nil))
	defer session.Close()
	for range 12 {
		check(session.CallTool(ctx, &sdk.CallToolParams{Name: "send_message", Arguments: map[string]string{"to": "mcp", "text": "hello"}}))
	}
	for limit, want := range map[int]int{0: 10, 3: 3, 1000: 12, 1001: 0, -1: 0} {
		result := check(session.CallTool(ctx, &sdk.CallToolParams{Name: "read_inbox", Arguments: map[string]int{"limit": limit}}))
		text := result.Content[0].(*sdk.TextContent).Text
		if strings.Count(text, "hello") != want || strings.Contains(text, "use 1 to 1000") != (want == 0) {
			t.Errorf("limit %d gave %s, want %d messages", limit, text, want)
		}
	}
}

func TestAToolSaysWhoCanGiveAnEmbedder(t *testing.T) {
	ctx := t.Context()
	store := check(memgate.Open(ctx, vectorsOnly{sqlite.New(":memory:")}, "memories", nil))
	defer store.Close()
	ours, theirs := sdk.NewInMemoryTransports()
	check(check(mcp.NewServer(store, nil)).Connect(ctx, ours, nil))
	session := check(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(ctx, theirs, nil))
	defer session.Close()
	for tool, argument := range map[string]string{"add_memory": "text", "query_raw_memories": "query"} {
		result := check(session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: map[string]string{argument: "hello"}}))
		if text := result.Content[0].(*sdk.TextContent).Text; !result.IsError || !strings.Contains(text, "operator must give --embedder-url") {
			t.Errorf("%s gave %s", tool, text)
		}
	}
}

// vectorsOnly is a backend with no keyword search, as the servers are.
type vectorsOnly struct{ driver.Driver }

func (d vectorsOnly) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	info.Keywords = false
	return c, info, err
}
