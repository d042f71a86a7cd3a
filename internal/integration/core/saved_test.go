package core_test

import (
	"bytes"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// The files pin the first version of an export and of a saved conversation. They never change.
var savedKey = bytes.Repeat([]byte{1}, 32)

func TestTheGoldenExportAndConversationAreRead(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), &memgate.Options{SealKeys: [][]byte{savedKey}})
	export, err := os.ReadFile("../../../testdata/export.jsonl")
	must.Succeed(t, err)
	// An editor on Windows may add a byte order mark and carriage returns.
	saved := append([]byte("\uFEFF"), bytes.ReplaceAll(export, []byte("\n"), []byte("\r\n\r\n"))...)
	_, err = s.Import(t.Context(), bytes.NewReader(saved), &memgate.ImportOptions{Tiers: true})
	must.Succeed(t, err)
	if got := levels(t, s); !maps.Equal(got, map[string]trust.Level{"rule": trust.Owner, "tip": trust.External, "note": trust.External, "held": trust.Untrusted}) {
		t.Errorf("got %v", got)
	}

	state, err := os.ReadFile("../../../testdata/conversation.json")
	must.Succeed(t, err)
	c, err := s.Resume(state)
	must.Succeed(t, err)
	if level, because, err := c.Trust(t.Context()); level != trust.External || len(because) != 1 || because[0].ID != "tip" || err != nil {
		t.Errorf("got %s, %v, %v", level, because, err)
	}
}

func TestSinceAndUntilDoNotOverlap(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	write(t, s, "", "note", trust.Owner)
	at := get(t, s, "note").Provenance.Time
	for later, want := range map[time.Duration][2]int{0: {1, 0}, time.Millisecond: {0, 1}} {
		since, err := s.Count(t.Context(), memgate.Selection{Where: memgate.Since(at.Add(later))})
		must.Succeed(t, err)
		until, err := s.Count(t.Context(), memgate.Selection{Where: memgate.Until(at.Add(later))})
		if got := [2]int{since, until}; got != want || err != nil {
			t.Errorf("%v after the write: got %v, %v", later, got, err)
		}
	}
}

func TestAConversationThatIsResumedForEachNoteCitesThemAsOne(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	state := s.Conversation().Save()
	for _, id := range []string{"a", "b", "c", "d"} {
		c, err := s.Conversation().Resume(state)
		must.Succeed(t, err)
		write(t, c, "", id, trust.Owner)
		state = c.Save()
	}
	if sources := get(t, s, "d").Provenance.Sources; len(sources) != 1 {
		t.Errorf("the last note cites %v", sources)
	}
	must.Succeed(t, s.Delete(t.Context(), "b"))
	if n, err := s.Quarantine(t.Context(), memgate.ByID("a")); n != 3 || err != nil {
		t.Errorf("quarantined %d: %v", n, err)
	}
}
