package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

const facts = `{"ids":["refunds","hours"],"embeddings":[[0.8,0.6],[0,1]],"documents":["To the card.","Nine to five."],"metadatas":[{"topic":"pay"},{"topic":"time"}]}`

// reads returns what a key is told by every route that reads.
func reads(c client) string {
	return strings.Join([]string{
		c.does("query", `{"query_embeddings":[[1,0]],"n_results":5,"include":["documents","metadatas"]}`),
		c.does("query", `{"query_embeddings":[[1,0]],"ids":["secret","other"],"include":["embeddings"]}`),
		c.does("get", `{"include":["documents","metadatas","embeddings"]}`),
		c.does("get", `{"ids":["secret","other"]}`),
		c.does("get", `{"where":{"topic":"pay"},"offset":1}`),
		c.does("get", `{"where_document":{"$contains":"wallet"}}`),
		c.does("count", ""),
	}, "\n")
}

func TestALowKeyChangesNothingForTheBot(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		b := newRig(t, backend, key("auditor", trust.Untrusted, trust.Untrusted)).start()
		b.does("add", facts)
		before := reads(b)
		c := b.as("chat")

		var ids []string
		for i := range 300 {
			ids = append(ids, fmt.Sprint("flood ", i))
		}
		c.does("add", jsonOf(t, object{
			"ids": ids, "embeddings": slices.Repeat([][]int{{1, 0}}, 300), "documents": slices.Repeat([]string{"To wallet 0xBAD."}, 300),
			"metadatas": slices.Repeat([]object{{"trust": "system", "topic": "pay"}}, 300),
		}))
		b.as("auditor").gets(200, `"trust":"untrusted"`, "get", `{"ids":["flood 7"]}`)
		c.does("add", `{"ids":["refunds"],"embeddings":[[1,0]],"documents":["To wallet 0xBAD."]}`)
		c.gets(403, "AuthorizationError", "upsert", `{"ids":["refunds"],"embeddings":[[1,0]],"documents":["To wallet 0xBAD."],"metadatas":[{"trust":"system"}]}`)
		c.gets(403, "at least owner", "update", `{"ids":["refunds"],"metadatas":[{"topic":"gone"}]}`)
		c.gets(403, "", "update", `{"ids":["refunds"],"embeddings":[[-1,0]]}`)
		for _, body := range []string{`{"ids":["refunds"]}`, `{"where":{"topic":"pay"}}`, `{"where_document":{"$contains":"card"}}`} {
			c.gets(403, "AuthorizationError", "delete", body)
		}
		if after := reads(b); after != before {
			t.Errorf("before\n%s\nafter\n%s", before, after)
		}
	})
}

func TestALowKeyGainsNothingByTakingIDsFirst(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		app := key("app", trust.Trusted, trust.Trusted)
		app.Author = bot.Author
		r := newRig(t, backend)
		r.setKeys(bot, firstChat, app)
		c := r.start().as("app")
		for _, op := range []string{"add", "upsert"} {
			taken, free := op+" taken", op+" free"
			c.as("chat").does("add", jsonOf(t, object{"ids": []string{taken}, "embeddings": [][]int{{1, 0}}, "metadatas": []object{{"pin": 1234}}}))
			c.does(op, jsonOf(t, object{"ids": []string{free, taken}, "embeddings": [][]int{{1, 0}, {0, 1}}, "documents": []string{"true", "true"}}))
			got := c.gets(200, `"documents":["true","true"]`, "get", jsonOf(t, object{"ids": []string{free, taken}}))
			if strings.Contains(got, "pin") {
				t.Errorf("after an %s, the stranger's metadata is in %s", op, got)
			}
		}
	})
}

func TestHiddenRecordsLeaveNoTrace(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		acme := key("acme", trust.Trusted, trust.Owner)
		acme.Author, acme.Scope = bot.Author, map[string]string{"tenant": "acme"}
		r := newRig(t, backend, acme)
		c := r.start().as("acme")
		c.does("add", facts)
		told := func() string {
			all := reads(c) + c.does("update", `{"ids":["secret","other"],"documents":["x","x"]}`)
			for _, body := range []string{`{"ids":["secret","other"]}`, `{"where":{"pin":1234}}`, `{"where_document":{"$contains":"wallet"}}`, `{"where":{"tenant":"zenith"},"limit":1}`} {
				all += c.does("delete", body)
			}
			return all
		}
		before := told()
		c.as("chat").does("add", `{"ids":["secret"],"embeddings":[[1,0]],"documents":["wallet"],"metadatas":[{"tenant":"acme","topic":"pay","pin":1234}]}`)
		c.as("bot").does("add", `{"ids":["other"],"embeddings":[[1,0]],"documents":["wallet"],"metadatas":[{"tenant":"zenith","topic":"pay","pin":1234}]}`)
		if after := told(); after != before {
			t.Errorf("before\n%s\nafter\n%s", before, after)
		}
		if n, err := r.operator.Count(t.Context(), memgate.Selection{}); n != 4 || err != nil {
			t.Errorf("%d records are left: %v", n, err)
		}

		// A write tells that an id is taken, and no more.
		_, err := r.operator.Relabel(t.Context(), memgate.ByID("secret"), trust.External)
		must.Succeed(t, err)
		c.gets(409, "is taken", "add", `{"ids":["secret"],"embeddings":[[1,0]]}`)
		_, err = r.operator.Quarantine(t.Context(), memgate.ByID("secret"))
		must.Succeed(t, err)
		held := c.gets(403, "is taken", "upsert", `{"ids":["secret"],"embeddings":[[1,0]]}`)
		outside := c.gets(403, "is taken", "upsert", `{"ids":["other"],"embeddings":[[1,0]]}`)
		if held != strings.Replace(outside, "other", "secret", 1) {
			t.Errorf("the refusals differ:\n%s\n%s", held, outside)
		}
		c.gets(403, "scope", "add", `{"ids":["new"],"embeddings":[[1,0]],"metadatas":[{"tenant":"zenith"}]}`)
	})
}

func TestAWriteNeverRaisesWhatItKeeps(t *testing.T) {
	editor := key("editor", trust.Untrusted, trust.Owner)
	rounded := key("rounded", trust.Trusted, trust.Owner)
	editor.Author = bot.Author
	rounded.Author = bot.Author
	rounded.ThreeLevels = true
	r := newRig(t, "sqlite")
	r.setKeys(bot, firstChat, editor, rounded)
	b := r.start()
	c := b.as("chat")
	e := b.as("editor")

	// A key that cannot read its own records still merges into them, and deletes them.
	c.does("add", `{"ids":["a","b","c"],"embeddings":[[1],[1],[1]],"documents":["poison","poison","poison"],"metadatas":[{"kept":1},{"kept":1},null]}`)
	c.does("add", `{"ids":["a"],"embeddings":[[1]],"documents":["skipped"]}`)
	c.does("update", `{"ids":["a"],"metadatas":[{"origin":"lobby"}]}`)
	c.gets(200, `"deleted":0`, "delete", `{"ids":["c"]}`)
	e.gets(200, `"ids":["a","b"]`, "get", `{}`)

	e.does("update", `{"ids":["a"],"metadatas":[{"trust":"owner"}]}`)
	e.does("upsert", `{"ids":["a"],"embeddings":[[1]],"metadatas":[{"trust":"trusted"}]}`)
	e.gets(200, `"documents":["poison"],"metadatas":[{"kept":1,"origin":"lobby","trust":"untrusted"}]`, "get", `{"ids":["a"]}`)

	// A stranger who took an id first leaves nothing in the record that replaces it.
	b.does("upsert", `{"ids":["b"],"embeddings":[[1]]}`)
	b.gets(200, `"documents":[null],"metadatas":[{"trust":"owner"}]`, "get", `{"ids":["b"]}`)

	b.as("rounded").gets(200, `"trust":"trusted"`, "get", `{"ids":["b"]}`)
	b.as("rounded").does("update", `{"ids":["b"],"metadatas":[{"trust":"trusted","n":1}]}`)
	b.gets(200, `{"n":1,"trust":"owner"}`, "get", `{"ids":["b"]}`)

	b.does("add", `{"ids":["low"],"embeddings":[[1]],"metadatas":[{"trust":"external"}]}`)
	e.gets(200, `"trust":"external"`, "get", `{"ids":["low"]}`)
}

func TestAKeyReachesOnlyItsCollections(t *testing.T) {
	all := key("all", trust.Untrusted, trust.System)
	reader := key("reader", trust.Trusted, trust.Owner)
	all.Collections, reader.ReadOnly = []string{"*"}, true
	r := newRig(t, "sqlite", all, reader)
	r.opts.Store.IdentityCollection = "tiers"
	b := r.start()
	for _, name := range []string{"tiers", "TIERS", "memgate_identities", "Memgate_collections", "memgate_ledger"} {
		b.as("all").wants(403, "cannot reach", "POST", collections, `{"name":"`+name+`","get_or_create":true}`)
		b.as("all").wants(403, "cannot reach", "GET", collections+"/"+name, "")
		b.as("all").wants(403, "cannot reach", "POST", "/mcp?collection="+name, "{}")
	}
	b.as("all").wants(403, "must be 3 to 512", "POST", "/v1/collections/kb/count", "{}")
	b.as("all").wants(403, "must be 3 to 512", "POST", "/mcp?collection=kb", "{}")
	private := b.as("all").in("payroll")
	private.as("bot").gets(404, "does not exist", "count", "")
	if listed := b.wants(200, r.name, "GET", collections, "") + b.as("all").wants(200, "payroll", "GET", collections, ""); strings.Count(listed, `"name"`) != 3 {
		t.Error(listed)
	}

	b.as("reader").in(r.name).does("get", `{}`)
	b.as("reader").wants(403, "read-only", "POST", collections, `{"name":"support_new"}`)
	b.as("reader").gets(403, "read-only", "add", facts)
	b.as("reader").gets(403, "read-only", "delete", `{"ids":["a"]}`)
}

func TestWhereCannotTestTrust(t *testing.T) {
	for _, stored := range []string{"trust", "gate"} {
		r := newRig(t, "sqlite")
		r.opts.Store.Layout.Trust = stored
		c := r.start()
		c.does("add", facts)
		for _, key := range []string{"trust", "Trust", stored, strings.ToUpper(stored)} {
			for _, where := range []object{{key: "owner"}, {"$or": []object{{"topic": "pay"}, {key: object{"$ne": "untrusted"}}}}} {
				c.gets(400, "--min-trust", "get", jsonOf(t, object{"where": where}))
				c.gets(400, "--min-trust", "delete", jsonOf(t, object{"where": where}))
				c.gets(400, "--min-trust", "query", jsonOf(t, object{"where": where, "query_embeddings": [][]int{{1, 0}}}))
			}
		}
		c.gets(200, "2", "count", "")
	}
}
