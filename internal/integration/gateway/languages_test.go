package gateway

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func succeeds(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestThePythonPackage(t *testing.T) {
	source := script(t, "../../../clients/python")
	tests := testserver.Python(t, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", filepath.Join(source, "tests"))
	story := testserver.Python(t, script(t, "../../../examples/python/incident.py"))
	bin := t.TempDir()
	succeeds(t, exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../../../cmd/memgate"))
	for _, cmd := range []*exec.Cmd{tests, story} {
		cmd.Dir = t.TempDir()
		cmd.Env = append(cmd.Env, "PYTHONPATH="+source, "PYTHONDONTWRITEBYTECODE=1", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	succeeds(t, tests)
	if out := succeeds(t, story); !strings.Contains(out, "Served the poison: key:app/alice\n") {
		t.Error(out)
	}
}

func TestChromasOwnClientNeedsOnlyTheHeaders(t *testing.T) {
	cmd := testserver.Python(t, script(t, "../libraries/python/with_headers.py"))
	r := rigWithUsers(t, "sqlite")
	c := r.start()
	c.puts("page", forEveryone, `"trust":"external"`)
	cmd.Args = append(cmd.Args, c.url, r.name)
	succeeds(t, cmd)
	wantLabels(t, r, `{"about page":"key:bot external","alice's":"key:app/alice external","bob's":"key:app/bob trusted"}`)
}

func TestATypeScriptClientIsGeneratedFromTheFile(t *testing.T) {
	dir := t.TempDir()
	node := func(args ...string) {
		t.Helper()
		cmd := testserver.JavaScript(t, args...)
		cmd.Dir = dir
		succeeds(t, cmd)
	}
	node("--version")
	r := rigWithUsers(t, "sqlite")
	c := r.start()
	source, err := os.ReadFile("javascript/generated.mts")
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "generated.mts"), source, 0o600))
	must.Succeed(t, os.Symlink(os.Getenv("MEMGATE_NODE_PATH"), filepath.Join(dir, "node_modules")))
	node("node_modules/openapi-typescript/bin/cli.js", script(t, openAPIFile), "-o", "memgate.d.mts")
	node("node_modules/typescript/bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "generated.mts")
	node("--input-type=module", "-e", `await (await import("./generated.mjs")).run(process.argv[1], process.argv[2])`, c.url, r.name)
	wantLabels(t, r, `{"a summary":"key:app/alice external"}`)
}

func TestFuzzedRequestsKeepToTheFile(t *testing.T) {
	testserver.NeedLong(t, "sends thousands of requests")
	cmd := testserver.Python(t, "-c", "from schemathesis.cli import schemathesis; schemathesis()")
	fuzzer := key("fuzzer", "untrusted", "owner")
	fuzzer.Author, fuzzer.Users = "key:bot", true
	r := newRig(t, "sqlite", fuzzer)
	c := r.start()
	c.puts("refunds")
	cmd.Dir = t.TempDir()
	// With these three fixed, most requests get as far as their bodies.
	config := `parameters = {"path.collection" = "` + r.name + `", "header.Memgate-Scope" = "user=ann", "header.Memgate-Conversation" = "1"}`
	must.Succeed(t, os.WriteFile(filepath.Join(cmd.Dir, "schemathesis.toml"), []byte(config), 0o600))
	// A request that fits the file can still be refused, and null fits none but counts as left out.
	cmd.Args = append(cmd.Args, "run", c.url+"/v1/openapi.json", "-H", "Authorization: Bearer fuzzer", "--seed", "25", "--max-examples", "200",
		"--checks", "all", "--exclude-checks", "positive_data_acceptance,negative_data_rejection")
	t.Log(succeeds(t, cmd))
}
