package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate/internal/ingest"
)

// aBatch is enough lines to fill one batch. They are the same, and have no id.
var aBatch = strings.Repeat(`{"text":"a"}`+"\n", ingest.BatchRecords)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (c *cli) holds(want int) {
	c.t.Helper()
	c.says(0, fmt.Sprintf(`{"count":%d}`, want), "count", "--json")
}

// embeds gives c an embedder of dimension 2, which refuses the text "refused"
// while refusing is set. It returns the count of the texts that were embedded.
func (c *cli) embeds(refusing *atomic.Bool) *atomic.Int64 {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || refusing.Load() && slices.Contains(request.Input, "refused") {
			http.Error(w, "{}", http.StatusBadRequest)
			return
		}
		count.Add(int64(len(request.Input)))
		var data []map[string]any
		for i := range request.Input {
			data = append(data, map[string]any{"index": i, "embedding": []int{1, 2}})
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	c.t.Cleanup(server.Close)
	c.flags = append(c.flags, "--embedder-url", server.URL, "--embedder-model", "m")
	return &count
}

func lastResumePoint(t *testing.T, output string) string {
	t.Helper()
	found := regexp.MustCompile(`--resume (\S+)\n$`).FindStringSubmatch(output)
	if found == nil {
		t.Fatalf("no --resume ends %q", output)
	}
	return found[1]
}

func TestAddFileWritesNothingIfALaterBatchIsBad(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "add", "x", "--id", "held", "--trust", "owner", "--vector", "[1,2]")
	for _, bad := range []struct {
		line, want string
		code       int
	}{
		{`{"text":"a","id":"first"}`, `line 1002 (id "first"): its id is a duplicate (line 1 has`, 2},
		{`{"text":"a","vector":[1]}`, "line 1002", 2},
		{`{"text":"a","metadata":{"trust":1}}`, "line 1002", 2},
		{`{"text":"a","id":"held","vector":[1,2]}`, "line 1002", 1},
		{`{"text":"a"}`, "line 1002", 2},
		{`{`, "line 1002", 2},
	} {
		c.stdin = `{"id":"first","text":"a","vector":[1,2]}` + "\n" + strings.ReplaceAll(aBatch, "}", `,"vector":[1,2]}`) + bad.line
		c.says(bad.code, bad.want, "add", "--file", "-", "--author", "eve")
		c.holds(1)
	}
}

func TestAddFileEmbedsOneTextToCheckAFile(t *testing.T) {
	c := newCLI(t)
	count := c.embeds(new(atomic.Bool))
	c.stdin = aBatch + `{"text":"b","vector":[1,2,3]}`
	c.says(2, "line 1001", "add", "--file", "-")
	c.holds(0)
	count.Store(0)
	c.stdin = aBatch + `{"text":"b"}`
	c.exits(0, "add", "--file", "-")
	if count.Load() != ingest.BatchRecords+2 { // the check embeds one
		t.Errorf("embedded %d texts", count.Load())
	}
}

func TestAddFileResumesAfterAFailure(t *testing.T) {
	c := newCLI(t)
	var refusing atomic.Bool
	refusing.Store(true)
	c.embeds(&refusing)
	c.stdin = aBatch + `{"text":"b"}` + "\n" + `{"text":"refused"}`
	out := c.exits(1, "add", "--file", "-")
	if !strings.Contains(out, "stored 1000 of 1002 records: all before line 1001") {
		t.Errorf("it ended with %s", out[max(len(out)-400, 0):])
	}
	refusing.Store(false)
	for range 2 { // the second is a batch that was stored without the command learning of it
		c.exits(0, "add", "--file", "-", "--resume", lastResumePoint(t, out))
		c.holds(ingest.BatchRecords + 2)
	}
	c.stdin = `{"text":"another file"}`
	c.says(2, "past the last record", "add", "--file", "-", "--resume", lastResumePoint(t, out))
	c.says(2, "LINE:KEY", "add", "--file", "-", "--resume", "1001")
}

func TestAddFileResumesAfterAnInterruption(t *testing.T) {
	c := newCLI(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	c.stdin = aBatch + `{"text":"a"}`
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	out := writerFunc(func(p []byte) (int, error) { interrupt(); return len(p), nil })
	var errOut strings.Builder
	if code := run(ctx, slices.Concat(c.flags, []string{"add", "--file", "-", "--author", "eve"}), strings.NewReader(c.stdin), out, &errOut); code != 1 {
		t.Fatalf("exited %d: %s", code, errOut.String())
	}
	c.holds(ingest.BatchRecords)
	atStart, _, _ := strings.Cut(errOut.String(), "\n")
	for _, output := range []string{errOut.String(), atStart + "\n"} {
		c.exits(0, "add", "--file", "-", "--author", "eve", "--resume", lastResumePoint(t, output))
		c.holds(ingest.BatchRecords + 1)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestAddFileOutlastsTheReaderOfItsIDs(t *testing.T) {
	c := newCLI(t)
	closed := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	if code := run(t.Context(), slices.Concat(c.flags, []string{"add", "--file", "-"}), strings.NewReader(aBatch+`{"text":"a"}`), closed, io.Discard); code != 1 {
		t.Errorf("exited %d", code)
	}
	c.holds(ingest.BatchRecords + 1)
}

// BenchmarkAddFile compares 30,000 lines of 1 kB with 3,000, on SQLite. Run it with -benchtime 1x.
func BenchmarkAddFile(b *testing.B) {
	add := func(lines int) (seconds, heap float64) {
		dir := b.TempDir()
		path := filepath.Join(dir, "records.jsonl")
		var file []byte
		for i := range lines {
			file = fmt.Appendf(file, `{"id":"%d","text":"%s"}`+"\n", i, strings.Repeat("some words", 100))
		}
		if err := os.WriteFile(path, file, 0o600); err != nil {
			b.Fatal(err)
		}
		return measure(b, func() error {
			var errOut strings.Builder
			if run(b.Context(), []string{"add", "--store", "sqlite:" + filepath.Join(dir, "db"), "--file", path}, nil, io.Discard, &errOut) != 0 {
				return wrong("%s", errOut.String())
			}
			return nil
		})
	}
	smallSeconds, smallHeap := add(3000)
	seconds, heap := add(30000)
	b.ReportMetric(seconds/smallSeconds, "time-ratio")
	b.ReportMetric(heap/smallHeap, "heap-ratio")
	b.ReportMetric(heap/1e6, "heap-MB")
}
