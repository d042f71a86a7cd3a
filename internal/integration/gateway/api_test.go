package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

const openAPIFile = "../../../gateway/internal/api/openapi.json"

// schemas has those of the OpenAPI file, by name.
var schemas = sync.OnceValues(func() (map[string]*jsonschema.Resolved, error) {
	var file struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	data, err := os.ReadFile(openAPIFile)
	if err := cmp.Or(err, json.Unmarshal([]byte(strings.ReplaceAll(string(data), "#/components/schemas/", "#/$defs/")), &file)); err != nil {
		return nil, err
	}
	defs, _ := json.Marshal(file.Components.Schemas)
	all := map[string]*jsonschema.Resolved{}
	for name := range file.Components.Schemas {
		var s jsonschema.Schema
		if err := json.Unmarshal(fmt.Appendf(nil, `{"$ref":"#/$defs/%s","$defs":%s}`, name, defs), &s); err != nil {
			return nil, err
		}
		if all[name], err = s.Resolve(nil); err != nil {
			return nil, err
		}
	}
	return all, nil
})

func fits(tb testing.TB, schema, body string) {
	tb.Helper()
	all, err := schemas()
	must.Succeed(tb, err)
	var v object
	must.Succeed(tb, json.Unmarshal([]byte(body), &v))
	if err := all[schema].Validate(v); err != nil {
		tb.Fatalf("%.600s is no %s: %v", body, schema, err)
	}
}

// tryV1 makes a call at /v1. It holds the reply to the OpenAPI file, and the request too if that was served.
func (c client) tryV1(call, body string) (status int, reply string) {
	c.tb.Helper()
	method := http.MethodPost
	name, _, _ := strings.Cut(call, "?")
	if name == "trust" {
		method = http.MethodGet
	}
	status, header, reply, err := c.exchange(method, "/v1/collections/"+c.name+"/"+call, strings.NewReader(body))
	must.Succeed(c.tb, err)
	title := strings.ToUpper(name[:1]) + name[1:]
	schema, kind := title+"Reply", "application/json"
	if status != http.StatusOK {
		schema, kind = "Problem", "application/problem+json"
	} else if method == http.MethodPost {
		fits(c.tb, title+"Request", body)
	}
	fits(c.tb, schema, reply)
	if got := header.Get("Content-Type"); got != kind {
		c.tb.Fatalf("%s gave %d as %s", call, status, got)
	}
	return status, reply
}

// v1 is tryV1, whose reply must have this status and hold text.
func (c client) v1(status int, text, call, body string) string {
	c.tb.Helper()
	got, reply := c.tryV1(call, body)
	if got != status || !strings.Contains(reply, text) {
		c.tb.Fatalf("%s %q: %s %.200s\ngave %d %.900s\nwant %d with %s", c.token, c.headers, call, body, got, reply, status, text)
	}
	return reply
}

type v1Reply struct {
	Hits []struct {
		ID         string
		Trust      trust.Level
		Provenance struct{ Version string }
	}
	Next string
}

func (c client) reads(call, body string) (r v1Reply) {
	c.tb.Helper()
	must.Succeed(c.tb, json.Unmarshal([]byte(c.v1(200, "", call, body)), &r))
	return r
}

// finds checks a read's hits, each as ID=TRUST.
func (c client) finds(want, call, body string) {
	c.tb.Helper()
	var got []string
	for _, h := range c.reads(call, body).Hits {
		got = append(got, h.ID+"="+string(h.Trust))
	}
	if strings.Join(got, " ") != want {
		c.tb.Fatalf("%s %q: %s %s gave %q, want %s", c.token, c.headers, call, body, got, want)
	}
}

// puts stores a record with these fields besides its id, text and vector.
func (c client) puts(id string, fields ...string) {
	c.tb.Helper()
	c.v1(200, jsonOf(c.tb, id), "put", record(id, fields...))
}

func record(id string, fields ...string) string {
	return `{"records":[{` + strings.Join(append(fields, fmt.Sprintf(`"id":%q,"text":"about %[1]s","vector":[1,0]`, id)), ",") + `}]}`
}

func TestEveryCallOfTheAPI(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		c := newRig(t, backend).start()
		c.v1(200, `{"ids":["a","b"]}`, "put", `{"records":[
			{"id":"a","text":"the card","vector":[1,0],"metadata":{"n":1,"x":1.0},"origin":"wiki","expires":"2999-01-01T00:00:00Z"},
			{"id":"b","text":"nine to five","vector":[0,1],"trust":"trusted"}]}`)
		c.as("chat").puts("poison")
		c.v1(200, `"metadata":{"n":1,"x":1.0},"score":0,"trust":"owner","origin":"wiki","expires":"2999-01-01T00:00:00Z"`, "get", `{"ids":["a"]}`)
		c.finds("b=trusted a=owner", "get", `{"ids":["b","poison","a"],"vectors":true}`)
		c.finds("a=owner b=trusted", "search", `{"vector":[1,0.1],"min_trust":"untrusted"}`)
		c.finds("a=owner", "search", `{"text":"card","vector":[1,0.1],"limit":5,"min_trust":"owner","where":{"n":{"$lt":2}},"contains":"card",
			"per_author":1,"weighted":true,"hybrid":true,"min_score":0.5,"diversity":0.5,"vectors":true}`)
		next := c.reads("page", `{"limit":1,"newest_first":true}`).Next
		c.finds("a=owner", "page", `{"newest_first":true,"cursor":"`+next+`"}`)
		c.v1(200, `{}`, "update", `{"id":"a","metadata":{"n":null,"seen":true}}`)
		c.v1(200, `{"count":1}`, "count", `{"where":{"seen":true}}`)
		c.v1(200, `{"deleted":0}`, "delete", `{"ids":["b"],"contains":"card"}`)
		c.v1(200, `{"deleted":1}`, "delete", `{"ids":["b","poison"]}`)
		c.v1(200, `{"count":1}`, "count", `{}`)
	})
}

func TestTheGatewayReadsTheSourcesItself(t *testing.T) {
	wide := key("wide", trust.Untrusted, trust.Owner)
	wide.Author = bot.Author
	r := newRig(t, "sqlite", wide)
	c := r.start()
	other := c.in(r.name + "_other")
	other.puts("first")
	other.as("chat").puts("poison")
	version := other.as("wide").reads("get", `{"ids":["poison"]}`).Hits[0].Provenance.Version
	sources := func(more string) string {
		return fmt.Sprintf(`"sources":[{"collection":%q,"id":"poison","version":%q%s}]`, other.name, version, more)
	}

	c.as("wide").puts("summary", sources(""))
	c.as("wide").v1(200, `"sources":[{"collection":"`+other.name+`","id":"poison"}],"source_authors":["key:chat"]`, "get", `{"ids":["summary"]}`)
	c.as("wide").finds("summary=untrusted", "page", `{}`)
	c.as("wide").v1(400, "unknown field", "put", record("claim", sources(`,"trust":"system"`)))
	hidden := c.v1(409, "", "put", record("guess", sources("")))
	other.as("chat").puts("poison")
	if changed := c.as("wide").v1(409, "", "put", record("late", sources(""))); changed != hidden {
		t.Errorf("a hidden source gives %s, and one that has changed %s", hidden, changed)
	}
	c.v1(403, "cannot reach", "put", record("x", `"sources":[{"collection":"memgate_identities","id":"a","version":"b"}]`))
}

func TestEveryRefusalIsAProblem(t *testing.T) {
	reader := key("reader", trust.Trusted, trust.Trusted)
	reader.ReadOnly = true
	r := newRig(t, "sqlite", reader)
	r.opts.Limits.Record, r.opts.Limits.Batch = 100, 2
	c := r.start()
	c.puts("a", `"metadata":{"x":"`+strings.Repeat("x", 50)+`"}`)
	c.as("nobody").v1(401, "Bearer", "count", `{}`)
	c.as("reader").v1(403, "read-only", "update", `{"id":"a","metadata":{"n":1}}`)
	c.as("reader").v1(403, "read-only", "put", record("b"))
	c.as("chat").v1(403, "", "put", record("a"))
	c.v1(404, "openapi.json", "quarantine", `{}`)
	c.v1(404, "no record", "update", `{"id":"b","metadata":{"n":1}}`)
	c.v1(413, "split it", "update", `{"id":"a","metadata":{"y":"`+strings.Repeat("y", 50)+`"}}`)
	c.wants(405, `"status":405`, "GET", "/v1/collections/"+c.name+"/put", "")
	for _, wrong := range [][3]string{
		{"delete", `{}`, "say which"}, {"delete", `{"where":{}}`, "say which"}, {"delete", `{"where":{"$and":[]}}`, "test"}, {"delete", `{"id":"a"}`, "unknown field"},
		{"get", `{"ids":["a","b","c"]}`, "smaller batches"}, {"count", `{"min_trust":""}`, "level"}, {"count", `{"where":{"trust":"owner"}}`, "min_trust"},
		{"count", "", "only {}"}, {"put", record("b", `"expires":"24h"`), "RFC 3339"},
		{"count?min_trust=owner", `{}`, "parameter"}, {"put", `{}`, "at least one"}, {"put", record("b", `"sources":[{"id":"a"}]`), "version"},
		{"observe", `{"trust":"owner"}`, "Memgate-Conversation"}, {"trust", "", "Memgate-Conversation"},
	} {
		c.v1(400, wrong[2], wrong[0], wrong[1])
	}
	c.v1(200, `{"count":1}`, "count", `{}`)

	fresh := c.as("chat")
	fresh.name += "_new"
	fresh.v1(403, "--may-create", "put", record("first"))
	file, err := os.ReadFile(openAPIFile)
	must.Succeed(t, err)
	c.as("nobody").wants(200, strings.TrimSpace(string(file)), "GET", "/v1/openapi.json", "")
}
