package testserver

import (
	"os"
	"os/exec"
	"testing"
)

// Python returns the command that runs a script with the libraries that
// scripts/with-libraries installs, and their telemetry off. It is killed when
// the test ends. Without such a Python the test is skipped.
func Python(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	python := os.Getenv("MEMGATE_PYTHON")
	if python == "" {
		skip(tb, "runs real Python libraries, and MEMGATE_PYTHON is not set", "scripts/test")
	}
	cmd := exec.CommandContext(tb.Context(), python, args...) //nolint:gosec // the developer's own interpreter
	cmd.Env = append(os.Environ(), "ANONYMIZED_TELEMETRY=False", "HAYSTACK_TELEMETRY_ENABLED=False", "MEM0_TELEMETRY=False",
		"LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false", "MEM0_DIR="+tb.TempDir())
	return cmd
}
