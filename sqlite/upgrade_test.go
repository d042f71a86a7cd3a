package sqlite_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// format1 returns a copy of testdata/v1.db, which the earliest release wrote. That file never changes.
func format1(t *testing.T) (path string) {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("testdata")))
	return filepath.Join(dir, "v1.db")
}

// secureDelete is how later writers of format 1 marked a file whose free space is clear.
const secureDelete = `INSERT INTO memgate_words (memgate_words, rank) VALUES ('secure-delete', 1)`

const (
	format      = `SELECT version FROM memgate_format`
	wordTables  = `SELECT count(*) FROM sqlite_schema WHERE sql LIKE '%memgate_words%'`
	unerased    = `SELECT count(*) FROM sqlite_schema WHERE name = 'memgate_unerased'`
	wholeSchema = `SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema`
	wholeRows   = `SELECT group_concat(concat_ws('|', n, collection, id, text, fields, hex(vector)), ';' ORDER BY n) FROM memgate_rows`
)

func TestReadingFormat1ChangesNothing(t *testing.T) {
	path := format1(t)
	must.Succeed(t, os.Chmod(path, 0o400))
	before, err := os.ReadFile(path)
	must.Succeed(t, err)

	s := open(t, path)
	for _, q := range []memgate.Query{{Text: "approvals"}, {Vector: []float32{1, 0}}} {
		q.MinTrust = trust.Owner
		got := found(t, s, q)
		if !slices.Equal(got, []string{"fact"}) {
			t.Errorf("%+v found %q", q, got)
		}
	}
	must.Succeed(t, s.Close())
	after, err := os.ReadFile(path)
	must.Succeed(t, err)
	if !bytes.Equal(before, after) {
		t.Error("reading changed the file")
	}
}

func TestEveryKindOfWriteUpgradesFormat1(t *testing.T) {
	ctx := t.Context()
	for name, write := range map[string]func(conditional) error{
		"Put":     func(c conditional) error { return c.Put(ctx, []driver.Row{{ID: "new"}}) },
		"Patch":   func(c conditional) error { return c.Patch(ctx, []driver.Row{{ID: "fact", Fields: fields{"a": "b"}}}) },
		"Delete":  func(c conditional) error { return c.Delete(ctx, []string{"poison"}) },
		"Prepare": func(c conditional) error { return c.Prepare(ctx, driver.Schema{Reindex: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			path := format1(t)
			must.Succeed(t, write(openFile(t, path)))
			wantValue(t, path, format, "2")
			wantValue(t, path, wordTables, "0")
			wantValue(t, path, `PRAGMA integrity_check`, "ok")
		})
	}
}

func TestAnUpgradedFileKeepsItsRowsAndIsLikeANewOne(t *testing.T) {
	path := format1(t)
	rows := queryValue(t, path, wholeRows)
	must.Succeed(t, openFile(t, path).Prepare(t.Context(), driver.Schema{Reindex: true, Fields: []driver.Field{{Name: "memgate_order", Ordered: true}}}))
	wantValue(t, path, wholeRows, rows)

	fresh := filepath.Join(t.TempDir(), "new.db")
	put(t, open(t, fresh), memgate.Record{Text: "x"})
	wantValue(t, fresh, format, "2")
	wantValue(t, path, wholeSchema, queryValue(t, fresh, wholeSchema))
}

// Each store has its own connections, so they lock the file as processes do.
func TestStoresThatAreOpenFollowAnUpgrade(t *testing.T) {
	path := format1(t)
	reader, q := open(t, path), memgate.Query{Text: "approvals"}
	found(t, reader, q) // loads its index from format 1

	writers := []*memgate.Store{open(t, path), open(t, path), open(t, path)}
	failures := make([]error, len(writers))
	var group sync.WaitGroup
	for i, s := range writers {
		group.Go(func() { _, failures[i] = s.Put(t.Context(), memgate.Record{ID: fmt.Sprint(i), Text: "approvals"}) })
	}
	group.Wait()
	must.Succeed(t, errors.Join(failures...))
	must.Succeed(t, writers[0].Delete(t.Context(), "poison"))

	got := found(t, reader, q)
	if !slices.Equal(got, []string{"0", "1", "2", "fact"}) {
		t.Errorf("found %q", got)
	}
}

func TestAFailedUpgradeLeavesFormat1AndIsTriedAgain(t *testing.T) {
	path := format1(t)
	run(t, path, `CREATE TRIGGER fault BEFORE UPDATE ON memgate_format BEGIN SELECT raise(ABORT, 'a fault'); END`)
	schema, rows := queryValue(t, path, wholeSchema), queryValue(t, path, wholeRows)
	s := open(t, path)
	_, err := s.Put(t.Context(), memgate.Record{Text: "x"})
	if err == nil || !strings.Contains(err.Error(), "upgrading the file") {
		t.Fatalf("got %v", err)
	}
	wantValue(t, path, wholeSchema, schema)
	wantValue(t, path, wholeRows, rows)

	run(t, path, `DROP TRIGGER fault`)
	put(t, s, memgate.Record{Text: "x"})
	wantValue(t, path, format, "2")
}

func TestAFileWhoseWordIndexWasDroppedByHandUpgrades(t *testing.T) {
	path := format1(t)
	run(t, path, `DROP TABLE memgate_words`)
	put(t, open(t, path), memgate.Record{ID: "new", Text: "zebras"})
	wantFound(t, path, "zebra", "new")
}

func TestOnlyAFileThatWasNeverErasedIsRewritten(t *testing.T) {
	for setup, marked := range map[string]string{`SELECT 1`: "1", secureDelete: "0"} {
		path := format1(t)
		run(t, path, setup)
		put(t, open(t, path), memgate.Record{ID: "new", Text: "x"})
		wantValue(t, path, unerased, marked)
		must.Succeed(t, open(t, path).Delete(t.Context(), "new"))
		wantValue(t, path, unerased, "0")
	}
}

func TestTheDroppedWordIndexLeavesNoWordsBehind(t *testing.T) {
	path := format1(t)
	run(t, path, `PRAGMA secure_delete = ON; `+secureDelete+`;
		WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c WHERE x < 900)
		INSERT INTO memgate_rows (collection, id, text, fields) SELECT 'memories', x, x || 'q4471xw', '{}' FROM c`)
	c := openFile(t, path)
	if copies(t, path, "q4471xw") <= 900 {
		t.Fatal("the index does not hold the words where the test looks")
	}
	var ids []string
	for i := range 900 {
		ids = append(ids, fmt.Sprint(i+1))
	}
	must.Succeed(t, c.Delete(t.Context(), ids))
	left := copies(t, path, "q4471xw")
	if left > 0 {
		t.Errorf("the files hold the word %d times", left)
	}
}
