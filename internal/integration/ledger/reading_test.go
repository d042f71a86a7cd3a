package ledger_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

func TestTheLogHasEveryKindOfCall(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		w, ctx := newWorld(t, "sqlite", url, memgate.Options{}), t.Context()
		view, err := w.store.Restrict(memgate.Scope{Author: "bot", Origin: "chat", MinTrust: trust.Trusted})
		must.Succeed(t, err)
		w.put("ann", "x", "a private text")
		time.Sleep(2 * time.Millisecond)
		middle := time.Now()
		must.Succeed(t, errOf(view.Search(ctx, memgate.Query{Text: "a private query"})))
		refused(t, view.Delete(ctx, "x"), memgate.ErrProtected, "")
		var archive bytes.Buffer
		must.Succeed(t, errOf(w.store.Export(ctx, &archive, filter.Expr{})))
		must.Succeed(t, w.store.Delete(ctx, "x"))
		must.Succeed(t, errOf(w.store.Import(ctx, &archive, nil)))
		must.Succeed(t, w.store.SetTier(ctx, "eve", trust.Untrusted))

		all := []string{"put/ann/done/x", "search/bot/served/x", "delete/bot/refused/x", "export//served/x", "delete//done/x", "import//done/x", "set-tier//done/eve"}
		same(t, "the log", brief(w.log(ledger.Filter{})), all)
		same(t, "by id", brief(w.log(ledger.Filter{ID: "x"})), all[:6])
		same(t, "by author", brief(w.log(ledger.Filter{Author: "bot"})), all[1:3])
		same(t, "since", brief(w.log(ledger.Filter{Since: middle})), all[1:])
		same(t, "until", brief(w.log(ledger.Filter{Until: middle.Add(-time.Millisecond)})), all[:1])
		same(t, "in another collection", brief(w.log(ledger.Filter{Collection: "other"})), nil)
		log := w.log(ledger.Filter{})
		same(t, "the search", []any{log[1].Origin, log[1].MinTrust, log[1].Records[0].Trust, log[1].Records[0].Digest}, []any{"chat", trust.Trusted, trust.Owner, log[0].Records[0].Digest})
		var texts int
		must.Succeed(t, w.db.QueryRowContext(ctx, `SELECT count(*) FROM memgate_ledger WHERE body LIKE '%private%'`).Scan(&texts))
		same(t, "the entries with text", texts, 0)
	})
}

func TestHistoryHasEachVersion(t *testing.T) {
	w, ctx := simpleWorld(t), t.Context()
	must.Succeed(t, errOf(w.plain.Put(ctx, record("x", "before the ledger"))))
	w.put("eve", "x", "second")
	w.did(w.store.Relabel(ctx, memgate.ByID("x"), trust.External))
	must.Succeed(t, errOf(w.plain.Put(w.as("ann"), record("x", "behind its back", w.hits()["x"]))))
	w.undo(w.did(nil, w.store.Delete(w.as("ann"), "x")))
	versions, err := w.book.History(ctx, w.store, "x")
	must.Succeed(t, err)
	var got []string
	for _, v := range versions {
		got = append(got, fmt.Sprint(v.Call, "/", v.Caller, "/", v.Text, "/", v.Deleted, "/", v.Erased))
	}
	same(t, "the versions", got, []string{
		"//before the ledger/false/false", "put/eve/second/false/false", "relabel///false/true", "//behind its back/false/false", "delete/ann//true/false", "undo//behind its back/false/false",
	})
}

func TestATraceFollowsVersionsAndWhatWasMadeFromThem(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		w, ctx := newWorld(t, "sqlite", url, memgate.Options{}), t.Context()
		must.Succeed(t, errOf(w.plain.Put(w.as("eve"), record("old", "before the ledger"))))
		w.put("", "faq", "sound")
		w.get("early", "faq")
		w.put("bot", "unrelated", "x")
		w.put("eve", "faq", "bad")
		time.Sleep(2 * time.Millisecond)
		w.put("bot", "summary", "bad", w.get("bot", "faq"))
		other := testserver.Open(t, w.h, "other", memgate.Options{IdentityCollection: w.identities, Hooks: []memgate.Hook{w.book.Hook()}})
		must.Succeed(t, errOf(other.Put(w.as("ann"), record("report", "bad", w.get("ann", "summary")))))
		must.Succeed(t, w.store.Delete(ctx, "summary"))
		must.Succeed(t, errOf(other.Get(w.as("boss"), memgate.Selection{}, "report")))
		w.get("reader", "old")
		w.get("reader", "unrelated")

		ids := func(trace ledger.Trace) (list []string) {
			for _, r := range trace.Records {
				list = append(list, r.ID)
			}
			return list
		}
		trace, err := w.book.TraceAuthor(ctx, w.store, "eve")
		must.Succeed(t, err)
		served := []string{"get/early/served/faq", "get/bot/served/faq", "get/ann/served/summary", "get/boss/served/report", "get/reader/served/old"}
		same(t, "the records", ids(trace), []string{"faq", "old", "summary", "report"})
		same(t, "the reads", brief(trace.Served), served[1:])
		same(t, "the changes", brief(trace.Afterwards), []string{"put/bot/done/summary", "put/ann/done/report"})

		trace, err = w.book.Trace(ctx, w.store, "faq")
		must.Succeed(t, err)
		same(t, "the records, from an id", ids(trace), []string{"faq", "summary", "report"})
		same(t, "the reads, from an id", brief(trace.Served), served[:4])
	})
}

func TestAFloodOfRefusalsIsOnlyCounted(t *testing.T) {
	w := simpleWorld(t)
	w.put("ann", "x", "text")
	const attempts = 2000
	for range attempts {
		refused(t, w.store.Delete(w.as("stranger"), "x"), memgate.ErrProtected, "")
	}
	must.Succeed(t, w.book.Close())
	log, total := w.log(ledger.Filter{})[1:], int64(0)
	for _, e := range log {
		total += max(e.Count, 1)
	}
	if total != attempts || len(log) > attempts/4 {
		t.Errorf("%d entries stand for %d refusals", len(log), total)
	}
}
