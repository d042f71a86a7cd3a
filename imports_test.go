package memgate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
)

const module = "github.com/memgate/memgate"

// layers is the table in docs/contributing/architecture.md, top first. A package may import
// its own layer and those below it. thirdParty says whether it may import more
// than the standard library.
var layers = []struct {
	places     string // a place covers the folders under it; "." is the root alone
	thirdParty bool
}{
	{"cmd examples bench internal/integration internal/testserver internal/connect internal/harness", true},
	{"console gateway internal/demo", true},
	{"contrib internal/document internal/ingest internal/keyfile internal/plain", true},
	{"ledger", false},
	{"agentmem conformance", false},
	{".", false},
	{"internal/search", false},
	{"internal/write", false},
	{"internal/admin", false},
	{"internal/table", false},
	{"internal/lineage internal/native", false},
	{"internal/policy", false},
	{"qdrant chroma weaviate weaviategrpc postgres sqlite", true},
	{"internal/weaviatedb", true},
	{"internal/chromadb", false},
	{"internal/settings internal/stamp internal/archive internal/identity internal/backend", false},
	{"driver trust filter internal/idlock internal/intent internal/layouts internal/must internal/pattern internal/uuid internal/value internal/version internal/wordvec", false},
}

// layerOf returns the index in layers of one of the module's packages, or -1.
func layerOf(path string) int {
	dir := strings.TrimPrefix(path, module+"/")
	for i, layer := range layers {
		for place := range strings.FieldsSeq(layer.places) {
			if place == "." && path == module || dir == place || strings.HasPrefix(dir, place+"/") {
				return i
			}
		}
	}
	return -1
}

// imports returns what each of the module's packages imports, tests aside.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	must.Succeed(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		all[paths[0]] = paths[1:]
	}
	if len(all[module]) == 0 {
		t.Fatalf("go list printed %q", out)
	}
	return all
}

func TestImportsPointDownTheLayers(t *testing.T) {
	adapters := layerOf(module + "/sqlite")
	for pkg, paths := range imports(t) {
		layer := layerOf(pkg)
		if layer < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, path := range paths {
			host, _, _ := strings.Cut(path, "/")
			switch own := strings.HasPrefix(path, module); {
			case own && layerOf(path) < layer:
				t.Errorf("%s imports %s, which is above it", pkg, path)
			case own && layerOf(path) == adapters && layer != 0 && !strings.HasPrefix(path, pkg+"/"):
				t.Errorf("%s imports the adapter %s, and with it a client", pkg, path)
			case !own && strings.Contains(host, ".") && !layers[layer].thirdParty:
				t.Errorf("%s imports the third party's %s", pkg, path)
			}
		}
	}
}

func TestAnAdapterImportsOnlyItsOwnClient(t *testing.T) {
	clients := map[string]string{
		"sqlite": "modernc.org/sqlite", "chroma": "github.com/amikos-tech/", "qdrant": "github.com/qdrant/", "weaviate": "github.com/weaviate/",
		"postgres": "github.com/jackc/",
	}
	all := imports(t)
	for adapter := range clients {
		for other, client := range clients {
			if uses := slices.ContainsFunc(all[module+"/"+adapter], func(p string) bool { return strings.HasPrefix(p, client) }); uses != (other == adapter) {
				t.Errorf("%s imports %s: %v", adapter, client, uses)
			}
		}
	}
}

// Any package of Weaviate's would tie a program to some versions of its client.
func TestWeaviateByGRPCImportsNothingOfWeaviates(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "./weaviategrpc").Output()
	must.Succeed(t, err)
	for path := range strings.Lines(string(out)) {
		if strings.HasPrefix(path, "github.com/weaviate/") {
			t.Errorf("it imports %s", path)
		}
	}
}

// It shows that a stranger's driver can do all that memgate's own do.
func TestPostgresUsesOnlyExportedNames(t *testing.T) {
	for _, path := range imports(t)[module+"/postgres"] {
		if strings.HasPrefix(path, module+"/internal/") {
			t.Errorf("it imports %s", path)
		}
	}
}

func TestThePolicyIsPure(t *testing.T) {
	allowed := []string{"cmp", "fmt", "iter", "maps", "slices", "strconv", "strings", module + "/internal/stamp", module + "/trust"}
	for _, path := range imports(t)[module+"/internal/policy"] {
		if !slices.Contains(allowed, path) {
			t.Errorf("the policy imports %s", path)
		}
	}
}
