package chroma

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
)

func refusesCleanly(t *testing.T, err error) {
	t.Helper()
	var f *reply.Error
	if err != nil && (!errors.As(err, &f) || f.Status != http.StatusBadRequest && f.Status != http.StatusRequestEntityTooLarge || len(f.Message) > 4096) {
		t.Fatalf("the error is %#v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"ids":["a"],"embeddings":["AACAPwAAAAA="],"documents":[null],"metadatas":[{"n":1.0,"l":["x"],"gone":null}],"uris":null}`,
		`{"query_embeddings":[[1,0.5]],"n_results":3,"where":{"n":{"$gt":1}},"include":["distances"]}`,
		`{"name":"abc","configuration":{"hnsw":{"space":"l2"},"embedding_function":{"name":[]}}}`,
		`{"ids":["a\`, `{"embeddings":[[null]]}`, `{} {}`, strings.Repeat("[", 100),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		write, err := request.Decode[writeRequest](data)
		refusesCleanly(t, err)
		if err == nil && !json.Valid(data) {
			t.Fatal("it took what is not JSON")
		} else if err == nil && write.check(policy.AllIDs) == nil && len(write.Vectors) != len(write.IDs) {
			t.Fatal("a record has no vector")
		}
		_, err = request.Decode[queryRequest](data)
		refusesCleanly(t, err)
		_, err = request.Decode[getRequest](data)
		refusesCleanly(t, err)
		create, err := request.Decode[createRequest](data)
		refusesCleanly(t, err)
		_, err = create.wanted()
		refusesCleanly(t, err)
	})
}

func FuzzWhere(f *testing.F) {
	for _, seed := range []string{
		`{"a":1}`, `{"a":{"$nin":[1,"x"]}}`, `{"$or":[{"a":{"$lte":1.5}},{"$and":[{"l":{"$not_contains":"x"}}]}]}`, `{"":{}}`, `{"a":{"$in":[[]]}}`,
		`{"$and":[{"$contains":"x"},{"$not_regex":"^a+"}]}`, `{"memgate_fact_id":"a"}`,
	} {
		f.Add(seed)
	}
	layout := memgate.Layout{Trust: trustKey}
	record := map[string]any{"a": int64(1), "l": []any{"x"}, native.FactText: []any{"x"}}
	f.Fuzz(func(t *testing.T, clause string) {
		s, err := request.Decode[selector]([]byte(`{"where":` + clause + `}`))
		if err != nil {
			return
		}
		where := map[string]any(s.Where)
		twice := map[string]any{"$or": []any{where, where}}
		e, err := parseWhere(where, layout)
		refusesCleanly(t, err)
		if err == nil {
			if both, _ := parseWhere(twice, layout); e.IsZero() || both.Err() == nil && both.Match(record) != e.Match(record) {
				t.Fatalf("it became %v, and twice over %v", e, both)
			}
		}
		text, err := parseWhereDocument(where)
		refusesCleanly(t, err)
		if err == nil {
			if both, err := parseWhereDocument(twice); err == nil && both.Err() == nil && both.Match(record) != text.Match(record) {
				t.Fatal("twice over, it means something else")
			}
		}
	})
}
