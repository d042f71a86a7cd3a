package ledger_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
)

// story fills a ledger, whose entry 3 replaces a record, 4 is its outcome and 5 is a read.
func story(t *testing.T, url string, keys ...[]byte) world {
	w := newWorld(t, "sqlite", url, memgate.Options{SealKeys: keys})
	w.put("ann", "x", "a secret")
	same(t, "the entry", w.put("ann", "x", "new"), 3)
	w.did(w.get("bot", "x"), nil)
	w.put("bot", "y", "note")
	return w
}

func (w world) exec(statements string) {
	w.t.Helper()
	for statement := range strings.SplitSeq(statements, ";") {
		must.Succeed(w.t, errOf(w.db.ExecContext(w.t.Context(), statement)))
	}
}

func TestTamperingIsCaught(t *testing.T) {
	for name, test := range map[string]struct{ sql, says string }{
		"an edit":             {`UPDATE memgate_ledger SET body = replace(body, 'bot', 'eve') WHERE n >= 5`, "entry 5 has been edited"},
		"a new time":          {`UPDATE memgate_ledger SET at = 1 WHERE n = 5`, "entry 5 has been edited"},
		"a removal":           {`DELETE FROM memgate_ledger WHERE n = 3`, "entry 3 is missing"},
		"a removal of a head": {`DELETE FROM memgate_ledger WHERE n <= 2`, "entry 1 is missing"},
		"a removal of a tail": {`DELETE FROM memgate_ledger WHERE n >= 5`, "entry 5 is missing"},
		"a removal of all":    {`DELETE FROM memgate_ledger`, "entry 1 is missing"},
		"a reordering": {`UPDATE memgate_ledger SET n = 99 WHERE n = 3; UPDATE memgate_ledger SET n = 3 WHERE n = 5; UPDATE memgate_ledger SET n = 5 WHERE n = 99`,
			"entry 3 has been moved"},
		"an edited old row": {`UPDATE memgate_ledger_rows SET data = replace(data, 'secret', 'poison')`, "entry 3 has an old row that has been edited"},
		"a removed old row": {`DELETE FROM memgate_ledger_rows`, "entry 3 has lost an old row"},
		"a hidden read":     {`DELETE FROM memgate_ledger_keys WHERE n = 5`, "entry 5 has been hidden"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, url string) {
				w := story(t, url)
				must.Succeed(t, errOf(w.book.Verify(t.Context())))
				w.exec(test.sql)
				refused(t, errOf(w.book.Verify(t.Context())), ledger.ErrBroken, test.says)
			})
		})
	}
}

func TestAnUndoBelievesNoEditedRow(t *testing.T) {
	w := story(t, testserver.URL(t, "sqlite"))
	w.exec(`UPDATE memgate_ledger_rows SET data = replace(data, 'secret', 'poison')`)
	refused(t, errOf(w.book.Undo(t.Context(), w.store, 3, nil)), ledger.ErrBroken, "entry 3")
	w.has("x=new/owner y=note/trusted")
}

// rewrite makes a whole new chain with no key, in which the read was a list.
func (w world) rewrite() {
	previous := ""
	for n := 1; ; n++ {
		var body string
		if w.db.QueryRowContext(w.t.Context(), `SELECT body FROM memgate_ledger WHERE n = $1`, n).Scan(&body) != nil {
			must.Succeed(w.t, errOf(w.db.ExecContext(w.t.Context(), `UPDATE memgate_ledger_head SET hash = $1`, previous)))
			return
		}
		body = regexp.MustCompile(`"previous":"[^"]*"`).ReplaceAllString(strings.ReplaceAll(body, `"get"`, `"list"`), `"previous":"`+previous+`"`)
		previous = stamp.Signer{}.Sign([]any{"memgate ledger", body})
		must.Succeed(w.t, errOf(w.db.ExecContext(w.t.Context(), `UPDATE memgate_ledger SET body = $1, hash = $2 WHERE n = $3`, body, previous, n)))
	}
}

func TestOnlyAKeyOrASavedHeadCatchesARewrite(t *testing.T) {
	ctx := t.Context()
	w := story(t, testserver.URL(t, "sqlite"))
	head, err := w.book.Verify(ctx)
	must.Succeed(t, err)
	must.Succeed(t, errOf(w.book.Verify(ctx, head)))
	w.rewrite()
	must.Succeed(t, errOf(w.book.Verify(ctx)))
	refused(t, errOf(w.book.Verify(ctx, head)), ledger.ErrBroken, "is not the saved head")
	w.exec(`DELETE FROM memgate_ledger WHERE n > 5; UPDATE memgate_ledger_head SET n = 5, hash = (SELECT hash FROM memgate_ledger WHERE n = 5)`)
	must.Succeed(t, errOf(w.book.Verify(ctx)))
	refused(t, errOf(w.book.Verify(ctx, head)), ledger.ErrBroken, "entry 6 is missing: the end of the chain has been cut off")

	url := testserver.URL(t, "sqlite")
	w = story(t, url, make([]byte, 32))
	must.Succeed(t, errOf(w.book.Verify(ctx)))
	keyless, _ := openLedger(t, url, nil)
	refused(t, errOf(keyless.Verify(ctx)), ledger.ErrBroken, "give the seal keys")
	w.rewrite()
	refused(t, errOf(w.book.Verify(ctx)), ledger.ErrBroken, "entry 1 has no key")
}

func TestPruningLeavesAChainThatVerifies(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		w, ctx := story(t, url), t.Context()
		prune := func(before time.Time, want int64) {
			t.Helper()
			dropped, err := w.book.Prune(ctx, before)
			must.Succeed(t, err)
			same(t, "the entries dropped", dropped, want)
			must.Succeed(t, errOf(w.book.Verify(ctx)))
		}
		prune(time.Now().Add(-time.Hour), 0)
		time.Sleep(2 * time.Millisecond)
		cut := time.Now()
		replaced := w.put("ann", "x", "newest")
		prune(cut, 7)
		same(t, "the log", brief(w.log(ledger.Filter{})), []string{"put/ann/done/x", "prune//done/"})
		w.undo(replaced)
		w.has("x=new/owner y=note/trusted")
		prune(time.Now().Add(time.Hour), 5)
		w.put("ann", "z", "more")
		w.exec(`DELETE FROM memgate_ledger WHERE n = (SELECT min(n) FROM memgate_ledger)`)
		refused(t, errOf(w.book.Verify(ctx)), ledger.ErrBroken, "is missing")
	})
}

func TestErasingLeavesNoText(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		w, ctx := story(t, url), t.Context()
		for i := range 200 { // pages split and overflow
			w.did(w.store.Put(w.as("ann"), record("x", strings.Repeat("a secret ", i*7)), record("kept", strings.Repeat("other ", i*3))))
		}
		deleted := w.did(nil, w.store.Delete(ctx, "x"))
		inFiles := func() bool {
			files, _ := filepath.Glob(strings.TrimPrefix(url, "sqlite:") + "*")
			// Closing a descriptor would drop this process's locks on the file.
			data, _ := exec.CommandContext(ctx, "cat", files...).Output()
			return bytes.Contains(data, []byte("secret"))
		}
		same(t, "the text is in SQLite's files", inFiles(), strings.HasPrefix(url, "sqlite:"))
		versions, err := w.book.Erase(ctx, w.name, "x")
		must.Succeed(t, err)
		same(t, "the versions erased", versions, 202)
		same(t, "the text is in the files afterwards", inFiles(), false)
		must.Succeed(t, errOf(w.book.Verify(ctx)))
		w.leaves(deleted, "has been erased")
		history, err := w.book.History(ctx, w.store, "x")
		must.Succeed(t, err)
		same(t, "a version has its text", slices.ContainsFunc(history, func(v ledger.Version) bool { return !v.Erased && !v.Deleted }), false)
		history, err = w.book.History(ctx, w.store, "kept")
		must.Succeed(t, err)
		same(t, "another record's text", history[1].Text, "other other other ")
	})
}

func TestSeveralProcessesShareOneChain(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		ctx, errs := t.Context(), make([]error, 4)
		target, err := connect.Parse(url)
		must.Succeed(t, err)
		var group sync.WaitGroup
		for i := range errs {
			h := testserver.Dial(t, testserver.URL(t, "sqlite")).Harness
			group.Go(func() {
				db, err := connect.SQL(ctx, target, true)
				var book *ledger.Ledger
				if err == nil {
					defer db.Close()
					book, err = ledger.Open(ctx, db, &ledger.Options{Schema: target.Params.Get("schema")})
				}
				errs[i] = err
				if err != nil {
					return
				}
				s := testserver.Open(t, h, "memories", memgate.Options{Hooks: []memgate.Hook{book.Hook()}})
				for range 25 {
					errs[i] = errors.Join(errs[i], errOf(s.Put(ctx, record("x", "text"))), errOf(s.Get(ctx, memgate.Selection{}, "x")))
				}
				errs[i] = errors.Join(errs[i], book.Close())
			})
		}
		group.Wait()
		must.Succeed(t, errors.Join(errs...))
		book, _ := openLedger(t, url, nil)
		head, err := book.Verify(ctx)
		must.Succeed(t, err)
		same(t, "the changes, outcomes and reads", head.Entry, 4*25*3)
	})
}

// testdata/v1.sql is a ledger of format 1, which must verify and undo for ever.
func TestTheGoldenLedger(t *testing.T) {
	url, ctx := testserver.URL(t, "sqlite"), t.Context()
	book, db := openLedger(t, url, &ledger.Options{SealKeys: [][]byte{make([]byte, 32)}})
	dump, err := os.ReadFile("testdata/v1.sql")
	must.Succeed(t, err)
	must.Succeed(t, errOf(db.ExecContext(ctx, string(dump))))
	must.Succeed(t, errOf(book.Verify(ctx)))
	s := testserver.Open(t, testserver.Dial(t, testserver.URL(t, "sqlite")).Harness, "memories",
		memgate.Options{SealKeys: [][]byte{make([]byte, 32)}, IdentityCollection: "memgate_identities", Hooks: []memgate.Hook{book.Hook()}})
	w := world{t: t, book: book, store: s, plain: s}
	log := w.log(ledger.Filter{ID: "x"})
	same(t, "the log", brief(log), []string{"put/ann/done/x", "get//served/x", "quarantine//done/x", "delete-where//done/x"})
	w.undo(log[3].Number)
	w.undo(log[2].Number)
	w.has("x=text/unclassified")
}
