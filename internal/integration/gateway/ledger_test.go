package gateway

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// keepLedger gives the rig's gateways a new ledger, and returns its database.
func (r *rig) keepLedger() *sql.DB {
	db, err := connect.SQL(r.tb.Context(), connect.Target{Backend: "sqlite", Path: filepath.Join(r.tb.TempDir(), "ledger.db")}, true)
	must.Succeed(r.tb, err)
	r.opts.Ledger, err = ledger.Open(r.tb.Context(), db, &ledger.Options{Logger: r.opts.Store.Logger})
	must.Succeed(r.tb, err)
	r.tb.Cleanup(func() { _, _ = r.opts.Ledger.Close(), db.Close() })
	return db
}

// servedTo returns the ids in each entry of a read by author.
func (r *rig) servedTo(author string) (reads []string) {
	for e, err := range r.opts.Ledger.Log(r.tb.Context(), ledger.Filter{Author: author}) {
		must.Succeed(r.tb, err)
		var ids []string
		for _, record := range e.Records {
			ids = append(ids, record.ID)
		}
		if e.Outcome == ledger.Served {
			reads = append(reads, strings.Join(ids, ","))
		}
	}
	return reads
}

func TestARequestEntersEachRecordThatItServesOnce(t *testing.T) {
	r := newRig(t, "sqlite")
	r.keepLedger()
	c := r.start()
	c.does("add", `{"ids":["a","b"],"embeddings":[[1,0],[0,1]],"documents":["apples","pears"]}`)
	for range 2 {
		c.as("chat").does("query", `{"query_embeddings":[[1,0],[1,0],[0,1],[1,0]],"n_results":1}`)
	}
	callTool(t, connectMCP(t, c.as("chat")), "query_raw_memories", map[string]string{"query": "pears"})
	if got := strings.Join(r.servedTo(chat.Author), " "); got != "a b a b b" {
		t.Errorf("the ledger has the reads %q", got)
	}
}

func TestPastItsAllowanceAKeyIsRefusedAndNotLeftOutOfTheLedger(t *testing.T) {
	writer := key("writer", trust.Untrusted, trust.Untrusted)
	r := newRig(t, "sqlite", writer)
	r.keepLedger()
	r.opts.Limits.Ledger = 5000
	c := r.start()
	c.does("add", `{"ids":["a"],"embeddings":[[1,0]]}`)
	method, path := c.route("get")
	served := 0
	for ; served < 100; served++ {
		if status, _ := c.as("chat").send(method, path, `{"ids":["a"]}`); status != 200 {
			break
		}
	}
	c.as("chat").gets(429, "--max-ledger", "query", `{"query_embeddings":[[1,0]]}`)
	if entered := len(r.servedTo(chat.Author)); served == 0 || entered != served {
		t.Errorf("%d reads were served, and %d entered", served, entered)
	}

	// A small change to a large record keeps all of the old row.
	c.as("writer").does("add", `{"ids":["w"],"embeddings":[[1,0]],"documents":["`+strings.Repeat("x", 5000)+`"]}`)
	c.as("writer").does("update", `{"ids":["w"],"metadatas":[{"n":1}]}`)
	c.as("writer").gets(429, "--max-ledger", "update", `{"ids":["w"],"metadatas":[{"n":2}]}`)
	c.as("writer").gets(429, "--max-ledger", "delete", `{"ids":["w"]}`)
	c.gets(200, `"a"`, "get", `{"ids":["a"]}`)
}

func TestADeadLedgerShowsInReadinessAndInTheLog(t *testing.T) {
	r := newRig(t, "sqlite")
	db := r.keepLedger()
	r.start().wants(200, "ready", "GET", "/readyz", "")
	must.Succeed(t, db.Close())
	r.start().wants(503, "the ledger", "GET", "/readyz", "")
	if log := r.log.String(); !strings.Contains(log, "not ready: the ledger") || !strings.Contains(log, "database is closed") {
		t.Errorf("the log has %s", log)
	}
}
