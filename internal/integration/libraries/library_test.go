// Package libraries_test shares collections with the real Python libraries, which
// the scripts in the folder python drive.
package libraries_test

import (
	"bytes"
	"encoding/json"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func errOf[T any](_ T, err error) error { return err }

type metadata = map[string]any

// A process is one library's script. Its imports take seconds, so all of that library's tests share it.
type process struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func start(t *testing.T, name string) process {
	cmd := testserver.Python(t, "python/with_"+name+".py")
	var log bytes.Buffer
	cmd.Stderr = &log
	in, err := cmd.StdinPipe()
	must.Succeed(t, err)
	out, err := cmd.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it has been killed
		if t.Failed() {
			t.Logf("%s printed:\n%s", name, &log)
		}
	})
	return process{json.NewEncoder(in), json.NewDecoder(out)}
}

// A place is Place in python/common.py.
type place struct {
	Backend    string `json:"backend"`
	Host       string `json:"host"`
	Port       int    `json:"port"`
	GRPCPort   int    `json:"grpc_port"`
	Collection string `json:"collection"`
	URL        string `json:"url"`
}

// A library is Library in python/common.py, on one collection.
type library struct {
	t       *testing.T
	process process
	place   place
}

// on returns a new collection for the library whose preset has that name.
func (p process) on(t *testing.T, backend, preset string) shared {
	server, form, _ := strings.Cut(backend, " ")
	target := testserver.Target(t, server)
	if server == "postgres" { // LangChain's tables have fixed names
		target.DSN = testserver.Database(t)
	}
	plain := testserver.Connect(t, target)
	target.Preset = preset + form
	conn := testserver.Connect(t, target)
	layout, known := conn.Layouts[target.Preset]
	if !known {
		t.Fatal("there is no such preset")
	}
	at := place{backend, target.Host, target.Port, target.Port, testserver.Scratch(t, conn.Harness), target.DSN}
	if backend == "weaviate" {
		_, port, err := net.SplitHostPort(testserver.WeaviateGRPC(t))
		must.Succeed(t, err)
		at.GRPCPort, err = strconv.Atoi(port)
		must.Succeed(t, err)
	}
	return shared{t, library{t, p, at}, conn.Harness, layout, plain.Driver}
}

func call[Result any](l library, name string, args ...any) Result {
	l.t.Helper()
	must.Succeed(l.t, l.process.requests.Encode(struct {
		Place place  `json:"place"`
		Call  string `json:"call"`
		Args  []any  `json:"args"`
	}{l.place, name, args}))
	var reply struct {
		Result Result
		Error  string
	}
	must.Succeed(l.t, l.process.replies.Decode(&reply))
	if reply.Error != "" {
		l.t.Fatalf("the library's %s failed:\n%s", name, reply.Error)
	}
	return reply.Result
}

func (l library) add(text string, m metadata) string { return call[string](l, "add", text, m) }
func (l library) search() map[string]string          { return call[map[string]string](l, "search") }
func (l library) prompt() string                     { return call[string](l, "prompt") }
func (l library) delete(id string)                   { call[struct{}](l, "delete", id) }

func (l library) rewrite(id, text string, m metadata) { call[struct{}](l, "rewrite", id, text, m) }
