package gateway

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// app serves many users, who each have records of their own beside everyone's.
func app() keyfile.Key {
	k := key("app", trust.Unclassified, trust.Trusted)
	k.Users, k.PerRequest, k.Shared = true, []string{"user"}, map[string][]string{"user": {"everyone"}}
	return k
}

func rigWithUsers(tb testing.TB, backend string, keys ...keyfile.Key) *rig {
	r := newRig(tb, backend, append(keys, app())...)
	must.Succeed(tb, r.operator.SetTiers(tb.Context(), map[string]trust.Level{"key:app": trust.Trusted, "key:app/alice": trust.Owner, "key:app/bob": trust.Trusted}))
	return r
}

func (c client) user(name string) client {
	return c.as("app").with("Author: "+name, "Scope: user="+name)
}

const forEveryone = `"metadata":{"user":"everyone"}`

func TestChromasAPIGetsUsersAndLineageFromHeaders(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		r := rigWithUsers(t, backend)
		c := r.start()
		c.puts("page", forEveryone)
		add := func(c client, id string) {
			c.does("add", `{"ids":["`+id+`"],"embeddings":[[1,0]],"documents":["`+id+`"]}`)
		}
		alice := c.user("alice").with("Conversation: 1")
		alice.gets(200, `"ids":[["page"]]`, "query", `{"query_embeddings":[[1,0]]}`)
		add(alice, "hers")
		add(c.user("bob"), "his")
		add(c.user("eve"), "new")
		wantLabels(t, r, `{"about page":"key:bot owner","hers":"key:app/alice trusted","his":"key:app/bob trusted","new":"key:app/eve unclassified"}`)

		for _, walk := range [][2]string{{"alice", "hers"}, {"bob", "his"}} {
			c.user(walk[0]).gets(200, `"ids":["page"]`, "get", `{"limit":1}`)
			c.user(walk[0]).gets(200, `"ids":["`+walk[1]+`"]`, "get", `{"limit":1,"offset":1}`)
		}
		alice.gets(200, `{"deleted":0}`, "delete", `{"ids":["page","his"]}`)
		alice.gets(403, "", "upsert", `{"ids":["page"],"embeddings":[[1,0]]}`)

		_, err := r.operator.Quarantine(t.Context(), memgate.ByID("page"))
		must.Succeed(t, err)
		wantLabels(t, r, `{"about page":"key:bot untrusted","hers":"key:app/alice untrusted","his":"key:app/bob trusted","new":"key:app/eve unclassified"}`)
		must.Succeed(t, r.operator.SetTier(t.Context(), "key:app", trust.Untrusted))
		wantLabels(t, r, `{"about page":"key:bot untrusted","hers":"key:app/alice untrusted","his":"key:app/bob untrusted","new":"key:app/eve untrusted"}`)
	})
}

func TestAHeaderThatTheKeyDoesNotAllowIsRefusedOnEveryProtocol(t *testing.T) {
	fixed := key("fixed", trust.Trusted, trust.Trusted)
	fixed.Scope = map[string]string{"tenant": "acme"}
	c := rigWithUsers(t, "sqlite", fixed).start()
	for _, wrong := range []struct {
		client
		status int
		says   string
	}{
		{c.with("Author: alice"), 403, "--users"},
		{c.with("Min-Trust: external"), 403, "only raise"},
		{c.with("Max-Trust: system"), 403, "only lower"},
		{c.as("fixed").with("Scope: tenant=other"), 403, "cannot change"},
		{c.as("app"), 403, "Memgate-Scope: user=VALUE"},
		{c.user("everyone"), 403, "can only read"},
		{c.user("alice").with("Scope: user=bob"), 400, "once for each key"},
		{c.user("alice, user=bob"), 400, "once for each key"},
		{c.user("alice,x=y"), 400, "two pairs"},
		{c.user("alice").with("Author: bob"), 400, "send it once"},
		{c.with("Conversation: "), 400, "1 to 256 bytes"},
		{c.with("Conversation: caf\xe9"), 400, "UTF-8"},
		{c.with("MinTrust: owner"), 400, "there is no header"},
		{c.with("Min-Trust: high"), 400, "level"},
		{c.with("Scope: user"), 400, "KEY=VALUE"},
		{c.with("Scope: trust=owner"), 400, "trust"},
	} {
		wrong.v1(wrong.status, wrong.says, "count", `{}`)
		wrong.gets(wrong.status, wrong.says, "count", "")
		wrong.wants(wrong.status, wrong.says, "POST", "/mcp", addMemoryMessage(1))
	}
}

func TestOneHeaderCanHoldEveryKeyThatARequestMustGive(t *testing.T) {
	two := key("two", trust.Trusted, trust.Trusted)
	two.Author, two.PerRequest = bot.Author, []string{"tenant", "user"}
	c := newRig(t, "sqlite", two).start()
	c.as("two").with("Scope: user=Smith, Ann, tenant=acme", "Scope: topic=a=b").puts("a")
	c.v1(200, `"metadata":{"tenant":"acme","topic":"a=b","user":"Smith, Ann"}`, "page", `{}`)
}

func TestNoHeadersWidenAKey(t *testing.T) {
	k := app()
	k.MinTrust, k.Scope = trust.External, map[string]string{"tenant": "acme"}
	r := rigWithUsers(t, "sqlite")
	r.opts.Limits.Rate = 1e6
	r.setKeys(bot, chat, k)
	c, ctx := r.start(), t.Context()
	users, tenants, levels := []string{"alice", "bob", "everyone"}, []string{"acme", "other"}, trust.Levels()
	for i := range 60 {
		_, err := r.operator.Put(ctx, memgate.Record{
			ID: fmt.Sprint(i), Text: "seed", Vector: []float32{1, 0}, Trust: levels[i%10], Metadata: map[string]any{"user": users[i/10%3], "tenant": tenants[i/30]},
		})
		must.Succeed(t, err)
	}
	stored := func() map[string]memgate.Hit {
		all := map[string]memgate.Hit{}
		for h, err := range r.operator.List(ctx, memgate.Selection{}) {
			must.Succeed(t, err)
			all[h.ID] = h
		}
		return all
	}
	chance := rand.New(rand.NewPCG(25, 0))
	pick := func(from ...string) string { return from[chance.IntN(len(from))] }
	level := func() string { return string(levels[chance.IntN(len(levels))]) }
	served, changed := 0, 0
	before := stored()
	for range 1500 {
		user := pick("alice", "bob", "alice", "bob", "everyone", "")
		headers := []string{"Scope: user=" + user}
		for range chance.IntN(4) {
			headers = append(headers, pick("Author: "+pick("alice", "bob", "../bot", "key:bot"), "Min-Trust: "+level(), "Max-Trust: "+level(), "Conversation: "+pick("1", "2", "../bot"),
				"Scope: "+pick("tenant=other", "tenant=acme", "Tenant=other", "user=bob", "topic=x", "authored_by=key:bot", "a=b, tenant=other")))
		}
		request, id := c.as("app").with(headers...), fmt.Sprint(chance.IntN(70))
		inView := func(h memgate.Hit, users ...string) bool {
			return h.Metadata["tenant"] == "acme" && slices.ContainsFunc(users, func(u string) bool { return h.Metadata["user"] == u })
		}
		if status, _ := request.tryV1("count", `{}`); status == 200 {
			for _, h := range request.reads("page", `{"limit":3,"newest_first":`+pick("true", "false")+`}`).Hits {
				if served++; !h.Trust.AtLeast(k.MinTrust) || !inView(before[h.ID], user, "everyone") {
					t.Fatalf("%q was served %+v", headers, before[h.ID])
				}
			}
		}
		switch fields := pick(`"origin":"x"`, `"trust":"`+level()+`"`, `"metadata":{"user":"`+pick(users...)+`"}`); chance.IntN(4) {
		case 0:
			request.tryV1("put", record(id, fields))
		case 1:
			request.tryV1("update", `{"id":"`+id+`","metadata":{"`+pick("n", "user", "tenant")+`":"bob"}}`)
		case 2:
			request.tryV1("delete", `{"ids":["`+id+`"]}`)
		case 3:
			method, path := request.route("upsert")
			request.send(method, path, `{"ids":["`+id+`"],"embeddings":[[1,0]],"metadatas":[{"trust":"`+level()+`"}]}`)
		}
		after := stored()
		old, now := before[id], after[id]
		if before = after; old.Provenance.Version == now.Provenance.Version {
			continue
		}
		changed++
		byKey := slices.Contains(append(now.Provenance.SourceAuthors, now.Provenance.Author), k.Author)
		for _, h := range []memgate.Hit{old, now} {
			if h.ID != "" && (user == "everyone" || !inView(h, user) || !k.MaxTrust.AtLeast(h.Trust) || now.ID != "" && !byKey) {
				t.Fatalf("%q changed\n%+v\nto\n%+v", headers, old, now)
			}
		}
	}
	if served < 500 || changed < 30 {
		t.Errorf("only %d records were served, and %d changed", served, changed)
	}
}

func TestTheLedgerHasTheUserTheConversationAndTheTrace(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	r := rigWithUsers(t, "sqlite")
	r.keepLedger()
	alice := r.start().user("alice").with("Conversation: 42", "Traceparent: 00-"+traceID+"-00f067aa0ba902b7-01")
	alice.puts("note")
	alice.does("get", `{}`)
	var got []string
	for e, err := range r.opts.Ledger.Log(t.Context(), ledger.Filter{Author: "key:app/alice"}) {
		must.Succeed(t, err)
		got = append(got, e.Call+" "+e.Conversation+" "+e.TraceID)
	}
	if want := []string{"put app/42 " + traceID, "page app/42 " + traceID}; !slices.Equal(got, want) || !strings.Contains(r.log.String(), traceID) {
		t.Errorf("the ledger has %q, and the log %s", got, r.log.String())
	}
}
