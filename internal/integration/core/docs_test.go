package core_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
)

const module = "github.com/memgate/memgate"

// prelude declares what the docs' fragments take for granted.
const prelude = `package snippet

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	openaisdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	qdrantgo "github.com/qdrant/go-client/qdrant"
	"github.com/tmc/langchaingo/vectorstores"
	weaviatego "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"google.golang.org/grpc"
	%s
)

var (
	t              *testing.T
	ctx            context.Context
	store          *memgate.Store
	embedder       memgate.Embedder
	db             *sql.DB
	pool           *pgxpool.Pool
	qdrantClient   *qdrantgo.Client
	weaviateClient *weaviatego.Client
	grpcConn       *grpc.ClientConn
	key            string
	sealKey        []byte
	myDriver       driver.Driver
	seed           func(context.Context, string, []conformance.Row) error
	drop           func(context.Context, string) error
)
`

// pages moves the test to the repository's root, and returns the docs by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	t.Chdir("../../..")
	paths, err := filepath.Glob("docs/*.md")
	must.Succeed(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, "README.md") {
		data, err := os.ReadFile(path)
		must.Succeed(t, err)
		texts[path] = string(data)
	}
	return texts
}

func TestEveryGoSnippetCompiles(t *testing.T) {
	imports := fmt.Sprintf("%q\n", module)
	for name := range strings.FieldsSeq(`agentmem conformance driver filter ledger postgres qdrant sqlite trust weaviate weaviategrpc chroma/chromahttp
		contrib/eino contrib/langchaingo contrib/mcp contrib/openai contrib/otel`) {
		imports += fmt.Sprintf("%q\n", module+"/"+name)
	}
	fragments, files := fmt.Sprintf(prelude, imports), []string{}
	for path, text := range pages(t) {
		for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if strings.HasPrefix(match[1], "package ") {
				files = append(files, match[1])
			} else {
				fragments += "//line " + path + ":1\nfunc _() {\n" + match[1] + "}\n"
			}
		}
	}
	for i, source := range append(files, fragments) {
		dir := t.TempDir()
		overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {"snippet/snippet.go": filepath.Join(dir, "snippet.go")}})
		must.Succeed(t, os.WriteFile(filepath.Join(dir, "snippet.go"), []byte(source), 0o600))
		must.Succeed(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
		out, _ := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "-gcflags=-e", "-overlay", filepath.Join(dir, "overlay.json"), "./snippet").CombinedOutput()
		for line := range strings.Lines(string(out)) {
			// A fragment need not use what it declares.
			if unused := i == len(files) && strings.Contains(line, "declared and not used"); !unused && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "go: downloading") {
				t.Error(line)
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			if heading := "# " + strings.ReplaceAll(link[2], "-", " "); err != nil || link[2] != "" && !strings.Contains(strings.ToLower(texts[target]), heading) {
				t.Errorf("%s links to %s", path, link[0])
			}
		}
	}
}
