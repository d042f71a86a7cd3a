package ledger_test

import (
	"database/sql/driver"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
)

// putsRead counts the entries of a put that have gone through the SQL function counted.
var putsRead atomic.Int64

func init() {
	sqlite.MustRegisterScalarFunction("counted", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		if body, _ := args[0].(string); strings.Contains(body, `"call":"put"`) {
			putsRead.Add(1)
		}
		return args[0], nil
	})
}

func TestARollbackDoesNotReadAnEntryAgainForEachBatch(t *testing.T) {
	w := simpleWorld(t)
	w.did(w.store.Put(w.as("eve"), slices.Repeat([]memgate.Record{record("", "text")}, 501)...))
	w.exec(`ALTER TABLE memgate_ledger RENAME TO entries; CREATE VIEW memgate_ledger AS SELECT n, at, counted(body) AS body, hash FROM entries`)
	putsRead.Store(0)
	r, err := w.book.Rollback(t.Context(), w.store, "eve", time.Time{}, &ledger.UndoOptions{DryRun: true})
	must.Succeed(t, err)
	same(t, "the records to remove", len(r.Removed), 501)
	same(t, "the reads, to look for copies, to choose the entry and to take it back", putsRead.Load(), 3)
}
