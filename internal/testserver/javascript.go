package testserver

import (
	"os"
	"os/exec"
	"testing"
)

// JavaScript returns the command that runs a script with the packages that
// scripts/with-libraries installs. It is killed when the test ends. Without those
// packages the test is skipped.
func JavaScript(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	modules := os.Getenv("MEMGATE_NODE_PATH")
	if modules == "" {
		skip(tb, "runs real JavaScript libraries, and MEMGATE_NODE_PATH is not set", "scripts/test")
	}
	cmd := exec.CommandContext(tb.Context(), "node", args...) //nolint:gosec // the test's own script
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	return cmd
}
