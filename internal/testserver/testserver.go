// Package testserver finds or starts the real databases for tests.
// docs/testing.md lists the variables that it reads.
package testserver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
)

// Servers are the backends that need one.
var Servers = []string{"chroma", "postgres", "qdrant", "weaviate"}

var kinds = map[string]struct {
	image, port, readyPort, readyPath string
	env                               []string
}{
	"chroma":   {"chromadb/chroma:1.5.9", "8000/tcp", "8000/tcp", "/api/v2/heartbeat", []string{"ANONYMIZED_TELEMETRY=False"}},
	"postgres": {"pgvector/pgvector:0.8.1-pg18", "5432/tcp", "5432/tcp", "", []string{"POSTGRES_HOST_AUTH_METHOD=trust"}},
	"qdrant":   {"qdrant/qdrant:v1.18.3", "6334/tcp", "6333/tcp", "/readyz", []string{"QDRANT__TELEMETRY_DISABLED=true"}},
	"weaviate": {"semitechnologies/weaviate:1.35.2", "8080/tcp", "8080/tcp", "/v1/.well-known/ready", []string{
		"DISABLE_TELEMETRY=true", "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED=true", "DEFAULT_VECTORIZER_MODULE=none",
		"API_BASED_MODULES_DISABLED=true", "GO_PROFILING_DISABLE=true", "PERSISTENCE_DATA_PATH=/var/lib/weaviate",
		"CLUSTER_HOSTNAME=node0", "DISK_USE_READONLY_PERCENTAGE=100",
	}},
}

func variable(backend, what string) string { return "MEMGATE_" + strings.ToUpper(backend) + "_" + what }

// A server is where a backend's tests run, or why they cannot.
type server struct {
	url, about string
	grpc       string // of a Weaviate in a container
	skip, fail error
}

var (
	mu      sync.Mutex
	found   = map[string]server{}
	cleanUp []func()
)

// Main runs a package's tests, and then stops the containers that they started.
func Main(m *testing.M) {
	m.Run()
	for _, stop := range cleanUp {
		stop()
	}
}

func find(backend string) server {
	mu.Lock()
	defer mu.Unlock()
	s, known := found[backend]
	if !known {
		if url := os.Getenv(variable(backend, "URL")); url != "" {
			url = strings.NewReplacer("http://", backend+"://", "+https://", "+https://", "https://", backend+"+https://").Replace(url)
			if s = (server{url: url, about: os.Getenv(variable(backend, "ABOUT"))}); s.about == "" {
				s.about = "the server in " + variable(backend, "URL")
			}
		} else {
			s = container(backend)
		}
		found[backend] = s
	}
	return s
}

// Available reports whether the backend's tests have a server, or ought to.
func Available(backend string) bool { return find(backend).skip == nil }

// URL returns the store URL of the backend's server, or skips the test.
func URL(tb testing.TB, backend string) string {
	tb.Helper()
	if backend == "sqlite" {
		return "sqlite:" + filepath.Join(tb.TempDir(), "memgate.db")
	}
	s := find(backend)
	if s.fail != nil {
		tb.Fatal(s.fail)
	}
	if s.skip != nil {
		tb.Skipf("no %s server: %v", backend, s.skip)
	}
	return s.url
}

// Target is URL, parsed.
func Target(tb testing.TB, backend string) connect.Target {
	tb.Helper()
	t, err := connect.Parse(URL(tb, backend))
	if err != nil {
		tb.Fatal(err)
	}
	return t
}

// WeaviateGRPC returns the HOST:PORT of the Weaviate server's gRPC service.
func WeaviateGRPC(tb testing.TB) string {
	tb.Helper()
	t := Target(tb, "weaviate")
	t.Port += grpcOffset
	return cmp.Or(find("weaviate").grpc, os.Getenv(variable("weaviate", "GRPC")), t.Address())
}

// A Conn is a connection to a backend for one test.
type Conn struct {
	conformance.Harness
	Layouts map[string]driver.Layout // the presets, by name
}

// Dial connects to a store URL until the test ends.
func Dial(tb testing.TB, url string) *Conn {
	tb.Helper()
	t, err := connect.Parse(url)
	if err != nil {
		tb.Fatal(err)
	}
	return Connect(tb, t)
}

// Connect is Dial, for a URL that has been parsed.
func Connect(tb testing.TB, t connect.Target) *Conn {
	tb.Helper()
	conn, err := connect.Dial(t, "")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close() })
	return &Conn{harness.Of(conn), conn.Layouts}
}

// At returns the store URL of a backend's server, or of a proxy for it, at HOST:PORT.
func At(backend, address string) string {
	if backend == "postgres" {
		return "postgres://postgres@" + address + "/postgres?sslmode=disable"
	}
	return backend + "://" + address
}

// Own starts n nodes for this test alone, which may kill them, or skips it.
// Each of env is a NAME=VALUE for the servers.
func Own(tb testing.TB, backend string, n int, env ...string) []*Node {
	tb.Helper()
	if Binary(backend) == "" {
		tb.Skipf("this test starts its own %s, and %s is not set: use scripts/test", backend, variable(backend, "BIN"))
	}
	nodes, err := Cluster(tb.Context(), backend, tb.TempDir(), n, env...)
	if err != nil {
		tb.Fatal(err)
	}
	for _, node := range nodes {
		tb.Cleanup(node.Kill)
	}
	return nodes
}

// Report notes, for the last lines of scripts/test, what the suite in t ran
// against: the backend's server, unless how says otherwise.
func Report(t *testing.T, backend, how string) {
	t.Helper()
	if how == "" {
		s := find(backend)
		if how = "ran against " + s.about; s.skip != nil {
			how = "skipped: " + s.skip.Error()
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			how = "FAILED, " + how
		}
		if dir := os.Getenv("MEMGATE_TEST_REPORT"); dir != "" {
			if err := os.WriteFile(filepath.Join(dir, backend), fmt.Appendln(nil, how), 0o600); err != nil { //nolint:gosec // the script's own folder
				t.Error(err)
			}
		}
	})
}
