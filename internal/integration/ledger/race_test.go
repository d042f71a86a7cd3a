package ledger_test

import (
	"context"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// SQLite refuses the undo's whole batch, and the others skip the one row.
func TestAnUndoLeavesARecordThatIsWrittenMeanwhile(t *testing.T) {
	for _, backend := range []string{"sqlite", "qdrant", "chroma"} {
		t.Run(backend, func(t *testing.T) {
			var meanwhile func()
			interrupt := memgate.Hook{Change: func(context.Context, memgate.Call, []memgate.Change) (func(error), error) {
				if f := meanwhile; f != nil {
					meanwhile = nil
					f()
				}
				return nil, nil
			}}
			w := newWorld(t, backend, testserver.URL(t, "sqlite"), memgate.Options{Hooks: []memgate.Hook{interrupt}})
			w.did(w.store.Put(w.as("bot"), record("a", "old"), record("b", "old"), record("c", "old")))
			deleted := w.did(nil, w.store.Delete(w.as("bot"), "a", "b", "c"))

			other := testserver.Open(t, w.h, w.name, memgate.Options{IdentityCollection: w.identities})
			meanwhile = func() { must.Succeed(t, errOf(other.Put(w.as("ann"), record("b", "new")))) }
			if r := w.undo(deleted); len(r.Restored) != 2 || len(r.Left) != 1 || r.Left[0].ID != "b" {
				t.Errorf("got %+v, want a and c restored, and b left", r)
			}
			w.has("a=old/trusted b=new/owner c=old/trusted")
		})
	}
}
