package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
)

func TestAToolsErrorLeavesTheBackendsWordsToTheLog(t *testing.T) {
	var log strings.Builder
	agent := Agent{Log: slog.New(slog.NewTextHandler(&log, nil))}
	result, err := agent.redactErrors(func(context.Context, string, sdk.Request) (sdk.Result, error) {
		failed := &sdk.CallToolResult{}
		failed.SetError(fmt.Errorf("%w: password hunter2 was refused", memgate.ErrUnavailable))
		return failed, nil
	})(t.Context(), "tools/call", nil)
	sent, _ := json.Marshal(result)
	if err != nil || !strings.Contains(string(sent), "the store failed") || strings.Contains(string(sent), "hunter2") || !strings.Contains(log.String(), "hunter2") {
		t.Errorf("the client got %s, and the log %s", sent, &log)
	}
}
