package main

import (
	"errors"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// stageCopies has programs that name no sources copy a poisoned page, in two steps.
func stageCopies(t *testing.T) *cli {
	t.Chdir(t.TempDir())
	ctx := t.Context()
	db, err := connect.SQL(ctx, connect.Target{Backend: "sqlite", Path: "ledger.db"}, true)
	must.Succeed(t, err)
	book, err := ledger.Open(ctx, db, nil)
	must.Succeed(t, err)
	store, err := memgate.Open(ctx, sqlite.New("memory.db"), "memories", &memgate.Options{Hooks: []memgate.Hook{book.Hook()}})
	must.Succeed(t, err)
	must.Succeed(t, store.SetTiers(ctx, map[string]trust.Level{"sync": trust.Trusted, "app": trust.Trusted, "digest": trust.Trusted, "other": trust.Trusted}))
	put := func(author, id string) {
		_, err := store.Put(memgate.WithAuthor(ctx, author), memgate.Record{ID: id, Text: id})
		must.Succeed(t, err)
		time.Sleep(2 * time.Millisecond) // the ledger's unit of time is one
	}
	get := func(author, id string) {
		_, err := store.Get(memgate.WithAuthor(ctx, author), memgate.Selection{}, id)
		must.Succeed(t, err)
		time.Sleep(2 * time.Millisecond)
	}
	put("app", "before")
	put("sync", "poison")
	get("app", "poison")
	put("app", "copy")
	put("other", "apart")
	get("digest", "copy")
	put("digest", "second")
	must.Succeed(t, errors.Join(store.Close(), book.Close(), db.Close()))
	return &cli{t: t, flags: []string{"--store", "sqlite:memory.db", "--ledger", "sqlite:ledger.db"}}
}

func TestWhatWasWrittenAfterAReadIsCountedAndCanBeHeld(t *testing.T) {
	c := stageCopies(t)
	c.says(0, "Records that may be copies: 2.", "trace", "--author", "sync")
	c.says(0, "Records that may be copies: 2.", "rollback", "--author", "sync", "--dry-run")
	c.says(2, "either --id or --author", "quarantine", "--contains", "poison", "--after-reading", "1h")
	c.says(0, "Written after such a read: 0", "quarantine", "--id", "poison", "--after-reading", "1ms", "--dry-run")
	c.says(0, "Quarantined: 3\nWritten after such a read: 2", "quarantine", "--id", "poison", "--after-reading", "1h")
	c.finds("apart=trusted before=trusted", "list", "--min-trust", "trusted")
	c.says(0, "Released: 3", "release", "--id", "poison", "--after-reading", "1h")

	c.exits(0, "rollback", "--author", "sync")
	c.says(0, "Quarantined: 2", "quarantine", "--author", "sync", "--after-reading", "1h")
}
