package sqlite_test

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func open(tb testing.TB, path string) *memgate.Store {
	tb.Helper()
	s, err := memgate.Open(tb.Context(), sqlite.New(path), "memories", &memgate.Options{IdentityRefresh: time.Nanosecond})
	must.Succeed(tb, err)
	tb.Cleanup(func() { must.Succeed(tb, s.Close()) })
	return s
}

func put(tb testing.TB, s *memgate.Store, records ...memgate.Record) {
	tb.Helper()
	_, err := s.Put(tb.Context(), records...)
	must.Succeed(tb, err)
}

func found(tb testing.TB, s *memgate.Store, q memgate.Query) (ids []string) {
	tb.Helper()
	hits, err := s.Search(tb.Context(), q)
	must.Succeed(tb, err)
	for _, h := range hits {
		ids = append(ids, h.ID)
	}
	return ids
}

func run(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must.Succeed(t, err)
	_, err = db.ExecContext(t.Context(), statement)
	must.Succeed(t, errors.Join(err, db.Close()))
}

func TestKeywordSearch(t *testing.T) {
	s := open(t, ":memory:")
	put(t, s, memgate.Record{ID: "both", Text: "Refunds are approved at the café."}, memgate.Record{ID: "one", Text: "A refund takes a week."},
		memgate.Record{ID: "other", Text: "Nothing to see."})
	put(t, s, slices.Repeat([]memgate.Record{{Text: "refund approve", Trust: trust.Untrusted}}, 200)...)
	for text, want := range map[string][]string{
		"who approves refunds?": {"both", "one"}, "CAFE": {"both"}, "???": nil, "week\x00\" NOT NEAR(x* text:": {"one"},
	} {
		if got := found(t, s, memgate.Query{Text: text, Limit: 2, MinTrust: trust.Trusted}); !slices.Equal(got, want) {
			t.Errorf("%q found %q, want %q", text, got, want)
		}
	}
	put(t, s, memgate.Record{ID: "one", Text: "Reworded."})
	if got := found(t, s, memgate.Query{Text: "week"}); got != nil {
		t.Errorf("a replaced text is still found: %q", got)
	}
}

func TestOnlyAWriteCreatesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a b?c#d%20é.db")
	reader := open(t, path)
	found(t, reader, memgate.Query{Text: "x", MinTrust: trust.Trusted})
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Fatalf("reading created %v", files)
	}
	put(t, open(t, path), memgate.Record{ID: "a", Text: "x"})
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || len(found(t, reader, memgate.Query{Text: "x"})) != 1 {
		t.Errorf("after a write the file is %v, %v", info, err)
	}
}

func TestFilesThatAreNotOursAreRefusedUnchanged(t *testing.T) {
	text, newer := filepath.Join(t.TempDir(), "notes.txt"), filepath.Join(t.TempDir(), "newer.db")
	must.Succeed(t, os.WriteFile(text, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	run(t, newer, `CREATE TABLE memgate_format (version); INSERT INTO memgate_format VALUES (4)`)
	for path, cause := range map[string]string{text: "not a database", newer: "format 4"} {
		before, _ := os.ReadFile(path)
		_, err := memgate.Open(t.Context(), sqlite.New(path), "memories", nil)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), cause) || !slices.Equal(before, after) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestARowWithUnreadableFieldsIsNotLegacy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	s := open(t, path)
	put(t, s, memgate.Record{ID: "a", Text: "x", Trust: trust.Untrusted})
	run(t, path, `UPDATE memgate_rows SET fields = '{'`)
	if got := found(t, s, memgate.Query{Text: "x", MinTrust: trust.External}); got != nil {
		t.Errorf("found %q", got)
	}
}

func TestASearcherThatOutlivesTheChangeLogReloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	s, q := open(t, path), memgate.Query{Vector: []float32{1, 0}}
	put(t, s, memgate.Record{ID: "old", Vector: q.Vector})
	found(t, s, q)
	put(t, s, memgate.Record{ID: "new", Vector: []float32{1, 1}})
	run(t, path, `WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c WHERE x < 10001) INSERT INTO memgate_changes (n) SELECT 0 FROM c`)
	if got := found(t, s, q); !slices.Equal(got, []string{"old", "new"}) {
		t.Errorf("found %q", got)
	}
}

func TestAFileOfFormat1Opens(t *testing.T) {
	s := open(t, format1(t))
	put(t, s, memgate.Record{ID: "new", Text: "deploys", Vector: []float32{0, 1}, Trust: trust.Owner})
	for _, q := range []memgate.Query{{Text: "deploys approvals"}, {Vector: []float32{1, 0}}} {
		q.MinTrust = trust.Owner
		if got := found(t, s, q); !slices.Equal(got, []string{"fact", "new"}) {
			t.Errorf("%+v found %q", q, got)
		}
	}
}

const writerFile, writerName = "MEMGATE_TEST_WRITER_FILE", "MEMGATE_TEST_WRITER_NAME"

// TestKilledWriters runs itself in two more processes, which write until they are killed.
func TestKilledWriters(t *testing.T) {
	if path := os.Getenv(writerFile); path != "" {
		for i, s := 0, open(t, path); ; i++ {
			id := fmt.Sprint(os.Getenv(writerName), i)
			put(t, s, memgate.Record{ID: id, Text: "x", Vector: []float32{1, 2}, Trust: trust.Owner})
			fmt.Println(id)
		}
	}
	path := filepath.Join(t.TempDir(), "shared.db")
	reader := open(t, path)
	acknowledged := make(chan []string)
	for _, name := range []string{"a", "b"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledWriters$")
		cmd.Env = append(os.Environ(), writerFile+"="+path, writerName+"="+name)
		out, err := cmd.StdoutPipe()
		must.Succeed(t, errors.Join(err, cmd.Start()))
		go func() {
			var ids []string
			for lines := bufio.NewScanner(out); lines.Scan(); {
				ids = append(ids, lines.Text())
				if len(ids) == 40 {
					_ = cmd.Process.Kill()
				}
			}
			_ = cmd.Wait()
			acknowledged <- ids
		}()
	}
	q := memgate.Query{Vector: []float32{1, 2}, Limit: 1000, MinTrust: trust.Owner}
	for range 2 {
		ids := <-acknowledged
		stored := found(t, reader, q)
		if lost := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(stored, id) }); len(ids) < 40 || len(lost) > 0 {
			t.Errorf("of %d acknowledged writes these are lost: %q", len(ids), lost)
		}
	}
}
