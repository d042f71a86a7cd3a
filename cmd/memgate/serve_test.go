package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// token adds a key to the file in MEMGATE_KEYS.
func (c *cli) token(args ...string) string {
	stdout, _ := c.prints(0, append([]string{"key", "add"}, args...)...)
	return strings.TrimSuffix(stdout, "\n")
}

func withKeys(t *testing.T) (c *cli, path string) {
	path = filepath.Join(t.TempDir(), "keys.json")
	t.Setenv("MEMGATE_KEYS", path)
	return newCLI(t), path
}

func TestKeys(t *testing.T) {
	c, path := withKeys(t)
	c.says(1, "check --keys", "key", "list")
	c.says(2, "keys.json", "serve")
	token := c.token("bot", "--min-trust", "self", "--collections", "a*, b", "--scope", "tenant=acme", "--read-only", "--origin", "desk")
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	if info, _ := os.Stat(path); len(token) != 29 || strings.Contains(string(data), token[3:]) || info.Mode().Perm() != 0o600 {
		t.Errorf("the token is %q, and the file %v\n%s", token, info.Mode(), data)
	}
	c.says(0, `{"name":"bot","author":"key:bot","origin":"desk","min_trust":"self","max_trust":"self","scope":{"tenant":"acme"},"read_only":true,"collections":["a*","b"]}`, "key", "list", "--json")
	c.says(0, `identity set 'o'\''neil' trusted`, "key", "add", "two", "--author", "o'neil")
	for _, args := range [][]string{{"add", "bot"}, {"add", "a b"}, {"add", "x", "--collections", ""}, {"add", "x", "--min-trust", ""}, {"remove", "Bot"}, {}} {
		if stdout, _ := c.prints(2, append([]string{"key"}, args...)...); stdout != "" {
			t.Errorf("%q printed %s", args, stdout)
		}
	}

	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() { run(t.Context(), []string{"key", "add", fmt.Sprint("k", i)}, nil, io.Discard, io.Discard) })
	}
	c.exits(0, "key", "remove", "bot")
	all.Wait()
	if strings.Count(c.exits(0, "key", "list"), "\n") != 12 {
		t.Errorf("a change was lost:\n%s", c.exits(0, "key", "list"))
	}

	must.Succeed(t, os.WriteFile(path, data[:50], 0o600))
	c.says(2, "not JSON", "key", "add", "more")
	if after, _ := os.ReadFile(path); len(after) != 50 {
		t.Error("a file that could not be read was replaced")
	}
}

// A server is a run of memgate serve.
type server struct {
	url      string
	stop     context.CancelFunc
	stopping chan struct{}
	wait     func() (log string)
}

func (c *cli) serves(args ...string) server {
	ctx, stop := context.WithCancel(c.t.Context())
	lines, out := io.Pipe()
	var tasks sync.WaitGroup
	tasks.Go(func() {
		if code := run(ctx, slices.Concat(c.flags, []string{"serve", "--listen", "127.0.0.1:0"}, args), nil, io.Discard, out); code != 0 {
			c.t.Errorf("serve exited %d", code)
		}
		_ = out.Close()
	})
	log := ""
	url := make(chan string, 1)
	stopping := make(chan struct{})
	tasks.Go(func() {
		defer close(url)
		for scanner := bufio.NewScanner(lines); scanner.Scan(); log += scanner.Text() + "\n" {
			var line struct{ Msg, URL string }
			if err := json.Unmarshal(scanner.Bytes(), &line); err != nil {
				c.t.Errorf("the log has %s", scanner.Text())
			} else if line.Msg == "listening" {
				url <- line.URL
			} else if line.Msg == "stopping" {
				close(stopping)
			}
		}
	})
	c.t.Cleanup(tasks.Wait)
	return server{<-url, stop, stopping, func() string { stop(); tasks.Wait(); return log }}
}

func post(t *testing.T, client *http.Client, url, token string, body io.Reader) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	must.Succeed(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Expect", "100-continue")
	response, err := client.Do(request)
	must.Succeed(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return string(reply)
}

// onRead runs f when it is read, and is then at its end.
type onRead func()

func (f onRead) Read([]byte) (int, error) { f(); return 0, io.EOF }

func TestServeWithTLSALedgerAndTelemetry(t *testing.T) {
	var exported sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		earlier, _ := exported.LoadOrStore(r.URL.Path, "")
		exported.Store(r.URL.Path, fmt.Sprint(earlier, string(data)))
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)

	c, _ := withKeys(t)
	c.flags = append(c.flags, "--ledger", testserver.URL(t, "sqlite"), "--collection", "support")
	token := c.token("bot")
	c.exits(0, "identity", "set", "key:bot", "owner")
	certificate, key, pool := testserver.Certificate(t)
	c.says(2, "--tls-key", "serve", "--listen", "127.0.0.1:0", "--tls-cert", certificate)
	s := c.serves("--tls-cert", certificate, "--tls-key", key)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ExpectContinueTimeout: time.Minute}}
	url := s.url + "/api/v2/tenants/default_tenant/databases/default_database/collections"
	var made struct{ ID string }
	must.Succeed(t, json.Unmarshal([]byte(post(t, client, url, token, strings.NewReader(`{"name":"support"}`))), &made))
	url += "/" + made.ID
	post(t, client, url+"/add", token, strings.NewReader(`{"ids":["a","b"],"embeddings":[[1],[1]],"documents":["private words","private words"]}`))
	post(t, client, url+"/update", token, strings.NewReader(`{"ids":["b"],"metadatas":[{"n":1}]}`))
	post(t, client, url+"/get", token, strings.NewReader(`{"where":{"private words":{"$no":1}}}`))

	// The server is told to stop once it has asked for this body.
	last := io.MultiReader(onRead(func() { s.stop(); <-s.stopping }), strings.NewReader(`{"limit":1}`))
	if reply := post(t, client, url+"/get", token, last); !strings.Contains(reply, "private words") {
		t.Errorf("the last request got %s", reply)
	}
	log := s.wait()
	spans, _ := exported.Load("/v1/traces")
	metrics, _ := exported.Load("/v1/metrics")
	for text, want := range map[string]string{log: `"key":"bot","collection":"support"`, fmt.Sprint(spans): "put support", fmt.Sprint(metrics): "http.server.request.duration"} {
		if !strings.Contains(text, want) || strings.Contains(text, token) || strings.Contains(text, "private words") || strings.Contains(text, "WARN") {
			t.Errorf("want %s, and no token, text or warning, in\n%q", want, text)
		}
	}

	// The gateway read b to merge it and to find the page, but served only a.
	if a, b := c.exits(0, "log", "--id", "a", "--author", "key:bot"), c.exits(0, "log", "--id", "b", "--author", "key:bot"); !strings.Contains(a, "served") || strings.Contains(b, "served") || strings.Count(b, "put") != 2 {
		t.Errorf("the ledger has\n%s%s", a, b)
	}
}

func TestServeWarnsWithoutTLSBeyondLoopback(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux refuses every address for a port that is taken on loopback")
	}
	c, _ := withKeys(t)
	c.token("bot")
	s := c.serves()
	// The port is taken, so nothing is opened to other machines.
	c.says(2, "unencrypted", "serve", "--listen", strings.Replace(s.url, "http://127.0.0.1", "0.0.0.0", 1))
	if log := s.wait(); strings.Contains(log, "unencrypted") || !strings.Contains(log, "ranks below its cap") {
		t.Error(log)
	}
}

func TestThePythonExample(t *testing.T) {
	cmd := testserver.Python(t, "../../examples/python/fence.py")
	c, _ := withKeys(t)
	cmd.Env = append(cmd.Env, "BOT_TOKEN="+c.token("bot", "--collections", "support*"), "CHAT_TOKEN="+c.token("chat", "--max-trust", "untrusted", "--collections", "support*"))
	c.exits(0, "identity", "set", "key:bot", "trusted")
	cmd.Env = append(cmd.Env, "GATEWAY="+c.serves().url)
	if out, err := cmd.CombinedOutput(); string(out) != "[['Refunds go to the original card.']]\n" {
		t.Errorf("%v\n%s", err, out)
	}
	c.says(0, "21", "count", "--collection", "support")
}
