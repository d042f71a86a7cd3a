package chroma_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func TestARecordKeepsItsURI(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	type reply struct {
		ID   string
		URIs []string
	}
	post := func(path, body string) (r reply) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, serverURL(t)+"/api/v2/tenants/default_tenant/databases/default_database/collections"+path, strings.NewReader(body))
		must.Succeed(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		must.Succeed(t, err)
		defer func() { _ = response.Body.Close() }()
		must.Succeed(t, json.NewDecoder(response.Body).Decode(&r))
		return r
	}
	name := testserver.Scratch(t, h)
	path := "/" + post("", `{"name":"`+name+`"}`).ID
	post(path+"/add", `{"ids":["a"],"embeddings":[[1,0]],"documents":["sound"],"uris":["file:///a.png"]}`)
	testserver.CheckRowStaysWhole(t, h, name, "a", func() string { return post(path+"/get", `{"include":["uris"]}`).URIs[0] })
}
