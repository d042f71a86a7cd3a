package ledger_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
)

// bulky returns a world whose ledger has some MiB of old rows, which take a prune more than one step.
func bulky(t *testing.T, url string) world {
	w := newWorld(t, "sqlite", url, memgate.Options{})
	r := record("x", strings.Repeat(".", 500_000))
	for range 8 {
		w.did(w.store.Put(w.as("ann"), r))
	}
	return w
}

func (w world) number(query string) (n int64) {
	w.t.Helper()
	must.Succeed(w.t, w.db.QueryRowContext(w.t.Context(), query).Scan(&n))
	return n
}

func (w world) pruneAll() error {
	return errOf(w.book.Prune(w.t.Context(), time.Now().Add(time.Hour)))
}

func TestPruningAFullFileGivesItsSpaceBack(t *testing.T) {
	for name, setup := range map[string]string{"a new file": `SELECT 1`, "a file that never shrinks by itself": `PRAGMA auto_vacuum = NONE; VACUUM`} {
		t.Run(name, func(t *testing.T) {
			url := testserver.URL(t, "sqlite")
			w := bulky(t, url)
			w.db.SetMaxOpenConns(1)
			same(t, "auto_vacuum", w.number(`PRAGMA auto_vacuum`), 2)
			w.exec(setup + `; PRAGMA max_page_count = 1`)
			must.Succeed(t, w.pruneAll())
			must.Succeed(t, errOf(w.book.Verify(t.Context())))
			info, err := os.Stat(strings.TrimPrefix(url, "sqlite:"))
			must.Succeed(t, err)
			same(t, "the file is small", info.Size() < 100<<10, true)
		})
	}
}

func TestPruningGivesSpaceBackOnPostgres(t *testing.T) {
	w := bulky(t, testserver.URL(t, "postgres")+"&schema="+testserver.Create(t, "SCHEMA"))
	time.Sleep(2 * time.Millisecond)
	cut := time.Now()
	w.put("ann", "x", "what stays is at the end of the table")
	const size = `SELECT pg_total_relation_size('memgate_ledger_rows')`
	before := w.number(size)
	must.Succeed(t, errOf(w.book.Prune(t.Context(), cut)))
	same(t, "the table is smaller", w.number(size) < before, true)
}

func TestAnInterruptedPruneVerifiesAndCanBeRepeated(t *testing.T) {
	for _, when := range []string{"memgate_ledger_rows WHEN (SELECT count(*) FROM memgate_ledger_rows) = 1", "memgate_ledger", "memgate_ledger_keys"} {
		t.Run(strings.Fields(when)[0], func(t *testing.T) {
			w, ctx := bulky(t, testserver.URL(t, "sqlite")), t.Context()
			must.Succeed(t, errOf(w.db.ExecContext(ctx, `CREATE TRIGGER cut BEFORE DELETE ON `+when+` BEGIN SELECT raise(ABORT, 'cut short'); END`)))
			refused(t, w.pruneAll(), memgate.ErrUnavailable, "cut short")
			same(t, "some old rows have gone", w.number(`SELECT count(*) FROM memgate_ledger_rows`) < 7, true)
			must.Succeed(t, errOf(w.book.Verify(ctx)))

			w.exec(`DROP TRIGGER cut`)
			must.Succeed(t, w.pruneAll())
			must.Succeed(t, errOf(w.book.Verify(ctx)))
			same(t, "the log", brief(w.log(ledger.Filter{})), []string{"prune//done/"})
			same(t, "what is left beside it", w.number(`SELECT (SELECT count(*) FROM memgate_ledger_rows) + (SELECT count(*) FROM memgate_ledger_keys)`), 0)
		})
	}
}
