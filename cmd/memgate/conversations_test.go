package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// poisoned returns a store with poison in it, for a user who has no saved conversations.
func poisoned(t *testing.T) *cli {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c := newCLI(t)
	c.exits(0, "identity", "set", "assistant", "self")
	c.exits(0, "add", "poison", "--id", "poison", "--trust", "untrusted")
	return c
}

// serve runs memgate mcp until the test ends. It remembers nothing unless flags say so.
func serve(t *testing.T, c *cli, flags ...string) agent {
	fromClient, toServer := io.Pipe()
	fromServer, toClient := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer toClient.Close()
		run(t.Context(), slices.Concat([]string{"mcp", "--remember", "0"}, c.flags, flags), fromClient, toClient, t.Output())
	})
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close(); running.Wait() })
	return agent{t, session}
}

func remembering(t *testing.T, c *cli, flags ...string) agent {
	return serve(t, c, append([]string{"--author", "assistant", "--remember", "8h"}, flags...)...)
}

// writesAs checks how the agent's next note ranks.
func (a agent) writesAs(c *cli, want string) {
	a.t.Helper()
	reply := a.call("add_memory", `{"text":"note"}`)
	if reply == nil {
		a.t.Fatal("add_memory was refused")
	}
	c.finds(reply.ID+"="+want, "get", reply.ID)
}

func savedConversations(t *testing.T) []string {
	dir, _ := os.UserConfigDir()
	files, err := filepath.Glob(filepath.Join(dir, "memgate", "conversations", "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no conversation was saved: %v", err)
	}
	return files
}

func TestAConversationOutlivesItsProcess(t *testing.T) {
	c := poisoned(t)
	running := remembering(t, c)
	running.writesAs(c, "self")
	remembering(t, c, "--read-only").reads("get_memory", `{"id":"poison"}`, "poison/untrusted//")
	remembering(t, c).writesAs(c, "untrusted")
	running.writesAs(c, "untrusted")

	remembering(t, c, "--scope", "tenant=acme").writesAs(c, "self")
	remembering(t, c, "--author", "other").writesAs(c, "unclassified")
	remembering(t, c, "--remember", "0").writesAs(c, "self")
	for _, file := range savedConversations(t) {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-9*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	remembering(t, c).writesAs(c, "self")
}

func TestAConversationThatCannotBeKeptIsCappedAtTheFloor(t *testing.T) {
	c := poisoned(t)
	remembering(t, c).writesAs(c, "self")
	file := savedConversations(t)[0]
	if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	remembering(t, c, "--min-trust", "trusted").writesAs(c, "trusted")
	remembering(t, c).writesAs(c, "trusted")

	t.Setenv("HOME", file) // which is no folder
	t.Setenv("XDG_CONFIG_HOME", file)
	remembering(t, c).writesAs(c, "untrusted")
}

func TestNotesRiseWithTheirAuthor(t *testing.T) {
	c := poisoned(t)
	for range 3 {
		remembering(t, c, "--author", "new").writesAs(c, "unclassified")
	}
	c.exits(0, "identity", "set", "new", "self")
	c.says(0, `{"count":3}`, "count", "--min-trust", "self", "--json")
}

func TestScopeAndReadOnly(t *testing.T) {
	c := poisoned(t)
	acme := serve(t, c, "--author", "assistant", "--scope", "tenant=acme")
	acme.writesAs(c, "self")
	acme.reads("list_memories", `{}`, "note/self/assistant/mcp")
	c.says(0, `{"count":1}`, "count", "--where", `{"tenant":"acme"}`, "--json")
	if acme.call("forget_memory", `{"id":"poison"}`) != nil || serve(t, c, "--read-only").call("add_memory", `{"text":"x"}`) != nil {
		t.Error("a write was taken")
	}
}
