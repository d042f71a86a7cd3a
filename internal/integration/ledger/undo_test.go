package ledger_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

func TestRollbackTakesBackAllThatIsTheAuthors(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		w, ctx := newWorld(t, "sqlite", url, memgate.Options{}), t.Context()
		for _, id := range []string{"replaced", "deleted", "updated", "since\x00"} {
			w.put("", id, "old")
		}
		w.put("eve", "earlier", "sound")
		time.Sleep(2 * time.Millisecond)
		began := time.Now()
		w.put("eve", "replaced", "bad")
		w.put("eve", "replaced", "worse")
		must.Succeed(t, w.store.Delete(w.as("eve"), "deleted"))
		must.Succeed(t, w.store.Update(w.as("eve"), "updated", object{"url": "bad"}))
		w.put("eve", "added", "bad")
		w.put("eve", "since\x00", "bad")
		later := w.put("ann", "since\x00", "mended", w.get("ann", "since\x00"))
		w.put("bot", "summary", "bad", w.get("bot", "added"))
		other := testserver.Open(t, w.h, "other", memgate.Options{IdentityCollection: w.identities, Hooks: []memgate.Hook{w.book.Hook()}})
		must.Succeed(t, errOf(other.Put(w.as("eve"), record("there", "bad"))))
		must.Succeed(t, w.store.SetTier(ctx, "eve", trust.Untrusted))

		want := ledger.Result{Restored: []string{"replaced", "deleted", "updated"}, Removed: []string{"added"}, Left: []ledger.Left{
			{Ref: ledger.Ref{Collection: "other", ID: "there"}, Reason: "is in another collection or database: roll that back too"},
			{Ref: ledger.Ref{Collection: w.name, ID: "since\x00"}, Reason: fmt.Sprint("has been changed since, by entry ", later)},
		}}
		before, entries := w.hits(), len(w.log(ledger.Filter{}))
		for _, dry := range []bool{true, false} {
			same(t, "the records, and the entries, before the real run", []any{w.hits(), len(w.log(ledger.Filter{}))}, []any{before, entries})
			got, err := w.book.Rollback(ctx, w.store, "eve", began, &ledger.UndoOptions{DryRun: dry})
			must.Succeed(t, err)
			same(t, "the result", got, want)
		}
		w.has("deleted=old/trusted earlier=sound/untrusted replaced=old/trusted since\x00=mended/untrusted summary=bad/untrusted updated=old/trusted")
		rollback := w.did(nil, nil)
		again, err := w.book.Rollback(ctx, w.store, "eve", began, nil)
		must.Succeed(t, err)
		same(t, "a second run", again, ledger.Result{Restored: []string{}, Removed: []string{}, Already: 4, Left: want.Left})

		// The trail goes on from the record that is gone.
		trace, err := w.book.Trace(ctx, w.store, "added")
		must.Succeed(t, err)
		same(t, "what was made from it", trace.Records[1:], []ledger.Traced{{Ref: ledger.Ref{Collection: w.name, ID: "summary"}, From: []ledger.Ref{{Collection: w.name, ID: "added"}}, Now: trust.Untrusted}})
		held := w.did(w.store.Quarantine(ctx, memgate.ByID("added")))
		same(t, "its holds", w.hits()["summary"].Provenance.QuarantinedBy, []string{"added"})

		w.undo(held)
		w.undo(rollback)
		same(t, "the records once the rollback is undone", w.hits(), before)
	})
}

func TestAnUndoLiftsNoLaterQuarantineOrRevocation(t *testing.T) {
	w, ctx, x := simpleWorld(t), t.Context(), memgate.ByID("x")
	added, replaced := w.put("", "x", "old"), w.put("eve", "x", "bad")
	first := w.did(w.store.Quarantine(ctx, x))
	w.did(w.store.Release(ctx, x))
	w.did(w.store.Quarantine(ctx, x))
	w.leaves(first, "since") // although the row is as that left it
	w.leaves(added, "has been changed since")
	w.has("x=bad/untrusted")
	restored := w.did(w.book.Undo(ctx, w.store, replaced, nil))
	w.has("x=old/trusted")
	w.undo(restored)
	w.has("x=bad/untrusted") // the hold has stayed on that version
	w.undo(replaced)
	w.has("x=old/trusted")
	w.did(w.store.Quarantine(ctx, x))
	same(t, "what an undo removes from quarantine", w.undo(added).Removed, []string{"x"})

	revoked := w.did(nil, w.store.SetTier(ctx, "eve", trust.Untrusted))
	again := w.did(nil, w.store.SetTier(ctx, "eve", trust.Untrusted))
	w.leaves(revoked, "has been changed since")
	w.undo(again)
	w.undo(revoked)
	w.undo(w.did(nil, w.store.SetTier(ctx, "new", trust.System)))
	tiers, err := w.plain.Identities(ctx)
	must.Succeed(t, err)
	same(t, "another store's tiers", tiers, map[string]trust.Level{"ann": trust.Owner, "bot": trust.Trusted, "eve": trust.Trusted})
}

func TestARestoredRowInheritsItsSourcesQuarantine(t *testing.T) {
	w := newWorld(t, "sqlite", testserver.URL(t, "sqlite"), memgate.Options{SealKeys: [][]byte{make([]byte, 32)}})
	w.put("eve", "claim", "bad")
	w.put("bot", "summary", "bad", w.get("bot", "claim"))
	deleted := w.did(nil, w.store.Delete(t.Context(), "summary"))
	w.did(w.store.Quarantine(t.Context(), memgate.ByID("claim")))
	w.undo(deleted)
	w.has("claim=bad/untrusted summary=bad/untrusted")
	w.did(w.store.Release(t.Context(), memgate.ByID("claim")))
	w.has("claim=bad/trusted summary=bad/trusted")
}

func TestAnUndoRepairsAndRaisesNothing(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	w.put("", "x", "old")
	replaced := w.put("", "x", "new")
	raw, err := backend.Open(ctx, w.h.Driver, w.name)
	must.Succeed(t, err)
	must.Succeed(t, raw.Patch(ctx, []driver.Row{{ID: "x", Fields: object{raw.Info.Layout.Text: "edited"}}}))
	w.leaves(replaced, "has been changed since")
	w.undo(w.did(nil, w.store.Delete(ctx, "x")))
	same(t, "a broken row that is restored", w.hits()["x"].Provenance.Reason, memgate.ReasonBroken)

	w.put("stranger", "y", "note")
	deleted := w.did(nil, w.store.Delete(ctx, "y"))
	must.Succeed(t, w.store.SetTier(ctx, "stranger", trust.Owner))
	w.leaves(deleted, "ranked unclassified then, and would rank owner now")
}

func TestAnUndoTakesBackAWholeCall(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	records := []memgate.Record{record("source", "x")}
	w.did(w.store.Put(ctx, records...))
	records = slices.Repeat([]memgate.Record{record("", "x", w.get("", "source"))}, 1100)
	put := w.did(w.store.Put(ctx, records...))
	before := w.hits()
	last := w.did(w.store.Quarantine(ctx, memgate.ByID("source")))
	same(t, "the records that undoing the quarantine's last entry restores", len(w.undo(last).Restored), 1101)
	same(t, "they are as they were", reflect.DeepEqual(w.hits(), before), true)
	same(t, "the records that undoing the put removes", len(w.undo(put).Removed), 1100)
}

func TestWrongUndosAreInvalid(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	put := w.put("", "x", "text")
	read := w.did(w.get("", "x"), nil)
	refused(t, errOf(w.book.Undo(ctx, w.store, read, nil)), memgate.ErrInvalid, "is not a change")
	refused(t, errOf(w.book.Undo(ctx, w.store, 999, nil)), memgate.ErrInvalid, "is not a change")
	refused(t, errOf(w.book.Undo(ctx, w.plain, put, nil)), memgate.ErrInvalid, "lacks this ledger's hook")
	refused(t, errOf(w.book.Rollback(ctx, w.store, "", time.Time{}, nil)), memgate.ErrInvalid, "the author is empty")
	other := testserver.Open(t, w.h, "other", memgate.Options{Hooks: []memgate.Hook{w.book.Hook()}})
	refused(t, errOf(w.book.Undo(ctx, other, put, nil)), memgate.ErrInvalid, "open that one")
	w.has("x=text/trusted")
}

func TestAnUndoThatHasBeenBuiltOnIsLeft(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	w.put("", "x", "first")
	second, third := w.put("", "x", "second"), w.put("", "x", "third")
	undone := w.did(w.book.Undo(ctx, w.store, third, nil))
	w.undo(second)
	w.leaves(undone, "has been changed since")
	w.has("x=first/trusted")
}
