package ledger

// These tests need no database. Those that do are in internal/integration/ledger,
// since go mod tidy would fetch a SQL driver that is imported here for every user.

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
)

var noon = time.Date(2026, 3, 3, 12, 0, 0, 0, time.UTC)

func keyring(letter string) stamp.Keyring {
	return stamp.NewKeyring([][]byte{bytes.Repeat([]byte(letter), 32)})
}

// put returns entry 7, in which ann replaces eve's note with one that is made from bob's page.
func put() *body {
	written := State{Author: "ann", SourceAuthors: []string{"bob"}, Sources: []Ref{{"memories", "page"}}}
	return &body{Version: formatVersion, Rows: []string{"hash"}, Entry: Entry{
		Number: 7, Time: noon, Call: "put", Collection: "memories", Author: "ann", PartOf: 5,
		Records: []Record{{ID: "note", State: written, Before: State{Author: "eve"}}},
	}}
}

func TestOpenRefusesBadArguments(t *testing.T) {
	_, noDatabase := Open(t.Context(), nil, nil)
	_, shortKey := Open(t.Context(), &sql.DB{}, &Options{SealKeys: [][]byte{[]byte("short")}})
	if !errors.Is(noDatabase, memgate.ErrInvalid) || !errors.Is(shortKey, memgate.ErrInvalid) {
		t.Errorf("got %v and %v", noDatabase, shortKey)
	}
}

func TestOnlyAnEntryThatIsAsItWasWrittenIsDecoded(t *testing.T) {
	l := &Ledger{keys: keyring("k"), requiresSeals: true}
	data, err := json.Marshal(put())
	must.Succeed(t, err)
	text, at := string(data), noon.UnixMilli()
	seal := func(text string) string { return l.keys.Current().Sign(signed(text)) }
	got, err := l.decode(7, at, text, seal(text))
	must.Succeed(t, err)
	if got.Records[0].Before.Author != "eve" {
		t.Errorf("got %+v", got)
	}

	extraRow := strings.Replace(text, `["hash"]`, `["hash",""]`, 1)
	for name, c := range map[string]struct {
		n, at            int64
		text, hash, want string
	}{
		"another text":      {7, at, strings.ReplaceAll(text, "eve", "bob"), seal(text), "has been edited"},
		"another time":      {7, at + 1, text, seal(text), "has been edited"},
		"another number":    {8, at, text, seal(text), "has been moved"},
		"no seal":           {7, at, text, stamp.Signer{}.Sign(signed(text)), "has no key"},
		"another key":       {7, at, text, keyring("o").Current().Sign(signed(text)), "a key that was not given"},
		"too many old rows": {7, at, extraRow, seal(extraRow), "has been edited"},
	} {
		_, err := l.decode(c.n, c.at, c.text, c.hash)
		if !errors.Is(err, ErrBroken) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want ErrBroken with %q", name, err, c.want)
		}
	}
}

func TestAnEntryHasAKeyForAllThatItIsLookedUpBy(t *testing.T) {
	read := &body{Entry: Entry{Author: "ann", Outcome: Served, Records: []Record{{ID: "note"}}}}
	for b, want := range map[*body][]int64{
		read: {keyOf("s", "note"), keyOf("r", "ann")},
		put(): {
			keyOf("c", "note"), keyOf("w", "ann"), keyOf("p", "5"),
			keyOf("a", "ann"), keyOf("a", "bob"), keyOf("a", "eve"), keyOf("f", "page"),
		},
		{Entry: Entry{Call: callOutcome}, Of: 7}: {keyOf("e", "7")},
	} {
		slices.Sort(want)
		if !slices.Equal(b.keys(), want) {
			t.Errorf("%+v has the keys %v, want %v", b.Entry, b.keys(), want)
		}
	}
}

func TestAFilterMatchesOnEveryFieldThatIsSet(t *testing.T) {
	for f, want := range map[Filter]bool{
		{}: true,
		{Collection: "memories", ID: "note", Author: "ann", Since: noon}: true,
		{Since: noon.Add(time.Microsecond)}:                              true, // entries have whole milliseconds
		{Since: noon.Add(time.Millisecond)}:                              false,
		{Until: noon}:                                                    false,
		{Collection: "other"}:                                            false,
		{ID: "page"}:                                                     false,
		{Author: "eve"}:                                                  false,
	} {
		if f.matches(put()) != want {
			t.Errorf("%+v: want %v", f, want)
		}
	}
}

func TestTheVerifierFollowsOnlyAnUnbrokenChain(t *testing.T) {
	entry := func(n int64, previous string) *body { return &body{Entry: Entry{Number: n}, Previous: previous} }
	for _, c := range []struct {
		next       *body
		hash, want string
	}{
		{entry(2, "one"), "two", ""},
		{entry(3, "one"), "two", "entry 2 is missing"},
		{entry(2, "other"), "two", "entry 1 has been rewritten"},
		{entry(2, "one"), "other", "entry 2 is not the saved head"},
	} {
		v := verifier{saved: []Head{{2, "two"}}}
		must.Succeed(t, v.link(entry(1, ""), "one"))
		err := v.link(c.next, c.hash)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAReadWaitsWhileTheQueueIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue()
		large := &draft{body: body{Entry: Entry{Records: make([]Record, maxQueued)}}}
		healthy := func() error { return nil }
		must.Succeed(t, q.addRead(t.Context(), large, healthy))
		result := make(chan error, 1)
		startRead := func(ctx context.Context) {
			go func() { result <- q.addRead(ctx, large, healthy) }()
			synctest.Wait()
			if len(result) > 0 {
				t.Fatalf("the read did not wait: %v", <-result)
			}
		}

		startRead(t.Context())
		q.drop(1)
		must.Succeed(t, <-result)

		ctx, cancel := context.WithCancel(t.Context())
		startRead(ctx)
		cancel()
		cancelled := <-result
		startRead(t.Context())
		q.close()
		closed := <-result
		if !errors.Is(cancelled, context.Canceled) || !errors.Is(closed, memgate.ErrUnavailable) || len(q.peek()) != 1 {
			t.Errorf("the reads ended with %v and %v, and left %d in the queue", cancelled, closed, len(q.peek()))
		}
	})
}

func TestRefusalsPastTheRateAreCounted(t *testing.T) {
	q := newQueue()
	for range maxRefusals + 3 {
		q.addRefusal(&draft{})
	}
	q.tick()
	q.addRefusal(&draft{}) // the tick has made room
	queued := q.peek()
	if len(queued) != maxRefusals+2 {
		t.Fatalf("the queue has %d entries, want %d", len(queued), maxRefusals+2)
	}
	count := queued[maxRefusals]
	if count.Call != "refusals" || count.Count != 3 {
		t.Errorf("the count is %+v", count.Entry)
	}
}

func TestAFailureIsLoggedOnceAndDoesNotLastUntried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		h := health{log: slog.New(slog.NewTextHandler(&log, nil))}
		h.note(sql.ErrConnDone)
		h.note(sql.ErrConnDone)
		failure := h.failure()
		time.Sleep(failureLasts + time.Second)
		if !errors.Is(failure, sql.ErrConnDone) || h.failure() != nil {
			t.Errorf("the failure was %v, and then %v", failure, h.failure())
		}
		h.note(nil)
		h.note(nil)
		if strings.Count(log.String(), "cannot be written") != 1 || strings.Count(log.String(), "written again") != 1 {
			t.Errorf("the log has %s", &log)
		}
	})
}
