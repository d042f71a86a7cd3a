package frames_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate/internal/ingest/frames"
	"github.com/memgate/memgate/internal/must"
)

func TestABadFrameIsRefusedAndTheServerGoesOn(t *testing.T) {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	ended := make(chan error, 1)
	go func() {
		ended <- server.Run(t.Context(), frames.NewTransport(in, out))
		_ = in.Close()
		_ = out.Close()
	}()
	lines := bufio.NewScanner(replies)
	huge := `"method":"tools/call","params":{"id":0,"text":"\"}\\` + strings.Repeat("x", 20<<20) + `"}`
	for _, c := range []struct{ frame, id, reply string }{
		{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`, "1", `"result"`},
		{`{"jsonrpc":"2.0","id":2,` + huge + `}`, "2", "16 MiB"},
		{`{` + huge + `,"jsonrpc":"2.0","id":"last"}`, `"last"`, "16 MiB"},
		{`{"jsonrpc":"2.0",` + huge + "}\n\n" + `{"jsonrpc":"2.0","id":3,"method":"ping"} `, "3", `"result"`},
		{`{"jsonrpc":`, "null", "-32700"},
		{`{"id":4,"method":"ping"}`, "4", "-32600"},
		{`{"jsonrpc":"2.0","id":5,"method":"ping"}`, "5", `"result"`},
	} {
		if _, err := io.WriteString(requests, c.frame+"\n"); err != nil || !lines.Scan() {
			t.Fatalf("the server ended at %.60s: %v", c.frame, err)
		}
		if got := lines.Text(); !strings.Contains(got, `"id":`+c.id) || !strings.Contains(got, c.reply) {
			t.Errorf("%.60s got %s, want the id %s and %s", c.frame, got, c.id, c.reply)
		}
	}
	_ = requests.Close()
	must.Succeed(t, <-ended)
}
