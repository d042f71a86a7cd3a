package weaviate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func TestADeclaredKeyGetsAPropertyInAFullClass(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "weaviate")).Harness
	name := testserver.Scratch(t, h)
	s, records := testserver.Open(t, h, name, memgate.Options{}), make([]memgate.Record, 10)
	for i := range records {
		records[i] = memgate.Record{Vector: []float32{1, float32(i)}, Metadata: map[string]any{}}
		for j := range 30 {
			records[i].Metadata[fmt.Sprint("k", i, "_", j)] = true
		}
	}
	_, err := s.Put(t.Context(), records...)
	must.Succeed(t, err)
	put(t, s, memgate.Record{Vector: near, Metadata: map[string]any{"tenant": "acme"}})

	declared := testserver.Open(t, h, name, memgate.Options{Indexes: []string{"tenant"}})
	put(t, declared, memgate.Record{Vector: near, Metadata: map[string]any{"tenant": "acme"}})
	where := filter.Eq("tenant", "acme")
	native, err := declared.Explain(t.Context(), memgate.Selection{Where: where})
	if hits := search(t, declared, "", where); err != nil || !strings.Contains(native, `"acme"`) || len(hits) != 2 {
		t.Errorf("the filter %s found %d of 2 records (%v)", native, len(hits), err)
	}
}
