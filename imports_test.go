package memgate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/memgate/memgate"

// dependencies returns what a package compiles, less the standard library.
func dependencies(t *testing.T, dir string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", dir).Output()
	must(t, err)
	return strings.Fields(string(out))
}

func TestTheCoreImportsOnlyTheStandardLibrary(t *testing.T) {
	for _, dir := range []string{".", "./trust", "./filter", "./driver", "./conformance", "./agentmem"} {
		for _, path := range dependencies(t, dir) {
			if !strings.HasPrefix(path, module) {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}

func TestAnAdapterImportsOnlyItsOwnClient(t *testing.T) {
	clients := map[string]string{
		"sqlite": "modernc.org/sqlite", "chroma": "github.com/amikos-tech/", "qdrant": "github.com/qdrant/", "weaviate": "github.com/weaviate/",
	}
	for adapter := range clients {
		paths := dependencies(t, "./"+adapter)
		if slices.Contains(paths, module) {
			t.Errorf("%s imports the root", adapter)
		}
		for other, client := range clients {
			if uses := slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, client) }); uses != (other == adapter) {
				t.Errorf("%s imports %s: %v", adapter, client, uses)
			}
		}
	}
}
