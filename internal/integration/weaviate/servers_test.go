package weaviate_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// A server is a Weaviate's two addresses.
type server struct{ url, grpc string }

func shared(t *testing.T) server {
	return server{testserver.URL(t, "weaviate"), testserver.WeaviateGRPC(t)}
}

func own(t *testing.T, env ...string) server {
	node := testserver.Own(t, "weaviate", 1, env...)[0]
	return server{node.URL, node.GRPC}
}

// byGraphQL and byGRPC take the store URL's other parameters.
func (s server) byGraphQL(t *testing.T, parameters ...string) conformance.Harness {
	return testserver.Dial(t, s.url+"?"+strings.Join(parameters, "&")).Harness
}

func (s server) byGRPC(t *testing.T, parameters ...string) conformance.Harness {
	return s.byGraphQL(t, append(parameters, "grpc="+s.grpc)...)
}

func (s server) bothWays(t *testing.T, test func(*testing.T, conformance.Harness), parameters ...string) {
	t.Run("GraphQL", func(t *testing.T) { test(t, s.byGraphQL(t, parameters...)) })
	t.Run("gRPC", func(t *testing.T) { test(t, s.byGRPC(t, parameters...)) })
}

func (s server) rest() string {
	return strings.NewReplacer("weaviate+https", "https", "weaviate://", "http://").Replace(s.url)
}

type object = map[string]any

// call makes a REST request as another program would, and returns the reply's JSON.
func (s server) call(t *testing.T, key, method, path string, body any) (reply any) {
	t.Helper()
	data, err := json.Marshal(body)
	must.Succeed(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, s.rest()+"/v1"+path, bytes.NewReader(data))
	must.Succeed(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	defer func() { _ = response.Body.Close() }()
	data, err = io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		t.Fatalf("%s %s: %s %s (%v)", method, path, response.Status, data, err)
	}
	if len(data) > 0 {
		must.Succeed(t, json.Unmarshal(data, &reply))
	}
	return reply
}

// properties takes a name and a type for each.
func properties(pairs ...string) (list []object) {
	for i := 0; i+1 < len(pairs); i += 2 {
		list = append(list, object{"name": pairs[i], "dataType": []string{pairs[i+1]}})
	}
	return list
}
