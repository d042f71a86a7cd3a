package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
)

func TestForgetLeavesNoTextInTheFiles(t *testing.T) {
	dir := t.TempDir()
	c := &cli{t: t, flags: []string{"--store", "sqlite:" + dir + "/m.db", "--ledger", "sqlite:" + dir + "/ledger.db"}}
	copies := func(text string) (n int) {
		paths, _ := filepath.Glob(dir + "/*")
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must.Succeed(t, err)
			n += strings.Count(string(data), text)
		}
		return n
	}
	c.exits(0, "identity", "set", "ann", "trusted")
	for i, id := range []string{"kept", "kept", "gone", "taken"} {
		c.exits(0, "add", fmt.Sprint("zq7secret ", i), "--id", id, "--author", "ann")
	}
	c.exits(0, "add", "The owner's own.", "--id", "taken", "--trust", "owner")
	c.exits(0, "add", "zq7secret of u1", "--id", "u1", "--metadata", `{"user": "u1"}`)
	for _, text := range []string{"bobs first", "bobs second"} {
		c.exits(0, "add", text, "--id", "bob", "--author", "bob")
	}
	for _, name := range []string{"memories", "notes"} {
		s, err := memgate.Open(t.Context(), sqlite.New(dir+"/m.db"), name, nil)
		must.Succeed(t, err)
		first, err := memgate.Open(t.Context(), sqlite.New(dir+"/m.db"), "memories", nil)
		must.Succeed(t, err)
		sources, err := first.Get(t.Context(), memgate.Selection{}, "gone")
		must.Succeed(t, err)
		_, err = s.Put(t.Context(), memgate.Record{ID: "summary", Text: "zq7secret in short", Sources: sources})
		must.Succeed(t, errors.Join(err, s.Close(), first.Close()))
	}
	c.exits(0, "delete", "--id", "gone", "--id", "u1")

	c.says(0, "would have forgotten: 2\n  kept\n  summary\n", "forget", "--author", "ann", "--dry-run")
	c.says(0, `the collection "notes"`, "forget", "--author", "ann")
	c.says(1, `["notes"]`, "identity", "remove", "ann")
	c.says(0, "Forgotten: 1", "forget", "--author", "ann", "--collection", "notes")
	if out := c.exits(0, "forget", "--author", "ann"); strings.Contains(out, "notes") {
		t.Errorf("it still names the other collection: %s", out)
	}
	c.says(0, "Identities removed: 1", "identity", "remove", "ann")
	c.says(0, "erased from the ledger: 1", "delete", "--erase", "--where", `{"user": "u1"}`)
	if secrets, others := copies("zq7secret"), copies("bobs first"); secrets != 0 || others == 0 {
		t.Errorf("the files have %d copies of what was forgotten, and %d of another's old version", secrets, others)
	}
	c.finds("bob=unclassified taken=owner", "list")
	c.says(0, "whole", "ledger", "verify")
}

func TestPagesAndExpiry(t *testing.T) {
	c := newCLI(t)
	c.stdin = "id,text\nc,one\na,two\nb,three\n"
	c.exits(0, "add", "--file", "-", "--expires", "48h")
	out, next := c.prints(0, "list", "--limit", "2", "--newest", "--json")
	var page struct{ Cursor string }
	must.Succeed(t, json.Unmarshal([]byte(next), &page))
	c.finds("c=trusted", "list", "--newest", "--cursor", page.Cursor)
	c.says(2, "other direction", "list", "--cursor", page.Cursor)
	c.finds("b=trusted", "list", "--contains", "hre", "--max-trust", "trusted")
	c.says(2, "in the past", "add", "late", "--expires", "2020-01-01")

	// What --json prints can be added again, with its expiry.
	c.stdin = strings.ReplaceAll(out, `"expires":"`+time.Now().UTC().Add(48*time.Hour).Format("2006"), `"expires":"2020`)
	c.exits(0, "add", "--file", "-")
	c.finds("c=trusted", "list")
	c.says(0, "Swept: 2", "sweep")
}
