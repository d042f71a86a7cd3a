package libraries_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// These tests write and read by plain HTTP, since no Go client can carry all that a row may hold.

// send returns the reply to a request, with each number as its digits.
func send(t *testing.T, method, url, body string) (reply any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must.Succeed(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	data, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	must.Succeed(t, response.Body.Close())
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s: %s", method, url, response.Status, data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must.Succeed(t, decoder.Decode(&reply))
	return reply
}

// dropStamp removes memgate's keys from every object in v.
func dropStamp(v any) any {
	switch v := v.(type) {
	case metadata:
		for key, inner := range v {
			dropStamp(inner)
			if strings.HasPrefix(key, "memgate_") || key == "trust" || key == "origin" || key == "authored_by" {
				delete(v, key)
			}
		}
	case []any:
		for _, inner := range v {
			dropStamp(inner)
		}
	}
	return v
}

// operate makes each of the operator's calls on a collection's one row, which read returns whole.
func operate(t *testing.T, h conformance.Harness, collection string, layout memgate.Layout, read func() any) {
	ctx, before, all := t.Context(), read(), memgate.ByID("1")
	plain := testserver.Open(t, h, collection, memgate.Options{Layout: layout})
	sealed := testserver.Open(t, h, collection, memgate.Options{Layout: layout, SealKeys: [][]byte{bytes.Repeat([]byte{7}, 32)}})
	after := func(call string) func(int, error) {
		return func(changed int, err error) {
			t.Helper()
			if err != nil || changed != 1 {
				t.Fatalf("%s = %d, %v", call, changed, err)
			}
			if now := dropStamp(read()); !reflect.DeepEqual(now, before) {
				t.Fatalf("%s changed the row:\n got %v\nwant %v", call, now, before)
			}
		}
	}
	after("Quarantine of a legacy row")(plain.Quarantine(ctx, memgate.Legacy()))
	after("Release of it")(plain.Release(ctx, memgate.Quarantined()))
	after("Relabel")(plain.Relabel(ctx, memgate.Legacy(), trust.External))
	after("Reseal")(sealed.Reseal(ctx, &memgate.ResealOptions{Unkeyed: true}))
	after("Endorse")(sealed.Endorse(ctx, all, trust.Owner))
	after("Quarantine")(sealed.Quarantine(ctx, memgate.ByID("1")))
	after("Release")(sealed.Release(ctx, memgate.Quarantined()))
	after("Prepare")(1, sealed.Prepare(ctx))
	if hits, err := sealed.Get(ctx, memgate.Selection{MinTrust: trust.Owner}, "1"); err != nil || len(hits) != 1 {
		t.Errorf("the sealed row reads as %v, %v", hits, err)
	}
}

func TestTheOperatorChangesNothingElseOnQdrant(t *testing.T) {
	url := testserver.Own(t, "qdrant", 1)[0].URL
	target, err := connect.Parse(url)
	must.Succeed(t, err)
	h := testserver.Dial(t, url+"?vector=dense").Harness
	const odd = `"hash": 12345678901234567891, "least": -9223372036854775808, "whole": 2.0, "fine": 0.30000000000000004,
		"none": null, "empty": [], "mixed": [1, "a", null, {"n": 18446744073709551615}], "a.b": {"deep": {"n": 12345678901234567891}}`
	for name, test := range map[string]struct {
		layout  memgate.Layout
		payload string
	}{
		"flat":   {memgate.Layout{}, `"content": "text", ` + odd},
		"nested": {memgate.Layout{Text: "page_content", Metadata: "metadata"}, `"page_content": "text", "metadata": {` + odd + `}, ` + odd},
		"dotted": {memgate.Layout{Text: "body", Metadata: "my.meta"}, `"body": "text", "my.meta": {` + odd + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			base := fmt.Sprintf("http://%s:%d/collections/%s", target.Host, target.Port+1, name)
			send(t, http.MethodPut, base, `{"sparse_vectors": {"bm25": {}},
				"vectors": {"dense": {"size": 2, "distance": "Dot"}, "image": {"size": 3, "distance": "Euclid"}}}`)
			send(t, http.MethodPut, base+"/points?wait=true", `{"points": [{"id": 1, "payload": {`+test.payload+`},
				"vector": {"dense": [1, 2], "image": [3, 4, 5], "bm25": {"indices": [7, 9], "values": [0.5, 0.25]}}}]}`)
			read := func() any { return send(t, http.MethodGet, base+"/points/1", "").(metadata)["result"] }
			holds(t, read(), "12345678901234567891", "bm25", "image")
			operate(t, h, name, test.layout, read)
		})
	}
}

func TestTheOperatorChangesNothingElseOnChroma(t *testing.T) {
	target, h := testserver.Target(t, "chroma"), testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	for name, test := range map[string]struct {
		layout   memgate.Layout
		document string
	}{"a document": {memgate.Layout{}, `"text"`}, "no document": {memgate.Layout{Text: "data"}, "null"}} {
		t.Run(name, func(t *testing.T) {
			collection := testserver.Scratch(t, h)
			base := "http://" + target.Address() + "/api/v2/tenants/default_tenant/databases/default_database/collections"
			base += "/" + send(t, http.MethodPost, base, `{"name": "`+collection+`"}`).(metadata)["id"].(string)
			send(t, http.MethodPost, base+"/add", `{"ids": ["1"], "embeddings": [[0.1, 0.2]], "uris": ["file:a.png"], "documents": [`+test.document+`],
				"metadatas": [{"data": "text", "most": 9223372036854775807, "whole": 2.0, "fine": 0.30000000000000004, "tags": ["a", "b"], "pages": [1, 2]}]}`)
			read := func() any {
				return send(t, http.MethodPost, base+"/get", `{"include": ["documents", "metadatas", "embeddings", "uris"]}`)
			}
			holds(t, read(), "9223372036854775807", "[a b]", "file:a.png", "0.2")
			operate(t, h, collection, test.layout, read)
		})
	}
}

// holds checks that the server has kept what the test is about.
func holds(t *testing.T, row any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(row), part) {
			t.Fatalf("there is no %s in %v", part, row)
		}
	}
}
