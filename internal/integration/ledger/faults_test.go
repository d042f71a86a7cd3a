package ledger_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func TestWithAFullDiskChangesAreRefusedAndNoReadIsLost(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	w.db.SetMaxOpenConns(1)
	records := slices.Repeat([]memgate.Record{record("", "text")}, 1000)
	w.did(w.store.Put(ctx, records...))
	w.put("", "x", strings.Repeat("long ", 20_000))
	before := w.hits()
	w.exec(`PRAGMA max_page_count = 1`) // which means as many as there are
	for _, err := range []error{errOf(w.store.Put(ctx, record("x", "new"))), w.store.Delete(ctx, "x"), errOf(w.store.Quarantine(ctx, filter.Not(memgate.ByID("none"))))} {
		refused(t, err, memgate.ErrUnavailable, "the ledger could not enter the change, so it was not made: database or disk is full")
	}
	same(t, "the records are as they were", reflect.DeepEqual(w.hits(), before), true)

	served := 0
	var err error
	for err == nil {
		waiting, cancel := context.WithTimeout(ctx, time.Minute)
		var hits []memgate.Hit
		hits, err = w.store.Search(waiting, memgate.Query{Vector: records[0].Vector, Limit: 1000})
		cancel()
		if served > 100_000 {
			t.Fatal("the queue has no bound")
		}
		served += len(hits)
	}
	refused(t, err, memgate.ErrUnavailable, "the ledger cannot be written: database or disk is full")
	refused(t, w.book.Check(ctx), memgate.ErrUnavailable, "disk is full")
	w.exec(`PRAGMA max_page_count = 1000000`)
	for _, e := range w.log(ledger.Filter{}) {
		if e.Outcome == ledger.Served {
			served -= len(e.Records)
		}
	}
	same(t, "the hits that have no entry", served, 0)
	must.Succeed(t, w.book.Check(ctx))
	w.put("", "x", "new")
	must.Succeed(t, errOf(w.book.Verify(ctx)))
}

func TestWithAnUnreachableLedgerChangesAreRefused(t *testing.T) {
	testserver.NeedLong(t, "kills a server")
	node := testserver.Own(t, "postgres", 1)[0]
	w, ctx := newWorld(t, "sqlite", node.URL, memgate.Options{}), t.Context()
	w.put("", "x", "old")
	node.Kill()
	w.get("bot", "x")
	refused(t, errOf(w.store.Put(ctx, record("x", "new"))), memgate.ErrUnavailable, "the ledger could not enter the change")
	refused(t, w.store.SetTier(ctx, "eve", trust.System), memgate.ErrUnavailable, "the ledger could not enter the change")
	must.Succeed(t, node.Restart(ctx))
	w.has("x=old/trusted")
	same(t, "the log", brief(w.log(ledger.Filter{})), []string{"put//done/x", "get/bot/served/x"})

	must.Succeed(t, w.book.Close())
	refused(t, errOf(w.store.Get(ctx, memgate.Selection{}, "x")), memgate.ErrUnavailable, "the ledger is closed")
	refused(t, w.store.Delete(ctx, "x"), memgate.ErrUnavailable, "the ledger is closed")
}

func TestAReadIsEnteredWithoutBeingAsked(t *testing.T) {
	url := testserver.URL(t, "sqlite")
	w := newWorld(t, "sqlite", url, memgate.Options{})
	w.put("", "x", "text")
	w.get("bot", "x")
	other, _ := openLedger(t, url, nil)
	w.book = other
	for giveUp := time.Now().Add(time.Minute); len(w.log(ledger.Filter{Author: "bot"})) == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("another process never sees the read")
		}
	}
}

const victimVariable = "MEMGATE_LEDGER_VICTIM"

// victim is a process that makes one of each change as eve, or rolls those back, and is killed at a step.
// Its plan is the store, the ledger, the step and the role.
func victim(plan string) {
	words, ctx := strings.Split(plan, "\n"), memgate.WithAuthor(context.Background(), "eve")
	steps, _ := strconv.Atoi(words[2])
	step := func() {
		steps--
		if steps == 0 {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
	}
	check := func(_ any, err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	stepping := memgate.Hook{Change: func(context.Context, memgate.Call, []memgate.Change) (func(error), error) {
		step()
		return func(error) { step() }, nil
	}}
	db, err := connect.SQL(ctx, connect.Target{Backend: "sqlite", Path: words[1]}, true)
	check(db, err)
	book, err := ledger.Open(ctx, db, nil)
	check(book, err)
	// The steps are before the entry, before the write, before its outcome is known, and after.
	s, err := memgate.Open(ctx, sqlite.New(words[0]), "memories", &memgate.Options{Hooks: []memgate.Hook{stepping, book.Hook(), stepping}})
	check(s, err)
	if words[3] == "rollback" {
		check(book.Rollback(context.Background(), s, "eve", time.Time{}, nil))
	} else {
		check(s.Put(ctx, record("a", "bad"), record("new", "bad")))
		check(nil, s.Update(ctx, "b", object{"k": "bad"}))
		check(nil, s.Delete(ctx, "c"))
		check(s.Relabel(ctx, memgate.ByID("b"), trust.External))
		check(s.Quarantine(ctx, memgate.ByID("d")))
		check(nil, s.SetTier(ctx, "friend", trust.System))
	}
	os.Exit(0)
}

// A change with no entry would outlast the rollback.
func TestAProcessKilledAtAnyStepLeavesNoChangeWithoutAnEntry(t *testing.T) {
	for role, steps := range map[string]int{"changes": 8 * 4, "rollback": 3 * 4} {
		for step := 1; step <= steps+1; step++ {
			t.Run(fmt.Sprint(role, "/", step), func(t *testing.T) {
				ctx, path, book := t.Context(), filepath.Join(t.TempDir(), "store"), filepath.Join(t.TempDir(), "ledger")
				w := world{t: t, h: harness.Through(sqlite.New(path)), name: "memories"}
				opts := memgate.Options{IdentityCollection: "memgate_identities", IdentityRefresh: time.Nanosecond}
				w.plain = testserver.Open(t, w.h, w.name, opts)
				must.Succeed(t, w.plain.SetTier(ctx, "eve", trust.Trusted))
				must.Succeed(t, errOf(w.plain.Put(ctx, record("a", "old"), record("b", "old"), record("c", "old"), record("d", "old"))))
				first := w.moment()
				run := func(role string, step int) (killed bool) {
					cmd := exec.CommandContext(ctx, os.Args[0])
					cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%s\n%s\n%d\n%s", victimVariable, path, book, step, role))
					if out, _ := cmd.CombinedOutput(); len(out) > 0 {
						t.Fatalf("%s", out)
					}
					return !cmd.ProcessState.Exited()
				}
				if role == "rollback" {
					run("changes", 0)
				}
				same(t, "it was killed", run(role, step), step <= steps)
				same(t, "the store is unchanged", w.moment().equals(first), role == "changes" && step <= 2 || role == "rollback" && step > 10)

				w.book, _ = openLedger(t, "sqlite:"+book, nil)
				opts.Hooks = []memgate.Hook{w.book.Hook()}
				r, err := w.book.Rollback(ctx, testserver.Open(t, w.h, w.name, opts), "eve", time.Time{}, nil)
				must.Succeed(t, err)
				if len(r.Left) > 0 || !w.moment().equals(first) || w.hits()["b"].Trust != trust.Trusted || w.hits()["d"].Trust != trust.Trusted {
					t.Errorf("the rollback gave %+v, and left %v", r, w.moment())
				}
				must.Succeed(t, errOf(w.book.Verify(ctx)))
			})
		}
	}
}
