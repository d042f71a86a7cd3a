package mcp

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/memgate/memgate"
)

func TestAToolsErrorLeavesTheBackendsWordsToTheLog(t *testing.T) {
	var log strings.Builder
	keeper := redactErrors{slog.New(slog.NewTextHandler(&log, nil))}
	err := keeper.Around(t.Context(), nil, func() error { return fmt.Errorf("%w: password hunter2 was refused", memgate.ErrUnavailable) })
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(log.String(), "hunter2") {
		t.Errorf("the client got %v, and the log %s", err, &log)
	}
}
