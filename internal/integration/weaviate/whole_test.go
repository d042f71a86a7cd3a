package weaviate_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
)

func TestAnObjectKeepsItsOtherVectorsAndReferences(t *testing.T) {
	w := shared(t)
	w.bothWays(t, func(t *testing.T, h conformance.Harness) {
		name, id, other := testserver.Scratch(t, h), uuid.New(), uuid.New()
		named := func(multi bool) object {
			return object{"vectorizer": object{"none": object{}}, "vectorIndexType": "hnsw", "vectorIndexConfig": object{"multivector": object{"enabled": multi}}}
		}
		config, vectors := object{"meaning": named(false), "title": named(false)}, object{"meaning": near, "title": []float32{4, 5}}
		if strings.HasSuffix(t.Name(), "gRPC") {
			config["tokens"], vectors["tokens"] = named(true), [][]float32{{1, 2}, {3, 4}}
		}
		w.call(t, "", http.MethodPost, "/schema", object{"class": name, "properties": properties("text", "text", "link", name), "vectorConfig": config})
		for _, id := range []string{id, other} {
			w.call(t, "", http.MethodPost, "/objects", object{"class": name, "id": id, "properties": object{"text": "sound"}, "vectors": vectors})
		}
		path := "/objects/" + name + "/" + id
		w.call(t, "", http.MethodPost, path+"/references/link", object{"beacon": "weaviate://localhost/" + name + "/" + other})
		testserver.CheckRowStaysWhole(t, h, name, id, func() []any {
			row := w.call(t, "", http.MethodGet, path+"?include=vector", nil).(object)
			return []any{row["vectors"], row["properties"].(object)["link"]}
		})
	}, "vector=meaning")
}
