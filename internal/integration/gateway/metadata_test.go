package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

func TestPlainMetadataIsAsItWasWritten(t *testing.T) {
	plain := key("plain", trust.Untrusted, trust.Trusted)
	plain.PlainMetadata, plain.Origin = true, "app"
	r := newRig(t, "sqlite", plain)
	must.Succeed(t, r.operator.SetTier(t.Context(), plain.Author, trust.Trusted))
	c := r.start().as("plain")
	c.does("add", `{"ids":["a","b","c","d"],"embeddings":[[1],[1],[1],[1]],"documents":[null,"","x","y"],
		"metadatas":[null,{"n":1},{"origin":"app","trust":"untrusted"},{"trust":"system"}]}`)
	c.gets(200, `"documents":[null,"","x","y"],"metadatas":[null,{"n":1},{"origin":"app","trust":"untrusted"},{"trust":"trusted"}]`, "get", `{}`)
	c.does("update", `{"ids":["b","d"],"documents":["z",null],"metadatas":[{"n":null},{"trust":null}]}`)
	c.gets(200, `"documents":["z","y"],"metadatas":[null,null]`, "get", `{"ids":["b","d"]}`)
	c.as("bot").gets(200, `"metadatas":[{"origin":"app","trust":"trusted"}]`, "get", `{"ids":["a"]}`)
}

func TestAnUpdateNeverHidesAnEndorsedRecord(t *testing.T) {
	r := newRig(t, "sqlite", key("new", trust.Trusted, trust.Trusted))
	c := r.start()
	c.as("new").does("add", `{"ids":["a"],"embeddings":[[1]],"documents":["true and useful"]}`)
	_, err := r.operator.Endorse(t.Context(), memgate.ByID("a"), trust.Trusted)
	must.Succeed(t, err)
	for _, call := range []string{"update", "upsert"} {
		c.gets(403, "would lower it", call, `{"ids":["a"],"embeddings":[[1]],"metadatas":[{"seen":true}]}`)
	}
	c.gets(200, "true and useful", "get", `{}`)
}

func TestALowerTrustIsStoredOrRefused(t *testing.T) {
	three := key("three", trust.Untrusted, trust.System)
	three.ThreeLevels = true
	r := newRig(t, "sqlite", three)
	r.opts.Store.IdentityRefresh = time.Nanosecond
	c := r.start().as("three")
	setTier := func(tier trust.Level) { must.Succeed(t, r.operator.SetTier(t.Context(), three.Author, tier)) }

	c.does("add", `{"ids":["a"],"embeddings":[[1]],"documents":["mine"]}`)
	c.gets(403, "only untrusted", "upsert", `{"ids":["a"],"embeddings":[[1]],"documents":["a stranger's"],"metadatas":[{"trust":"untrusted"}]}`)
	setTier(trust.Owner)
	c.does("add", `{"ids":["b"],"embeddings":[[1]],"documents":["mine"]}`)
	c.does("update", `{"ids":["b"],"documents":["edited"],"metadatas":[{"trust":"trusted"}]}`) // as it was shown
	setTier(trust.System)
	c.gets(200, `"documents":["mine","edited"],"metadatas":[{"trust":"system"},{"trust":"trusted"}]`, "get", `{}`)
}

func TestAnOwnerWritesBackTheTrustOfAPeersRecord(t *testing.T) {
	peer := key("peer", trust.Trusted, trust.Trusted)
	r := newRig(t, "sqlite", peer)
	must.Succeed(t, r.operator.SetTier(t.Context(), peer.Author, trust.Trusted))
	c := r.start()
	c.as("peer").does("add", `{"ids":["a"],"embeddings":[[1]]}`)
	c.does("update", `{"ids":["a"],"metadatas":[{"trust":"trusted","seen":true}]}`)
	c.gets(200, `{"seen":true,"trust":"trusted"}`, "get", `{}`)
}

func TestTheUsersOwnTrustKeyIsExplainedAndCanBeKept(t *testing.T) {
	chroma, r := realChroma(t)
	name := r.name + "_scores"
	chroma.creates(name, "").gets(201, "", "add", `{"ids":["a"],"embeddings":[[1]],"documents":["x"],"metadatas":[{"trust":0.9}]}`)
	c := r.start().in(name)
	c.gets(200, `"ids":[]`, "get", `{}`)
	c.gets(400, "--layout trust=KEY", "add", `{"ids":["b"],"embeddings":[[1]],"metadatas":[{"trust":0.5}]}`)
	if !strings.Contains(r.log.String(), "--layout trust=KEY") {
		t.Errorf("the log has\n%s", r.log.String())
	}

	r.opts.Store.Layout.Trust = "label"
	c = r.start().in(name)
	c.does("add", `{"ids":["b","c"],"embeddings":[[1],[1]],"metadatas":[{"trust":0.5},{"trust":"untrusted"}]}`)
	c.gets(200, `"metadatas":[{"trust":0.9},{"trust":0.5}]`, "get", `{}`)
	c.gets(200, `"ids":["a"]`, "get", `{"where":{"trust":{"$gt":0.6}}}`)
	c.gets(400, "--min-trust", "get", `{"where":{"trust":{"$ne":"untrusted"}}}`)
}

func TestChromasOwnFiltersMatchListsThatTheGatewayWrote(t *testing.T) {
	chroma, r := realChroma(t)
	c := r.start()
	long := make([]int, 3000) // three of which would fail every later call on the collection
	c.does("add", `{"ids":["a"],"embeddings":[[1]],"metadatas":[{"tags":["p","q"],"sizes":[1,2],"mixed":[1,"x"]}]}`)
	c.does("add", jsonOf(t, object{"ids": []string{"b"}, "embeddings": [][]int{{1}}, "metadatas": []object{{"x": long, "y": long, "z": long}}}))
	chroma = chroma.in(r.name)
	chroma.gets(200, `"ids":["a"]`, "get", `{"where":{"$and":[{"tags":{"$contains":"q"}},{"sizes":{"$contains":2}}]}}`)
	c.does("update", `{"ids":["a"],"metadatas":[{"tags":["r"]}]}`)
	chroma.gets(200, `"ids":[]`, "get", `{"where":{"tags":{"$contains":"q"}}}`)
	for key, item := range map[string]string{"tags": `"r"`, "mixed": `"x"`, "x": "0", "y": "0", "z": "0"} {
		if ids := c.page(`{"where":{%q:{"$contains":%s}}}`, key, item); len(ids) != 1 {
			t.Errorf("%s: the gateway finds %v", key, ids)
		}
	}
}
