package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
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

func TestAConversationOutlivesItsProcess(t *testing.T) {
	c := poisoned(t)
	c.says(0, "No conversations.", "conversations")
	running := remembering(t, c)
	remembering(t, c, "--read-only").reads("get_memory", `{"id":"poison"}`, "poison/untrusted//")
	running.writesAs(c, "self")
	remembering(t, c).reads("get_memory", `{"id":"poison"}`, "poison/untrusted//")
	remembering(t, c).writesAs(c, "untrusted")
	running.writesAs(c, "untrusted")
	remembering(t, c, "--scope", "tenant=acme").writesAs(c, "self")
	remembering(t, c, "--author", "other").writesAs(c, "unclassified")
	remembering(t, c, "--remember", "0").writesAs(c, "self")

	c.says(0, `{"name":"mcp","author":"assistant","scope":{"tenant":"acme"},"used":`, "conversations", "--scope", "tenant=acme", "--json")
	c.says(2, "no such conversation", "conversations", "end", "other")
	c.says(2, "2 conversations have that name", "conversations", "end", "mcp", "--author", "assistant")
	c.says(0, "Conversations ended: 2", "conversations", "end", "mcp", "--author", "assistant", "--all")
	c.says(0, "mcp   other", "conversations")
	running.writesAs(c, "self")
}

// leaveFile puts a state where the release kept the assistant's conversation.
func leaveFile(t *testing.T, c *cli, state []byte, age time.Duration) string {
	a := &app{}
	a.store, a.collection = c.flags[slices.Index(c.flags, "--store")+1], "memories"
	path, _, err := a.conversationFiles("assistant", map[string]string{})
	must.Succeed(t, err)
	must.Succeed(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, state, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-age))))
	return path
}

func TestTheReleasesConversationFileIsTakenOver(t *testing.T) {
	s, err := memgate.Open(t.Context(), sqlite.New(filepath.Join(t.TempDir(), "other.db")), "memories", nil)
	must.Succeed(t, err)
	saved := s.Conversation()
	must.Succeed(t, errors.Join(saved.ObserveLevel(trust.External), s.Close()))
	for _, file := range []struct {
		state []byte
		age   time.Duration
		want  string
	}{{saved.Save(), time.Hour, "external"}, {saved.Save(), 9 * time.Hour, "self"}, {[]byte("{"), time.Hour, "trusted"}} {
		c := poisoned(t)
		path := leaveFile(t, c, file.state, file.age)
		remembering(t, c, "--min-trust", "trusted").writesAs(c, file.want)
		if _, err := os.Stat(path); err == nil {
			t.Error("the file is still there")
		}
		remembering(t, c).writesAs(c, file.want)
	}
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
