package ledger_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

func (w world) trace(s ledger.Subject) (served []string, records map[string]trust.Level) {
	w.t.Helper()
	trace, err := w.book.TraceOf(w.t.Context(), w.store, s)
	must.Succeed(w.t, err)
	records = map[string]trust.Level{}
	for _, r := range trace.Records {
		records[r.ID] = r.Now
	}
	return brief(trace.Served), records
}

func TestATraceHasOnlyTheVersionInQuestion(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	w.put("eve", "faq", "sound")
	sound := w.get("early", "faq")
	w.put("bot", "sound note", "x", sound)
	w.get("early", "sound note")
	time.Sleep(2 * time.Millisecond)
	began := time.Now()
	w.put("eve", "faq", "bad")
	w.get("first", "faq")
	w.put("eve", "faq", "bad") // as a sync job does
	w.put("bot", "bad note", "x", w.get("second", "faq"))
	w.put("bot", "late but sound", "x", sound)
	must.Succeed(t, w.store.Update(w.as("eve"), "faq", map[string]any{"n": 1}))
	w.get("third", "bad note")

	bad := []string{"get/first/served/faq", "get/second/served/faq", "get/third/served/bad note"}
	for what, s := range map[string]ledger.Subject{"by default": {ID: "faq"}, "since": {ID: "faq", Since: began}} {
		served, records := w.trace(s)
		same(t, "the reads, "+what, served, bad)
		same(t, "the records, "+what, records, map[string]trust.Level{"faq": trust.Trusted, "bad note": trust.Trusted})
	}
	served, _ := w.trace(ledger.Subject{Author: "eve", Since: began})
	same(t, "the reads of an author's latest", served, bad)
	served, records := w.trace(ledger.Subject{ID: "faq", Version: sound.Provenance.Version})
	same(t, "the reads of the sound version", served, []string{"get/early/served/faq", "get/early/served/sound note"})
	same(t, "its records", records, map[string]trust.Level{"faq": "", "sound note": trust.Trusted, "late but sound": trust.Trusted})

	_, err := w.book.Rollback(ctx, w.store, "eve", began, nil)
	must.Succeed(t, err)
	w.get("afterwards", "faq")
	served, records = w.trace(ledger.Subject{ID: "faq"})
	same(t, "the reads after a rollback", served, bad)
	same(t, "the records then", records, map[string]trust.Level{"faq": "", "bad note": trust.Trusted})
	refused(t, errOf(w.book.TraceOf(ctx, w.store, ledger.Subject{ID: "faq", Version: "other"})), memgate.ErrInvalid, "its history")
}

func TestARollbackOfOneRecord(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	w.did(w.store.Put(ctx, record("a", "first"), record("b", "first")))
	time.Sleep(2 * time.Millisecond)
	began := time.Now()
	w.put("eve", "a", "second")
	w.did(w.store.Put(w.as("eve"), record("a", "third"), record("b", "third")))
	rollBack := func(author string, since time.Time, id string) {
		t.Helper()
		must.Succeed(t, errOf(w.book.Rollback(ctx, w.store, author, since, &ledger.UndoOptions{ID: id})))
	}
	for range 2 {
		rollBack("", time.Time{}, "a")
		w.has("a=second/trusted b=third/trusted")
	}
	rollBack("bot", time.Time{}, "a")
	w.has("a=second/trusted b=third/trusted")
	rollBack("", began, "a")
	w.has("a=first/trusted b=third/trusted")
	rollBack("eve", time.Time{}, "b")
	w.has("a=first/trusted b=first/trusted")
}

// In a bubble the clock says 2000, so the reader there is on a machine that is years behind the others.
func TestATraceNeedsNoClocksToAgree(t *testing.T) {
	url := testserver.Database(t)
	w := newWorld(t, "sqlite", url, memgate.Options{})
	w.put("bot", "before", "x")
	w.put("eve", "faq", "bad")
	put := w.log(ledger.Filter{ID: "faq"})[0]
	time.Sleep(50 * time.Millisecond)
	synctest.Test(t, func(t *testing.T) {
		slow, _ := openLedger(t, url, nil)
		read := memgate.Call{Name: "get", Backend: put.Backend, Collection: put.Collection, Store: put.Store, Author: "bot"}
		must.Succeed(t, slow.Hook().Serve(t.Context(), read, []memgate.Version{{ID: "faq", Digest: put.Records[0].Digest}}))
		must.Succeed(t, slow.Flush(t.Context()))
	})
	w.put("bot", "after", "x")

	trace, err := w.book.TraceOf(t.Context(), w.store, ledger.Subject{ID: "faq", Since: time.Now().Add(-time.Hour)})
	must.Succeed(t, err)
	same(t, "the reads", brief(trace.Served), []string{"get/bot/served/faq"})
	same(t, "the changes afterwards", brief(trace.Afterwards), []string{"put/bot/done/after"})
	copies, err := w.book.CopiesOf(t.Context(), w.store, time.Hour, ledger.Subject{ID: "faq"})
	must.Succeed(t, err)
	same(t, "the copies within an hour", len(copies), 1)
}
