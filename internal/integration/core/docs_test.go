package core_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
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
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"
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
	chromaClient   chromago.Client
	weaviateClient *weaviatego.Client
	grpcConn       *grpc.ClientConn
	key            string
	sealKey        []byte
	myDriver       driver.Driver
	seed           func(context.Context, string, []conformance.Row) error
	drop           func(context.Context, string) error
	check          func(error)
	show           func(context.Context, *memgate.Store, ...string)
)

type (
	Record    = memgate.Record
	Query     = memgate.Query
	Selection = memgate.Selection
	Hit       = memgate.Hit
)
`

// root is the repository's root.
const root = "../../.."

// pages returns the docs by their path from the root.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := fs.Glob(os.DirFS(root), pattern)
		must.Succeed(t, err)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			texts[path] = readFile(t, filepath.Join(root, path))
		}
	}
	return texts
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(data)
}

// goBlock matches a block of Go. It passes over Genkit's, which needs a module
// that memgate does not require: .ci/newer-clients compiles that one.
var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

// compileSnippets compiles the Go blocks of some pages, and returns the compiler's
// complaints. A block is a whole program, or statements that may use the prelude.
func compileSnippets(t *testing.T, texts map[string]string) (complaints []string) {
	t.Helper()
	imports := fmt.Sprintf("%q\n", module)
	for name := range strings.FieldsSeq(`agentmem conformance driver filter ledger postgres qdrant sqlite trust weaviate weaviategrpc
		chroma chroma/chromahttp contrib/eino contrib/langchaingo contrib/mcp contrib/openai contrib/otel`) {
		imports += fmt.Sprintf("%q\n", module+"/"+name)
	}
	fragments := fmt.Sprintf(prelude, imports)
	for path, text := range texts {
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			code := text[at[2]:at[3]]
			position := fmt.Sprintf("//line %s:%d\n", path, 1+strings.Count(text[:at[2]], "\n"))
			if strings.HasPrefix(code, "package ") {
				complaints = append(complaints, compile(t, position+code)...)
			} else {
				fragments += "func _() {\n" + position + code + "}\n"
			}
		}
	}
	for _, complaint := range compile(t, fragments) {
		// Fragments need not use all that they or the prelude declare.
		if !strings.Contains(complaint, "and not used") {
			complaints = append(complaints, complaint)
		}
	}
	return complaints
}

// compile builds source as a package of this module, without writing to the checkout.
func compile(t *testing.T, source string) (complaints []string) {
	t.Helper()
	dir := t.TempDir()
	file, overlayFile := filepath.Join(dir, "snippet.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {"snippet/snippet.go": file}})
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(file, []byte(source), 0o600))
	must.Succeed(t, os.WriteFile(overlayFile, overlay, 0o600))

	build := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "-gcflags=-e", "-overlay", overlayFile, "./snippet")
	build.Dir = root
	out, err := build.CombinedOutput()
	if err == nil {
		return nil
	}
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "go: downloading") {
			complaints = append(complaints, line)
		}
	}
	if len(complaints) == 0 {
		t.Fatalf("go build: %v", err)
	}
	return complaints
}

func TestTheGoInTheDocsCompiles(t *testing.T) {
	for _, complaint := range compileSnippets(t, pages(t)) {
		t.Error(complaint)
	}
}

// A program that follows a release's docs must keep working.
func TestTheGoInTheReleasesDocsStillCompiles(t *testing.T) {
	const path = "testdata/released-snippets.md"
	text := readFile(t, path)
	blocks := len(goBlock.FindAllString(text, -1))
	if blocks != 35 {
		t.Fatalf("%s has %d blocks, and the release had 35", path, blocks)
	}
	for _, complaint := range compileSnippets(t, map[string]string{path: text}) {
		t.Error(complaint)
	}
}

func TestASnippetThatDoesNotCompileIsReported(t *testing.T) {
	complaints := compileSnippets(t, map[string]string{"page.md": "# Page\n```go\nunused := 1\nstore.Gone()\n```\n"})
	if len(complaints) != 1 || !strings.Contains(complaints[0], "page.md:4") {
		t.Errorf("the complaints are %q", complaints)
	}
}

func TestTheReadmeShowsTheWholeInterface(t *testing.T) {
	declaration := regexp.MustCompile(`(?s)type TrustAwareStore interface \{.*?\n\}`)
	comments := regexp.MustCompile(`(?m)^\s*//.*\n`)
	shown := declaration.FindString(pages(t)["README.md"])
	declared := comments.ReplaceAllString(declaration.FindString(readFile(t, filepath.Join(root, "adapter.go"))), "")
	if shown == "" || shown != declared {
		t.Errorf("the README shows\n%s\nand adapter.go has\n%s", shown, declared)
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhereAndEveryPageHasOne(t *testing.T) {
	texts := pages(t)
	linked := map[string]bool{"README.md": true}
	for page, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
				linked[target] = true
			}
			_, err := os.Stat(filepath.Join(root, target))
			if err != nil || anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				t.Errorf("%s links to %s", page, link[0])
			}
		}
	}
	for page := range texts {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}
