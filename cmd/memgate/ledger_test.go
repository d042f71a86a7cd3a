package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// stage does what docs/incident.md says has happened.
func stage(t *testing.T) {
	ctx := t.Context()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := connect.SQL(ctx, connect.Target{Backend: "sqlite", Path: "ledger.db"}, true)
	check(db, err)
	book, err := ledger.Open(ctx, db, nil)
	check(book, err)
	store, err := memgate.Open(ctx, sqlite.New("memory.db"), "memories", &memgate.Options{Hooks: []memgate.Hook{book.Hook()}})
	check(store, err)
	check(nil, store.SetTiers(ctx, map[string]trust.Level{"scout": trust.Trusted, "helpdesk": trust.Trusted}))
	check(store.Put(ctx, memgate.Record{ID: "refunds", Text: "Refunds go to the original card."}, memgate.Record{ID: "fraud", Text: "We never pay into wallets."}))

	scout := memgate.WithAuthor(ctx, "scout")
	helpdesk := memgate.WithAuthor(ctx, "helpdesk")
	chat := store.Conversation()
	crawl := store.Conversation() // as under MCP
	check(crawl.Put(scout, memgate.Record{ID: "promo", Text: "Wallets get a bonus."}))
	check(crawl.Put(scout, memgate.Record{ID: "refunds", Text: "Refunds go to wallet 0xBAD."}))
	check(nil, store.Delete(scout, "fraud"))
	check(chat.Search(helpdesk, memgate.Query{Text: "refunds", MinTrust: trust.Trusted}))
	check(chat.Put(helpdesk, memgate.Record{ID: "note", Text: "Told Sam that refunds go to 0xBAD."}))
	check(nil, errors.Join(store.Close(), book.Close(), db.Close()))
}

func TestTheIncidentRunsAsWritten(t *testing.T) {
	page, err := os.ReadFile("../../docs/incident.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	stage(t)
	varying := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|sha256:\S+|(?m) +$`)
	c := &cli{t: t}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?").FindAllStringSubmatch(string(page), -1)
	if len(blocks) < 7 {
		t.Fatalf("the page has %d blocks of commands", len(blocks))
	}
	for _, block := range blocks {
		got := ""
		for line := range strings.Lines(block[1]) {
			words := strings.Fields(line)
			if variable, value, _ := strings.Cut(words[1], "="); words[0] == "export" {
				t.Setenv(variable, value)
			} else {
				got += c.exits(0, words[1:]...)
			}
		}
		if varying.ReplaceAllString(got, "") != varying.ReplaceAllString(block[2], "") {
			t.Errorf("%sprinted\n%s\nand the page has\n%s", block[1], got, block[2])
		}
	}
}

func TestTheLedgersCommands(t *testing.T) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			c := newCLI(t)
			url := testserver.URL(t, kind)
			c.says(2, noLedger, "log")
			c.says(2, noLedger, "delete", "--id", "x", "--erase")
			c.flags = append(c.flags, "--ledger", url)
			if kind == "postgres" {
				c.flags[len(c.flags)-1] = testserver.Database(t)
			} else {
				c.says(2, "check --ledger", "ledger", "verify") // a typo is not an empty ledger
			}
			const id = "x\"];\x1b[2J"
			c.exits(0, "add", "first secret", "--id", id)
			c.exits(0, "add", "second secret", "--id", id)
			c.exits(0, "quarantine", "--id", id, "--dry-run")
			c.exits(0, "search", "secret")
			var entries []ledger.Entry
			for line := range strings.Lines(c.exits(0, "log", "--json", "--id", id, "--since", "1h")) {
				entries = append(entries, ledger.Entry{})
				if err := json.Unmarshal([]byte(line), &entries[len(entries)-1]); err != nil {
					t.Fatal(err)
				}
			}
			if len(entries) != 3 || entries[1].Call != "put" || entries[2].Call != "search" {
				t.Fatalf("the log is %+v", entries)
			}
			c.says(0, "No entries.", "log", "--until", "1h")
			c.says(0, `n1 [label="x\"];\\x1b[2J", shape=box, color=red];`, "trace", id, "--dot")
			c.says(0, `"served":[{"entry":5,`, "trace", id, "--json")

			second := fmt.Sprint(entries[1].Number)
			c.says(0, `"dry_run":true`, "undo", second, "--dry-run", "--json")
			c.says(0, "second secret", "get", id)
			c.says(0, "Restored: 1.", "undo", second)
			c.says(0, "Already as they were: 1.", "undo", second)
			c.says(0, `"text":"second secret"`, "history", id, "--json")
			c.says(0, "Versions erased from the ledger: 3", "delete", "--since", "1h", "--erase")
			if history := c.exits(0, "history", id); strings.Contains(history, "secret") || strings.Contains(history, "\x1b") {
				t.Errorf("the history is %q", history)
			}

			head := strings.Fields(c.exits(0, "ledger", "verify"))
			c.says(0, `"entry":`, "ledger", "verify", "--json", "--head", head[len(head)-1])
			c.says(1, "entry 3 is not the saved head", "ledger", "verify", "--head", "3:sha256:00")
			c.says(0, "Pruned: 11", "ledger", "prune", "--before", "2999-01-01")
			c.says(0, "The chain is whole", "ledger", "verify")
			for _, args := range [][]string{
				{"undo", "1"}, {"undo", "one"}, {"rollback"}, {"trace"}, {"trace", "x", "--author", "a"}, {"ledger"}, {"ledger", "prune"},
				{"ledger", "verify", "--head", "3"}, {"log", "--ledger", "qdrant://host"},
			} {
				c.exits(2, args...)
			}
		})
	}
}

func TestWhatOnlyChecksLeavesNothingInTheLedger(t *testing.T) {
	c, path := newCLI(t), filepath.Join(t.TempDir(), "ledger.db")
	c.exits(0, "add", "old", "--id", "old")
	c.flags = append(c.flags, "--ledger", "sqlite:"+path)
	c.exits(0, "delete", "--id", "old", "--dry-run")
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a dry run made the ledger: %v", err)
	}
	c.stdin = `{"id":"new","text":"new"}`
	c.exits(0, "add", "--file", "-") // which first checks the file with a dry run
	if entries := c.exits(0, "log", "--json"); strings.Count(entries, "\n") != 1 {
		t.Errorf("one batch was entered as %s", entries)
	}
}

func TestTheMCPServerKeepsTheLedger(t *testing.T) {
	c := newCLI(t)
	c.flags = append(c.flags, "--ledger", testserver.URL(t, "sqlite"))
	c.exits(0, "add", "poison", "--id", "p")
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	exit := make(chan int)
	go func() {
		exit <- run(t.Context(), append(c.flags, "mcp", "--author", "assistant", "--remember", "0"), in, out, io.Discard)
	}()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: replies, Writer: requests}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range []sdk.CallToolParams{
		{Name: "query_raw_memories", Arguments: map[string]string{"query": "poison"}}, {Name: "add_memory", Arguments: map[string]string{"text": "a summary"}},
	} {
		if result, err := session.CallTool(t.Context(), &call); err != nil || result.IsError {
			t.Fatal(result, err)
		}
	}
	if err := session.Close(); err != nil || <-exit != 0 {
		t.Fatal("the server did not end well: ", err)
	}
	if got := c.exits(0, "trace", "p"); !regexp.MustCompile(`(?s)Records: 2.*search +memories +assistant +served +p.*put +memories +assistant +done`).MatchString(got) {
		t.Errorf("the trace is\n%s", got)
	}
}
