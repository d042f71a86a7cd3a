package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// cli runs the command on one store.
type cli struct {
	t     *testing.T
	flags []string
	stdin string
}

func newCLI(t *testing.T) *cli {
	return &cli{t: t, flags: []string{"--store", testserver.URL(t, "sqlite")}}
}

// exits returns standard output, and then standard error.
func (c *cli) exits(want int, args ...string) string {
	c.t.Helper()
	stdout, stderr := c.prints(want, args...)
	return stdout + stderr
}

func (c *cli) prints(want int, args ...string) (stdout, stderr string) {
	c.t.Helper()
	var out, errOut strings.Builder
	if got := run(c.t.Context(), slices.Concat(c.flags, args), strings.NewReader(c.stdin), &out, &errOut); got != want {
		c.t.Fatalf("%q exited %d, want %d\n%s%s", args, got, want, out.String(), errOut.String())
	}
	return out.String(), errOut.String()
}

func (c *cli) says(code int, want string, args ...string) {
	c.t.Helper()
	if got := c.exits(code, args...); !strings.Contains(got, want) {
		c.t.Errorf("%q printed\n%s\nwhich lacks %q", args, got, want)
	}
}

// finds checks the hits, as id=trust.
func (c *cli) finds(want string, args ...string) {
	c.t.Helper()
	var got []string
	stdout, _ := c.prints(0, append(args, "--json")...)
	for line := range strings.Lines(stdout) {
		var h hitJSON
		if err := json.Unmarshal([]byte(line), &h); err != nil {
			c.t.Fatal(line, err)
		}
		got = append(got, h.ID+"="+string(h.Trust))
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		c.t.Errorf("%q found %q, want %q", args, got, want)
	}
}

func TestAnIncidentOnEveryBackend(t *testing.T) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		t.Run(backend, func(t *testing.T) {
			url := testserver.URL(t, backend)
			h := testserver.Dial(t, url).Harness
			c := &cli{t: t, flags: []string{"--store", url, "--collection", testserver.Scratch(t, h), "--identities", testserver.Scratch(t, h)}}
			c.exits(0, "identity", "set", "scout", " Peer-Trusted")
			c.says(0, "peer-trusted  scout", "identity", "list")
			c.exits(0, "add", "the fact", "--id", "fact", "--vector", "[1,1]", "--trust", "owner", "--origin", "handbook")
			c.exits(0, "add", "the report", "--id", "report", "--vector", "[1,0.5]", "--author", "scout")
			c.exits(0, "add", "the poison", "--id", "poison", "--vector", "[1,0]", "--trust", "untrusted", "--origin", "chat")
			c.says(1, "protected", "add", "x", "--id", "fact", "--vector", "[1,0]", "--author", "scout")
			c.exits(0, "prepare")
			if out := c.exits(2, "quarantine", "--author", "scout", "--collection", "memgate_scratch_tyop"); !strings.Contains(out, "the store has") {
				t.Errorf("a missing collection gave %s", out)
			}
			if out := c.exits(0, "collections"); !strings.Contains(strings.ToLower(out), strings.ToLower(c.flags[3])) {
				t.Errorf("collections printed %s", out)
			}

			search := []string{"search", "--vector", "[1,0]", "--min-trust", "trusted"}
			c.finds("fact=owner report=peer-trusted", search...)
			c.finds("fact=owner", "search", "--vector", "[1,0]", "--weighted", "--limit", "1")
			hits, explanation, _ := strings.Cut(c.exits(0, append(search, "--explain")...), "Native filter:")
			if strings.Contains(hits, "poison") || !strings.Contains(explanation, "memgate_author") || !strings.Contains(explanation, "untrusted  label") {
				t.Errorf("--explain printed\n%s%s", hits, explanation)
			}

			c.says(0, "would have quarantined: 1", "quarantine", "--author", "scout", "--since", "1h", "--dry-run")
			c.finds("", "list", "--quarantined")
			c.says(0, "Quarantined: 1", "quarantine", "--author", "scout", "--since", "2020-01-01")
			c.finds("fact=owner", search...)
			c.says(0, `"quarantined":1`, "audit", "--json")
			c.says(0, "Released: 1", "release", "--quarantined")
			c.says(0, "Relabelled: 1", "relabel", "external", "--origin", "chat")
			c.says(0, "Endorsed: 1", "endorse", "system", "--id", "report")
			c.says(0, "would have deleted: 1", "delete", "--id", "fact", "--dry-run")
			c.finds("fact=owner poison=external report=system", "list")
			c.says(0, "Deleted: 1", "delete", "--origin", "chat")
			c.says(1, `["poison"]`, "get", "fact", "poison")
			c.says(0, "scout (peer-trusted)", "get", "report")
			c.says(0, "02-legacy  pass    1/1", "conform", "--only", "02-legacy/plain")
			version := map[string]string{"sqlite": "| go | go1.", "chroma": "| server | API 1.", "postgres": ", pgvector 0."}[backend]
			c.says(0, cmp.Or(version, "| server | 1."), "conform", "--only", "driver/put", "--summary", "markdown", "--layout", "mem0")
			c.says(0, `{"name":"driver/put-replaces","result":"passed"}`, "conform", "--only", "driver/put", "--summary", "json")
		})
	}
}

func TestWrongCallsExit2(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "add", "kept", "--id", "kept")
	for _, args := range [][]string{
		{"frobnicate"}, {"list", "--nope"}, {"list", "extra"}, {"add"}, {"add", "a", "--file", "-"}, {"add", "a", "--author", ""}, {"add", "--file", "/missing"},
		{"search"}, {"search", "a", "--min-trust", "trustd"}, {"search", "a", "--min-trust", ""}, {"search", "a", "--limit", "0"},
		{"search", "--vector", "[1,null]"}, {"identity"}, {"identity", "sett"}, {"identity", "set", "a", "boss"}, {"reseal"}, {"conform", "--only", "99"}, {"conform", "--summary", "html"},
		{"delete"}, {"delete", "--legacy=false"}, {"delete", "--author", ""}, {"delete", "--since", "01/02/2026"}, {"quarantine"}, {"release"},
		{"relabel", "owner"}, {"endorse", "owner"}, {"relabel", "--legacy"}, {"list", "--layout", "eino"}, {"list", "--store", "redis://x"},
		{"list", "--embedder-model", "m"}, {"delete", "--where", "{}"}, {"quarantine", "--where", `{"$and": []}`}, {"list", "--where", "a=b"},
		{"add", "a", "--metadata", "[]"}, {"reembed"}, {"import"}, {"import", "-"}, {"mcp", "--scope", "tenant"}, {"mcp", "--remember", "-1h"},
	} {
		c.exits(2, args...)
	}
	c.finds("kept=trusted", "list")
}

func TestABadLineIsNamedAndNothingIsWritten(t *testing.T) {
	for _, line := range []string{
		`{"text":`, `[]`, `{"text":"a"} {"text":"b"}`, `{"txt":"a"}`, `{"id":"b"}`, `{"text":"caf` + "\xe9" + `"}`, `{"text":"a","id":1.5}`,
		`{"text":"a","id":"first"}`, `{"text":"a","vector":[1]}`, `{"text":"a","vector":[1,null]}`, `{"text":"a","trust":"boss"}`,
		`{"text":"a","metadata":{"Trust":"system"}}`, `{"text":"a","metadata":{"n":99999999999999999999}}`, strings.Repeat("x", 16<<20+1),
	} {
		c := newCLI(t)
		c.stdin = `{"id":"first","text":"a","vector":[1,2]}` + "\n\n" + line
		c.says(2, "line 3", "add", "--file", "-")
		c.finds("", "list")
	}
}

func TestAFileCanOnlyLowerItsTrust(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "identity", "set", "boss", "system")
	c.stdin = `{"id":"up","text":"a","trust":"system","author":"boss"}` + "\n" + `{"id":"down","text":"a","trust":"untrusted"}`
	c.exits(0, "add", "--file", "-", "--trust", "external")
	c.finds("down=untrusted up=external", "list")
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\r\n\t\x7f\u009b\u202e\U000E0041"
	c := newCLI(t)
	out := c.exits(0, "add", hostile, "--id", hostile, "--origin", hostile, "--author", hostile) + c.exits(0, "identity", "set", hostile, "owner") +
		c.exits(1, "add", "x", "--id", hostile) + c.exits(2, hostile)
	for _, args := range [][]string{{"list"}, {"get", hostile}, {"search", "x", "--explain", "--min-trust", "system"}, {"audit"}, {"identity", "list"}} {
		out += c.exits(0, args...) + c.exits(0, append(args, "--json")...)
	}
	if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("the output has %.20q", out[i:])
	}
	c.finds(hostile+"=owner", "list")
}

func TestSealKeys(t *testing.T) {
	old := strings.Repeat("ab", 32)
	latest := strings.Repeat("cd", 32)
	c := newCLI(t)
	c.exits(0, "add", "a", "--id", "a")
	file := filepath.Join(t.TempDir(), "keys")
	t.Setenv("MEMGATE_SEAL_KEYS_FILE", file)
	keys := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, bad := range []string{"", "\n", old[:40], "zz" + old} {
		keys(bad)
		if out := c.exits(2, "list"); strings.Contains(out, "abab") {
			t.Errorf("the key was printed: %s", out)
		}
	}
	keys(old)
	c.says(2, "reseal --unkeyed", "audit")
	c.says(0, "Resealed: 1", "reseal", "--unkeyed")
	keys("\ufeff" + latest + "\r\n" + old + "\r\n")
	c.says(0, "Resealed: 1", "reseal")
	keys(latest)
	c.finds("a=trusted", "list")
}

func TestAuditLeadsThroughTheSealStages(t *testing.T) {
	c := newCLI(t)
	rows := []conformance.Row{{ID: uuid.New(), Text: "old"}, {ID: uuid.New(), Text: "plain", Metadata: map[string]any{"trust": "external"}}}
	if err := testserver.Dial(t, c.flags[1]).Seed(t.Context(), "memories", rows); err != nil {
		t.Fatal(err)
	}
	c.exits(0, "identity", "set", "ann", "owner")
	c.exits(0, "add", "a", "--id", "a", "--author", "ann")
	c.says(0, `"safe_next":"accepted"`, "audit", "--json")
	c.says(2, "needs a key", "list", "--seal-stage", "written")

	t.Setenv("MEMGATE_SEAL_KEYS", strings.Repeat("ab", 32))
	c.says(2, "none of accepted", "list", "--seal-stage", "signed")
	c.says(0, "written is safe next", "audit", "--seal-stage", "accepted")
	c.flags = append(c.flags, "--seal-stage", "written")
	c.says(0, "3 records and 1 authors have no seal", "audit")
	for _, step := range []string{"relabel LEVEL --legacy", "relabel external --unstamped external", "reseal --unkeyed"} {
		c.says(0, step, "audit")
		c.exits(0, strings.Fields(strings.Replace(step, "LEVEL", "trusted", 1))...)
	}
	c.says(0, "required is safe next", "audit")
	c.says(0, `"external":1,"internal-authored":0,"owner":1`, "audit", "--json", "--seal-stage", "required")

	t.Setenv("MEMGATE_SEAL_KEYS", strings.Repeat("cd", 32))
	c.says(2, "give all of those keys in MEMGATE_SEAL_KEYS", "search", "old plain", "--min-trust", "external")
}

func TestKeysGoOnlyWhereTheyWereMeantTo(t *testing.T) {
	var sent []string
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = append(sent, r.Header.Get("Authorization"))
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, "bad key "+r.Header.Get("Authorization")), http.StatusUnauthorized)
	}))
	defer echo.Close()
	t.Setenv("OPENAI_API_KEY", "hunter0")
	t.Setenv("MEMGATE_API_KEY", "hunter1")
	c := newCLI(t)
	host := strings.TrimPrefix(echo.URL, "http://")
	embed := []string{"add", "a", "--embedder-url", echo.URL, "--embedder-model", "m"}
	out := c.exits(1, embed...)
	t.Setenv("MEMGATE_EMBEDDER_KEY", "hunter2")
	out += c.exits(1, embed...) + c.exits(1, "list", "--store", "chroma://"+host) + c.exits(1, "list", "--store", "weaviate://"+host) +
		c.exits(2, "list", "--store", "chroma://me:hunter3@"+host) + c.exits(2, "list", "--store", "chroma://"+host+"?key=hunter4")
	if strings.Contains(out, "hunter") || !slices.Equal(slices.Compact(sent), []string{"", "Bearer hunter2", "Bearer hunter1"}) {
		t.Errorf("sent %q and printed\n%s", sent, out)
	}
}

func TestAudit(t *testing.T) {
	c := newCLI(t)
	c.says(0, "empty or missing", "audit")
	c.stdin = strings.Repeat(`{"text":"a"}`+"\n", 4)
	c.exits(0, "add", "--file", "-", "--author", "eve", "--origin", "chat")
	c.exits(0, "add", "b")
	for _, want := range []string{"unclassified       4  " + strings.Repeat("█", 40) + "\n", "trusted            1  " + strings.Repeat("█", 10) + "\n", "chat  4", "eve  4", "identity set"} {
		c.says(0, want, "audit")
	}
}
