package gateway

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// onAll returns PORT:COLLECTION for a gateway on each backend that has a server.
func onAll(t *testing.T) (places []string) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		if backend != "sqlite" && !testserver.Available(backend) {
			t.Log("there is no server for " + backend)
			continue
		}
		r := newRig(t, backend)
		rounded := bot
		rounded.ThreeLevels = true
		r.setKeys(rounded, chat)
		u, err := url.Parse(r.start().url)
		must.Succeed(t, err)
		places = append(places, u.Port()+":"+r.name)
	}
	return places
}

func script(tb testing.TB, path string) string {
	path, err := filepath.Abs(path)
	must.Succeed(tb, err)
	return path
}

func TestPythonsClientsWorkUnmodified(t *testing.T) {
	cmd := testserver.Python(t, script(t, "../libraries/python/through_gateway.py"))
	cmd.Args = append(cmd.Args, onAll(t)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestTheJavaScriptClientWorksUnmodified(t *testing.T) {
	modules := os.Getenv("MEMGATE_NODE_PATH")
	if modules == "" {
		t.Skip("this test runs Chroma's JavaScript client, and MEMGATE_NODE_PATH is not set: use scripts/test")
	}
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"javascript/client.cjs"}, onAll(t)...)...)
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
