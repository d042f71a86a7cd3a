package gateway

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

var seeds = flag.Uint64("seeds", 1, "how many sequences of calls to compare with Chroma's replies")

type object = map[string]any

// realChroma returns a client of the server itself, and a rig that drops what it makes.
func realChroma(tb testing.TB) (client, *rig) {
	t := testserver.Target(tb, "chroma")
	return client{tb: tb, url: fmt.Sprintf("http://%s:%d", t.Host, t.Port)}, newRig(tb, "chroma")
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func several[T any](n int, one func() T) (all []T) {
	for range n {
		all = append(all, one())
	}
	return all
}

func (d dice) ids() (ids []string) {
	for _, i := range d.Perm(16)[:1+d.IntN(5)] {
		ids = append(ids, fmt.Sprint("id ", i))
	}
	return ids
}

// vector has length 1, since Qdrant stores it so.
func (d dice) vector() []float64 {
	x := d.NormFloat64()
	y := d.NormFloat64()
	z := d.NormFloat64()
	length := math.Sqrt(x*x + y*y + z*z)
	return []float64{x / length, y / length, z / length}
}

func (d dice) value(key string) any {
	return map[string]any{"n": d.IntN(4), "x": float64(d.IntN(4)) + 0.5, "word": pick(d, "a", "b", "é \"c\""), "on": d.IntN(2) == 0, "tags": []string{pick(d, "p", "q"), "r"}}[key]
}

func (d dice) metadata(removes bool) object {
	m := object{"word": d.value("word")}
	for _, key := range []string{"n", "x", "on", "tags"} {
		if roll := d.IntN(4); roll < 2 {
			m[key] = d.value(key)
		} else if roll == 2 && removes {
			m[key] = nil
		}
	}
	return m
}

func (d dice) where(depth int) object {
	key := pick(d, "n", "x", "word", "on")
	switch d.IntN(5 + 2*depth) {
	case 0:
		return object{key: d.value(key)}
	case 1:
		return object{key: object{pick(d, "$eq", "$ne"): d.value(key)}}
	case 2:
		return object{key: object{pick(d, "$in", "$nin"): []any{d.value(key), d.value(key)}}}
	case 3:
		key = pick(d, "n", "x")
		return object{key: object{pick(d, "$gt", "$gte", "$lt", "$lte"): d.value(key)}}
	case 4:
		return object{"tags": object{pick(d, "$contains", "$not_contains"): pick(d, "p", "q", "r")}}
	}
	return object{pick(d, "$and", "$or"): []object{d.where(depth - 1), d.where(depth - 1)}}
}

func (d dice) whereDocument() object {
	test := func() object {
		return pick(d, object{"$contains": "cat"}, object{"$not_contains": "Dog"}, object{"$regex": "^A.*t$"}, object{"$not_regex": "(?i)dog"},
			object{"$regex": `\bé\w+$`}, object{"$regex": "^x*$"}, object{"$not_regex": ".*"})
	}
	return pick(d, test(), object{pick(d, "$and", "$or"): []object{test(), test()}})
}

func (d dice) call() (name string, body object) {
	name = pick(d, "add", "add", "upsert", "upsert", "update", "update", "delete", "get", "get", "query", "query", "count")
	ids := d.ids()
	body = object{}
	maybe := func(field string, v any) {
		if d.IntN(2) == 0 {
			body[field] = v
		}
	}
	switch name {
	case "add", "upsert", "update":
		body["ids"] = ids
		if vectors := several(len(ids), d.vector); name != "update" || d.IntN(2) == 0 {
			body["embeddings"] = vectors
		}
		if texts := several(len(ids), func() string { return pick(d, "A cat", "a Dog and a cat", "dog", "un été", "") }); d.IntN(4) > 0 {
			body["documents"] = texts
		}
		maybe("metadatas", several(len(ids), func() object { return d.metadata(name != "add") }))
	case "delete":
		body["ids"] = ids
		maybe("where", d.where(1))
		maybe("where_document", d.whereDocument())
		if len(body) == 3 {
			delete(body, "ids")
		}
	case "get":
		maybe("ids", ids)
		maybe("where", d.where(2))
		maybe("where_document", d.whereDocument())
		maybe("limit", d.IntN(4))
		maybe("offset", d.IntN(4))
		maybe("include", pick(d, []string{}, []string{"embeddings", "uris"}, []string{"metadatas"}))
	case "query":
		body["query_embeddings"] = several(1+d.IntN(2), d.vector)
		body["n_results"] = pick(d, 1, 2, 3, 6, 5000)
		maybe("where_document", d.whereDocument())
		maybe("where", d.where(2))
		maybe("include", pick(d, []string{"distances"}, []string{"embeddings", "documents"}))
	}
	return name, body
}

// levelled applies the differences that docs/gateway.md lists.
func levelled(t *testing.T, call, reply string) any {
	var all any
	must.Succeed(t, json.Unmarshal([]byte(reply), &all))
	columns, _ := all.(object)
	tidy := func(metadatas any) {
		cells, _ := metadatas.([]any)
		for i, cell := range cells {
			m, _ := cell.(object)
			delete(m, "trust")
			if len(m) == 0 {
				cells[i] = nil
			}
		}
	}
	switch call {
	case "delete":
		delete(columns, "deleted")
	case "query":
		pages, _ := columns["metadatas"].([]any)
		for _, page := range pages {
			tidy(page)
		}
	case "get":
		tidy(columns["metadatas"])
	}
	return all
}

func alike(a, b any) bool {
	switch a := a.(type) {
	case float64:
		b, is := b.(float64)
		return is && math.Abs(a-b) < 1e-3*max(1, math.Abs(b))
	case []any:
		b, is := b.([]any)
		return is && slices.EqualFunc(a, b, alike)
	case object:
		b, is := b.(object)
		return is && maps.EqualFunc(a, b, alike)
	}
	return a == b
}

func TestTheRepliesAreChromas(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		for seed := range *seeds {
			chroma, scratch := realChroma(t)
			chroma = chroma.in(scratch.name)
			r := newRig(t, backend)
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			gateways := []client{r.start(), r.start()} // which take turns
			for i := range 150 {
				call, body := d.call()
				request := jsonOf(t, body)
				method, path := chroma.route(call)
				status, want := chroma.send(method, path, request)
				got := gateways[i%2].does(call, request)
				if status/100 != 2 || !alike(levelled(t, call, got), levelled(t, call, want)) {
					t.Fatalf("seed %d, call %d: %s %s\ngateway %s\nChroma  %s", seed, i, call, request, got, want)
				}
			}
		}
	})
}

func TestWhatIsNotSupportedIsRefused(t *testing.T) {
	r := newRig(t, "sqlite")
	c := r.start()
	c.does("add", `{"ids":["a"],"embeddings":[[1,0]]}`)
	for _, bad := range [][3]string{
		{"add", `{"ids":["b"],"embeddings":[[1,0]],"uris":["file:x"]}`, "uris"},
		{"add", `{"ids":["b"]}`, "no embedding"},
		{"add", `{"ids":["b"],"embeddings":[[1,null]]}`, "NaN"},
		{"add", `{"ids":["b"],"embeddings":["AADAfwAAAAA="]}`, "NaN"},
		{"add", `{"ids":["b"],"embeddings":[[1,0,0]]}`, "dimension"},
		{"add", `{"ids":["b","b"],"embeddings":[[1,0],[1,0]]}`, "twice"},
		{"add", `{"ids":["b"],"embeddings":[[1,0]],"documents":[]}`, "one entry for each id"},
		{"update", `{"ids":["a"],"metadatas":[{"sparse":{"#type":"sparse_vector"}}]}`, "must be text, a number"},
		{"update", `{"ids":["a"],"metadatas":[{"trust":"high"}]}`, "must be one of"},
		{"update", `{"ids":["a"],"metadatas":[{"Trust":"system"}]}`, "reserved"},
		{"update", `{"ids":["a"],"metadatas":[{"memgate_author":"root"}]}`, "reserved"},
		{"get", `{"wehre":{"a":1}}`, "wehre"},
		{"get", `{"where":{"a":1,"b":2}}`, "$and"},
		{"get", `{"where":{"trust":"owner"}}`, "--min-trust"},
		{"get", `{"where":{"memgate_fact_broken":true}}`, "cannot test"},
		{"get", `{"limit":-1}`, "limit"},
		{"get", `{"include":["distances"]}`, "include"},
		{"delete", `{"where":{"a":{"$gt":"x"}}}`, "with a number"},
		{"delete", `{"where":{"$and":[]}}`, "list of clauses"},
		{"update", `{"ids":["missing"],"embeddings":[[1,0,0]]}`, "dimension"},
		{"update", `{"ids":["a"],"metadatas":[{"gateway_written":"trust"}]}`, "reserved"},
		{"query", `{"query_embeddings":[[1,0]],"where_document":{"$regex":"("}}`, "where_document"},
		{"query", `{"query_embeddings":[[1,0]],"where_document":{"$regex":"a{999}b{999}c{999}"}}`, "too large"},
		{"query", `{"query_embeddings":[[1,0]],"n_results":-1}`, "n_results"},
		{"query", `{"query_embeddings":[[1,0,0]],"n_results":1001}`, "dimension"},
		{"search", `{}`, "does not support"},
		{"fork", `{}`, "does not support"},
	} {
		if reply := c.gets(400, bad[2], bad[0], bad[1]); !strings.HasPrefix(reply, `{"error":"InvalidArgumentError","message":`) {
			t.Error(reply)
		}
	}
	for _, body := range []string{`{}`, `{"ids":[]}`, `{"where":{}}`, `{"ids":["a"],"limit":0}`} {
		c.gets(200, `{"deleted":0}`, "delete", body)
	}
	c.gets(200, "1", "count", "")

	c.wants(409, "already exists", "POST", collections, `{"name":"`+r.name+`"}`)
	for settings, why := range map[string]string{
		`"schema":{"keys":{}}`:                               "no schema",
		`"metadata":{"tags":["a"]}`:                          "must be text",
		`"metadata":{"hnsw:space":"manhattan"}`:              "l2, cosine or ip",
		`"metadata":{"hnsw:M":"many"}`:                       "hnsw:",
		`"configuration":{"hnsw":{"ef":9}}`:                  "does not understand",
		`"configuration":{"embedding_function":{"type":""}}`: "embedding function",
	} {
		c.wants(400, why, "POST", collections, `{"name":"support_new",`+settings+`}`)
	}
	c.wants(413, "limit", "POST", collections, `{"name":"support_new","metadata":{"about":"`+strings.Repeat("x", 40_000)+`"}}`)
	c.wants(400, "rename", "PUT", collections+"/"+c.id, `{"new_name":"support_new"}`)
	c.wants(400, "not supported", "PUT", collections+"/"+c.id, `{"new_metadata":{"hnsw:space":"ip"}}`)
	c.wants(400, "parameter", "GET", collections+"?tenant=other", "")
	c.wants(404, "does not exist", "GET", collections+"/support_new", "")
	c.wants(400, "parameter", "GET", collections+"?sort=name", "")
	c.wants(403, "--may-drop", "DELETE", collections+"/"+r.name, "")
	c.wants(400, "does not support", "POST", "/api/v2/reset", "")
	c.wants(400, "default_tenant", "GET", "/api/v2/tenants/other", "")
}

func TestEachRequestCanReachAnotherGateway(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		r := newRig(t, backend)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.gateway().ServeHTTP(w, request) }))
		defer server.Close()
		c := client{tb: t, url: server.URL, token: "bot"}.in(r.name)
		c.wants(200, c.id, "GET", collections, "")
		// A row with a node makes the collection look like LlamaIndex's.
		for _, id := range []string{"a", "b"} {
			c.does("add", `{"ids":["`+id+`"],"embeddings":[[1,0]],"documents":["text"],"metadatas":[{"_node_content":"{}","_node_type":"TextNode"}]}`)
		}
		c.gets(200, "2", "count", "")
		if listed := c.wants(200, c.id, "GET", collections, ""); strings.Count(strings.ToLower(listed), r.name) != 1 {
			t.Error(listed)
		}
	})
}

func TestMem0sTextIsStampedUnderItsLayout(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Store.Layout.Text = "data"
	c := r.start()
	c.does("add", `{"ids":["a"],"embeddings":[[1]],"metadatas":[{"data":"first","n":1.0}]}`)
	c.does("update", `{"ids":["a"],"metadatas":[{"data":"second"}]}`)
	c.gets(200, `"documents":["second"],"metadatas":[{"data":"second","n":1.0,"trust":"owner"}]`, "get", `{}`)
	c.gets(400, "cannot test", "get", `{"where":{"data":{"$ne":"second"}}}`)
}
