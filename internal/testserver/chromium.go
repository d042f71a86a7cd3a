package testserver

import (
	"os"
	"os/exec"
	"testing"
)

// Chromium returns the path of the browser that MEMGATE_CHROMIUM names, or of one on PATH. With none the test is skipped, except in CI.
func Chromium(tb testing.TB) string {
	tb.Helper()
	for _, name := range []string{os.Getenv("MEMGATE_CHROMIUM"), "chromium", "google-chrome", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		tb.Fatal("there is no Chromium")
	}
	skip(tb, "drives a browser, and neither PATH nor MEMGATE_CHROMIUM has Chromium", "scripts/test once it is installed")
	return ""
}
