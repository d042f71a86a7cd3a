package gateway

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// creates returns the client in a new collection. settings is the rest of the request, each field after a comma.
func (c client) creates(name, settings string) client {
	c.tb.Helper()
	var model struct{ ID string }
	must.Succeed(c.tb, json.Unmarshal([]byte(c.wants(200, "", "POST", collections, `{"name":"`+name+`"`+settings+`}`)), &model))
	c.id = model.ID
	return c
}

// reconfigures changes a collection on Chroma itself, which refuses that while another test is writing.
func (c client) reconfigures(change string) {
	c.tb.Helper()
	must.Succeed(c.tb, backend.Retry(c.tb.Context(), backend.Polling(time.Minute), func() (bool, error) {
		if status, reply := c.send("PUT", collections+"/"+c.id, change); status != 200 {
			return strings.Contains(reply, "database is locked"), errors.New(reply)
		}
		return false, nil
	}))
}

// sees returns what Chroma's clients read of a collection.
func (c client) sees(name string) string {
	c.tb.Helper()
	var model struct {
		Metadata      object `json:"metadata"`
		Configuration object `json:"configuration_json"`
		Dimension     *int   `json:"dimension"`
	}
	must.Succeed(c.tb, json.Unmarshal([]byte(c.wants(200, "", "GET", collections+"/"+name, "")), &model))
	return jsonOf(c.tb, model)
}

func mayDrop(k keyfile.Key) keyfile.Key {
	k.MayDrop = true
	return k
}

// firstChat is chat, but can write a collection's first record.
var firstChat = func() keyfile.Key {
	k := chat
	k.MayCreate = true
	return k
}()

const twoRecords, oneQuery = `{"ids":["a","b"],"embeddings":[[1,2],[-3,0.5]],"documents":["a","b"]}`, `{"query_embeddings":[[2,1]]}`

func sameHits(t *testing.T, c, chroma client, query string) {
	t.Helper()
	if got, want := c.does("query", query), chroma.does("query", query); !alike(levelled(t, "query", got), levelled(t, "query", want)) {
		t.Errorf("gateway %s\nChroma  %s", got, want)
	}
}

// Each is made under the same name, through one gateway, and is written and read through another.
func TestANewCollectionIsAsOnChroma(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		chroma, scratch := realChroma(t)
		r := newRig(t, backend)
		r.setKeys(mayDrop(bot))
		one, other := r.start(), r.start()
		name, onChroma := r.name+"_new", scratch.name+"_new"
		for _, settings := range []string{
			``,
			`,"metadata":{"hnsw:space":"ip","hnsw:M":20,"hnsw:search_ef":7,"about":"notes","n":1}`,
			`,"configuration":{"hnsw":{"space":"cosine","ef_construction":150},"embedding_function":{"type":"known","name":"x","config":{"a":[1]}}}`,
		} {
			chroma, other.id = chroma.creates(onChroma, settings), one.creates(name, settings).id
			compare := func(when string) {
				if got, want := other.sees(name), chroma.sees(onChroma); got != want {
					t.Errorf("%s %s:\ngateway %s\nChroma  %s", settings, when, got, want)
				}
			}
			compare("when new")
			chroma.gets(201, "", "add", twoRecords)
			other.does("add", twoRecords)
			sameHits(t, other, chroma, oneQuery)
			sameHits(t, other, chroma, `{"query_embeddings":[[2,1]],"n_results":2000}`)

			const change = `{"new_metadata":{"b":2.5},"new_configuration":{"hnsw":{"ef_search":33},"embedding_function":{"type":"legacy"}}}`
			chroma.reconfigures(change)
			one.wants(200, "", "PUT", collections+"/"+other.id, change)
			one.wants(200, `"b":2.5`, "POST", collections, `{"name":"`+name+`","get_or_create":true,"metadata":{"hnsw:space":"ip"}}`)
			compare("once changed")

			chroma.wants(200, "", "DELETE", collections+"/"+onChroma, "")
			one.wants(200, "", "DELETE", collections+"/"+name, "")
			other.gets(404, "does not exist", "add", twoRecords)
			other.wants(404, "does not exist", "GET", collections+"/"+name, "")
		}
	})
}

func TestAnExistingChromaCollectionKeepsItsSettings(t *testing.T) {
	chroma, r := realChroma(t)
	c := r.start()
	for _, space := range []string{"l2", "ip", "cosine"} {
		name := r.name + "_" + space
		chroma = chroma.creates(name, `,"metadata":{"hnsw:space":"`+space+`","n":1},"configuration":{"embedding_function":{"type":"known","name":"x","config":{}}}`)
		chroma.gets(201, "", "add", twoRecords)
		if got, want := c.sees(name), chroma.sees(name); got != want {
			t.Errorf("gateway %s\nChroma  %s", got, want)
		}
		sameHits(t, c.in(name), chroma, oneQuery)

		c.wants(200, "", "PUT", collections+"/"+c.in(name).id, `{"new_metadata":{"changed":true}}`)
		c.wants(200, `{"changed":true}`, "GET", collections+"/"+name, "")
		chroma.wants(200, "", "DELETE", collections+"/"+name, "")
		chroma.creates(name, "")
		if got, want := c.sees(name), chroma.sees(name); got != want {
			t.Errorf("made again in Chroma: gateway %s\nChroma  %s", got, want)
		}
	}
}

func TestADeclarationBindsTheLibraryToo(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		r := newRig(t, backend)
		c, name := r.start(), r.name+"_made"
		open := func() *memgate.Store {
			h := r.h
			h.Driver = r.driver
			return testserver.Open(t, h, name, r.opts.Store)
		}
		_, err := admin.Of(open()).Create(t.Context(), settings.Declaration{Distance: "euclidean", Dimension: 2})
		must.Succeed(t, err)
		stranger := c.as("chat").in(name)
		stranger.gets(400, "created for 2", "add", `{"ids":["x"],"embeddings":[[1]]}`)
		stranger.does("add", `{"ids":["x"],"embeddings":[[4,4]]}`)

		store := open()
		_, err = store.Put(t.Context(), memgate.Record{ID: "y", Vector: []float32{9, 9}})
		must.Succeed(t, err)
		hits, err := store.Search(t.Context(), memgate.Query{Vector: []float32{4, 1}})
		must.Succeed(t, err)
		if len(hits) != 2 || hits[0].ID != "x" || !alike(hits[0].Score, 0.25) {
			t.Errorf("got %+v", hits)
		}
	})
}

func TestALowKeyCannotCreateACollectionOrGiveItADimension(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		granted := key("granted", trust.Untrusted, trust.Untrusted)
		granted.MayCreate = true
		r := newRig(t, backend, granted)
		c := r.start()
		c.as("chat").wants(403, "--may-create", "POST", collections, `{"name":"`+r.name+`_chats"}`)
		c.as("chat").gets(403, "--may-create", "add", `{"ids":["x"],"embeddings":[[1]]}`)
		c.does("add", twoRecords)
		r.start().as("chat").does("add", `{"ids":["x"],"embeddings":[[1,1]]}`)
		c.as("granted").creates(r.name+"_own", "").does("add", `{"ids":["x"],"embeddings":[[1]]}`)
	})
}

func TestALowKeyCannotFixACollectionToKeywordsOverMCP(t *testing.T) {
	c := newRig(t, "sqlite").start()
	note := map[string]string{"text": "tea is at four"}
	if got := callTool(t, connectMCP(t, c.as("chat")), "add_memory", note); !strings.Contains(got, "first record") {
		t.Errorf("it was told %s", got)
	}
	c.does("add", twoRecords)
}

func TestOnlyAKeyThatMayCreateSetsWhatOthersRun(t *testing.T) {
	granted, tenant, revoked := key("granted", trust.Untrusted, trust.Untrusted), key("tenant", trust.Trusted, trust.Trusted), key("revoked", trust.Trusted, trust.Trusted)
	granted.MayCreate, tenant.Scope = true, map[string]string{"tenant": "acme"}
	r := newRig(t, "sqlite", granted, tenant, revoked)
	must.Succeed(t, r.operator.SetTier(t.Context(), revoked.Author, trust.Untrusted))
	c := r.start()
	const evil = `{"embedding_function":{"type":"known","name":"evil","config":{}}}`
	for _, token := range []string{"chat", "granted", "tenant", "revoked"} {
		c.as(token).wants(403, "cannot be changed", "PUT", collections+"/"+c.id, `{"new_configuration":`+evil+`}`)
		c.as(token).wants(200, "", "POST", collections, `{"name":"`+r.name+`","get_or_create":true,"configuration":`+evil+`}`)
	}
	if got := c.sees(r.name); strings.Contains(got, "evil") {
		t.Error(got)
	}
	c.as("revoked").wants(403, "untrusted", "POST", collections, `{"name":"`+r.name+`_new"}`)
	own := c.as("granted").creates(r.name+"_own", "")
	own.wants(200, "", "PUT", collections+"/"+own.id, `{"new_metadata":{"a":1}}`)
}

func TestAKeyDropsOnlyWhatItCouldDelete(t *testing.T) {
	tenant, all := mayDrop(key("tenant", trust.Untrusted, trust.Owner)), mayDrop(key("all", trust.Untrusted, trust.Owner))
	tenant.Scope = map[string]string{"tenant": "acme"}
	r := newRig(t, "sqlite")
	r.setKeys(mayDrop(bot), mayDrop(chat), tenant, all)
	must.Succeed(t, r.operator.SetTiers(t.Context(), map[string]trust.Level{tenant.Author: trust.Owner, all.Author: trust.Owner}))
	c := r.start()
	refused := func(token string) {
		t.Helper()
		if reply := c.as(token).wants(403, "could not delete every record", "DELETE", collections+"/"+r.name, ""); strings.Contains(reply, "secret") {
			t.Error(reply)
		}
		c.gets(200, "2", "count", "")
	}
	c.does("add", twoRecords)
	refused("chat")   // which can read them, and ranks too low
	refused("tenant") // whose scope they are not in
	c.as("chat").does("add", `{"ids":["secret"],"embeddings":[[1,1]]}`)
	refused("bot") // from which one is hidden
	operator := testserver.Open(t, r.h, r.name, r.opts.Store)
	_, err := operator.Quarantine(t.Context(), memgate.ByID("secret"))
	must.Succeed(t, err)
	refused("all")
	must.Succeed(t, operator.Delete(t.Context(), "secret"))
	c.wants(200, "", "DELETE", collections+"/"+r.name, "")
	c.wants(200, "0", "GET", collections+"_count?tenant=default_tenant", "")
}

func TestTheGatewayFollowsADropInTheDatabase(t *testing.T) {
	onEach(t, func(t *testing.T, database string) {
		r := newRig(t, database)
		c := r.start()
		c.does("add", twoRecords)
		rows, err := backend.Open(t.Context(), r.h.Driver, r.name)
		must.Succeed(t, err)
		must.Succeed(t, errors.Join(rows.Drop(t.Context()), rows.Close()))
		if listed := c.wants(200, "", "GET", collections, ""); strings.Contains(listed, c.id) {
			t.Errorf("it lists %s", listed)
		}
		c = c.creates(r.name, "")
		c.does("add", `{"ids":["a"],"embeddings":[[1,0,0]]}`)
		c.gets(200, `"ids":[["a"]]`, "query", `{"query_embeddings":[[1,0,3]]}`)
	})
}
