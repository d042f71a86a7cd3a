package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) {
	if plan := os.Getenv(victimVariable); plan != "" {
		victim(plan)
	}
	testserver.Main(m)
}

type object = map[string]any

func errOf[T any](_ T, err error) error { return err }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func refused(t *testing.T, err, kind error, says string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %v with %q", err, kind, says)
	}
}

// onBoth runs f with the URL of a new ledger of each kind.
func onBoth(t *testing.T, f func(t *testing.T, url string)) {
	t.Run("sqlite", func(t *testing.T) { f(t, testserver.URL(t, "sqlite")) })
	t.Run("postgres", func(t *testing.T) { f(t, testserver.URL(t, "postgres")+"&schema="+testserver.Create(t, "SCHEMA")) })
}

func openLedger(tb testing.TB, url string, opts *ledger.Options) (*ledger.Ledger, *sql.DB) {
	tb.Helper()
	target, err := connect.Parse(url)
	must.Succeed(tb, err)
	if schema := target.Params.Get("schema"); schema != "" { // for the tests' own statements too
		target.DSN += "&search_path=" + schema
	}
	db, err := connect.SQL(tb.Context(), target, true)
	must.Succeed(tb, err)
	book, err := ledger.Open(tb.Context(), db, opts)
	must.Succeed(tb, err)
	tb.Cleanup(func() { _, _ = book.Close(), db.Close() })
	return book, db
}

// A world is a collection and its ledger. ann is an owner, and bot and eve are trusted.
type world struct {
	t                *testing.T
	h                conformance.Harness
	name, identities string
	book             *ledger.Ledger
	db               *sql.DB
	store            *memgate.Store
	plain            *memgate.Store // with no hook
}

func newWorld(t *testing.T, backend, ledgerURL string, opts memgate.Options) world {
	w := world{t: t, h: testserver.Dial(t, testserver.URL(t, backend)).Harness}
	w.name, w.identities = testserver.Scratch(t, w.h), testserver.Scratch(t, w.h)
	w.book, w.db = openLedger(t, ledgerURL, &ledger.Options{SealKeys: opts.SealKeys})
	opts.IdentityCollection, opts.IdentityRefresh = w.identities, time.Nanosecond
	w.plain = testserver.Open(t, conformance.Harness{Driver: harness.WithoutSettings(w.h.Driver)}, w.name, opts)
	opts.Hooks = append([]memgate.Hook{w.book.Hook()}, opts.Hooks...)
	w.store = testserver.Open(t, w.h, w.name, opts)
	must.Succeed(t, w.plain.SetTiers(t.Context(), map[string]trust.Level{"ann": trust.Owner, "bot": trust.Trusted, "eve": trust.Trusted}))
	return w
}

func simpleWorld(t *testing.T) world {
	return newWorld(t, "sqlite", testserver.URL(t, "sqlite"), memgate.Options{})
}

func (w world) as(author string) context.Context {
	if author == "" {
		return w.t.Context()
	}
	return memgate.WithAuthor(w.t.Context(), author)
}

func record(id, text string, sources ...memgate.Hit) memgate.Record {
	return memgate.Record{ID: id, Text: text, Vector: []float32{0.6, 0.8}, Sources: sources}
}

// put returns the number of its entry.
func (w world) put(author, id, text string, sources ...memgate.Hit) int64 {
	w.t.Helper()
	return w.did(w.store.Put(w.as(author), record(id, text, sources...)))
}

// did returns the number of the last entry, after a call that must succeed.
func (w world) did(_ any, err error) int64 {
	w.t.Helper()
	must.Succeed(w.t, err)
	log := w.log(ledger.Filter{})
	return log[len(log)-1].Number
}

func (w world) log(f ledger.Filter) (entries []ledger.Entry) {
	w.t.Helper()
	for e, err := range w.book.Log(w.t.Context(), f) {
		must.Succeed(w.t, err)
		entries = append(entries, e)
	}
	return entries
}

func (w world) get(author, id string) memgate.Hit {
	w.t.Helper()
	hits, err := w.store.Get(w.as(author), memgate.Selection{}, id)
	must.Succeed(w.t, err)
	if len(hits) != 1 {
		w.t.Fatalf("there is no record %s", id)
	}
	return hits[0]
}

func (w world) hits() map[string]memgate.Hit {
	w.t.Helper()
	all := map[string]memgate.Hit{}
	for h, err := range w.plain.List(w.t.Context(), memgate.Selection{}) {
		must.Succeed(w.t, err)
		all[h.ID] = h
	}
	return all
}

// has checks every record, as id=text/trust.
func (w world) has(want string) {
	w.t.Helper()
	var got []string
	for id, h := range w.hits() {
		got = append(got, fmt.Sprintf("%s=%s/%s", id, h.Text, h.Trust))
	}
	slices.Sort(got)
	same(w.t, "the records", strings.Join(got, " "), want)
}

func (w world) undo(entry int64) ledger.Result {
	w.t.Helper()
	r, err := w.book.Undo(w.t.Context(), w.store, entry, nil)
	must.Succeed(w.t, err)
	return r
}

// leaves checks that an undo has done nothing, for a reason.
func (w world) leaves(entry int64, reason string) {
	w.t.Helper()
	if r := w.undo(entry); len(r.Restored)+len(r.Removed) > 0 || len(r.Left) == 0 || !strings.Contains(r.Left[0].Reason, reason) {
		w.t.Errorf("undo %d gave %+v, want it left because it %s", entry, r, reason)
	}
}

// brief returns each entry as call/author/outcome/ids.
func brief(entries []ledger.Entry) (lines []string) {
	for _, e := range entries {
		var ids []string
		for _, r := range e.Records {
			ids = append(ids, r.ID)
		}
		slices.Sort(ids)
		lines = append(lines, fmt.Sprintf("%s/%s/%s/%s", e.Call, e.Author, e.Outcome, strings.Join(ids, ",")))
	}
	return lines
}
