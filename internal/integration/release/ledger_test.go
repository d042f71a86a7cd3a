package release

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
)

// openLedger returns a database's ledger and its notes. The chain must hold the
// release's head, both now and after whatever the test adds to it.
func openLedger(t *testing.T, db database) (*ledger.Ledger, notes) {
	t.Helper()
	book, err := ledger.Open(t.Context(), db.ledger, &ledger.Options{SealKeys: db.keys})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, book.Close()) })
	head := verify(t, db, book)
	if head.Entry != 133 {
		t.Errorf("the head is entry %d, want 133", head.Entry)
	}
	return book, notesAsReleased(t, db.open(t, "notes", book.Hook()), db.sealed())
}

func verify(t *testing.T, db database, book *ledger.Ledger) ledger.Head {
	t.Helper()
	var saved ledger.Head
	must.Succeed(t, json.Unmarshal(db.file(t, "head.json"), &saved))
	head, err := book.Verify(t.Context(), saved)
	must.Succeed(t, err)
	return head
}

// The entries that the tests take back. Every database has the same numbers.
const (
	deleteTalk2      = 20
	quarantineRumour = 31
	lowerClaim       = 68
	quarantineRight  = 96
	deleteGone       = 108
	revokeMole       = 127
	deleteSecret     = 131
)

func wantStrings(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestTheLedgerTellsWhatHappened(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		book, n := openLedger(t, db)
		var calls []string
		for e, err := range book.Log(t.Context(), ledger.Filter{Author: "mole"}) {
			must.Succeed(t, err)
			calls = append(calls, e.Call+" "+e.Records[0].ID+": "+string(e.Outcome))
		}
		wantStrings(t, "the mole's calls", calls, "put refunds: done", "delete fraud: done", "put faq: refused")

		versions, err := book.History(t.Context(), n.store, "refunds")
		must.Succeed(t, err)
		var texts []string
		for _, v := range versions {
			texts = append(texts, v.Caller+": "+v.Text)
		}
		wantStrings(t, "the history of refunds", texts, ": text of refunds", "mole: poison")

		trace, err := book.TraceAuthor(t.Context(), n.store, "mole")
		must.Succeed(t, err)
		var traced []string
		for _, r := range trace.Records {
			traced = append(traced, r.ID)
		}
		slices.Sort(traced)
		wantStrings(t, "the mole's trace", traced, "advice", "promo", "refunds")
		if len(trace.Afterwards) != 1 || trace.Afterwards[0].Author != "agent" {
			t.Errorf("the readers' changes are %+v", trace.Afterwards)
		}
	})
}

func TestTheReleasesChangesCanBeUndone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		book, n := openLedger(t, db)
		undo := func(entry int64, restored ...string) ledger.Result {
			t.Helper()
			result, err := book.Undo(t.Context(), n.store, entry, nil)
			must.Succeed(t, err)
			slices.Sort(result.Restored)
			wantStrings(t, "restored", result.Restored, restored...)
			return result
		}

		undo(quarantineRumour, "gossip-1", "gossip-2", "rumour")
		n.setHeld(false, "gossip-1", "gossip-2", "rumour")
		n.check("undoing a quarantine")

		undo(quarantineRight, "both", "right")
		n.setHeld(false, "right")
		n.check("undoing the second of two quarantines")

		undo(lowerClaim, "claim", "from claim")
		n.ranks["claim"] = rank{"peer-trusted", "author"}
		n.ranks["from claim"] = rank{"peer-trusted", "label"}
		n.check("undoing a lowering")

		undo(deleteTalk2, "talk-2")
		n.ranks["talk-2"] = rank{"peer-trusted", "label"}
		n.quarantineReaches(memgate.ByID("talk-2"), "talk-2", "talk-3a", "talk-3b", "talk-4", "talk-5")

		undo(deleteGone, "gone")
		n.ranks["gone"] = rank{"peer-trusted", "author"}
		n.setHeld(true, "gone")
		n.check("undoing the deletion of a held record")
		n.release(memgate.ByID("gone"), "gone", "orphan")

		erased := undo(deleteSecret)
		if len(erased.Left) != 1 {
			t.Errorf("undoing the deletion of an erased record gives %+v", erased)
		}

		_, err := book.Undo(t.Context(), n.store, revokeMole, nil)
		must.Succeed(t, err)
		n.ranks["refunds"] = rank{"trusted", "label"} // it took the label of the record that it replaced
		n.ranks["promo"] = rank{"trusted", "author"}
		n.ranks["advice"] = rank{"trusted", "label"}
		n.check("undoing a revocation")
		verify(t, db, book)
	})
}

func TestAnAuthorsChangesCanBeRolledBack(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		book, n := openLedger(t, db)
		_, err := book.Rollback(t.Context(), n.store, "mole", time.Time{}, nil)
		must.Succeed(t, err)
		delete(n.ranks, "promo")
		n.ranks["refunds"] = rank{"trusted", "label"}
		n.ranks["fraud"] = rank{"trusted", "label"}
		n.check("the rollback")
		fraud := get(t, n.store, "fraud")
		if fraud.Text != "text of fraud" || !slices.Equal(fraud.Vector, []float32{1, 0.8125, 0.5}) {
			t.Errorf("the deleted record came back as %+v", fraud)
		}
		verify(t, db, book)
	})
}
