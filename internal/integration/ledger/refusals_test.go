package ledger_test

import (
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
)

func TestTheLogHasEveryRefusalAtOnce(t *testing.T) {
	w := simpleWorld(t)
	w.put("", "x", "text")
	for range 20 {
		refused(t, errOf(w.store.Put(w.as("stranger"), record("x", "lie"))), memgate.ErrProtected, "")
	}
	var refusals int64
	for _, e := range w.log(ledger.Filter{}) {
		if e.Outcome == ledger.Refused {
			refusals += max(e.Count, 1)
		}
	}
	same(t, "the refusals", refusals, 20)
}
