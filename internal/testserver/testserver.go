// Package testserver gives tests their databases. It looks for a server only in
// the environment, so a plain "go test" starts nothing and reaches nothing.
// docs/contributing/testing.md lists the variables.
package testserver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
)

// Servers are the backends that need one.
var Servers = []string{"chroma", "postgres", "qdrant", "weaviate"}

// A Kind is what it takes to start one backend's server.
type Kind struct {
	Image string // the official one
	// Port is the one that the store URL names. ReadyPath, if there is one, answers on ReadyPort.
	Port, ReadyPort, ReadyPath string
	Env                        []string
}

// Kinds describes each of [Servers].
var Kinds = map[string]Kind{
	"chroma":   {"chromadb/chroma:1.5.9", "8000/tcp", "8000/tcp", "/api/v2/heartbeat", []string{"ANONYMIZED_TELEMETRY=False"}},
	"postgres": {"pgvector/pgvector:0.8.1-pg18", "5432/tcp", "5432/tcp", "", []string{"POSTGRES_HOST_AUTH_METHOD=trust"}},
	"qdrant":   {"qdrant/qdrant:v1.18.3", "6334/tcp", "6333/tcp", "/readyz", []string{"QDRANT__TELEMETRY_DISABLED=true"}},
	"weaviate": {"semitechnologies/weaviate:1.35.2", "8080/tcp", "8080/tcp", "/v1/.well-known/ready", []string{
		"DISABLE_TELEMETRY=true", "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED=true", "DEFAULT_VECTORIZER_MODULE=none",
		"API_BASED_MODULES_DISABLED=true", "GO_PROFILING_DISABLE=true", "PERSISTENCE_DATA_PATH=/var/lib/weaviate",
		"CLUSTER_HOSTNAME=node0", "DISK_USE_READONLY_PERCENTAGE=100",
	}},
}

// Variable returns the name of a backend's environment variable, such as MEMGATE_CHROMA_URL.
func Variable(backend, what string) string { return "MEMGATE_" + strings.ToUpper(backend) + "_" + what }

// serverURL returns the store URL of the backend's server, or "" if there is none.
func serverURL(backend string) string {
	schemes := strings.NewReplacer("http://", backend+"://", "+https://", "+https://", "https://", backend+"+https://")
	return schemes.Replace(os.Getenv(Variable(backend, "URL")))
}

// Available reports whether the backend's tests have a server.
func Available(backend string) bool { return serverURL(backend) != "" }

// URL returns the store URL of the backend's server, or skips the test.
func URL(tb testing.TB, backend string) string {
	tb.Helper()
	if backend == "sqlite" {
		return "sqlite:" + filepath.Join(tb.TempDir(), "memgate.db")
	}
	if !Available(backend) {
		skip(tb, "needs a "+backend+" server, and "+Variable(backend, "URL")+" is not set", "scripts/test")
	}
	return serverURL(backend)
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
	return cmp.Or(os.Getenv(Variable("weaviate", "GRPC")), t.Address())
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
		skip(tb, "starts its own "+backend+", and "+Variable(backend, "BIN")+" is not set", "scripts/test")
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
	if how == "" && !Available(backend) {
		how = "skipped: there is no server"
	} else if how == "" {
		how = "ran against " + cmp.Or(os.Getenv(Variable(backend, "ABOUT")), "the server in "+Variable(backend, "URL"))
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
