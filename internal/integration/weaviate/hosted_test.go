package weaviate_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func texts(hits []memgate.Hit) string {
	all := make([]string, len(hits))
	for i, hit := range hits {
		all[i] = hit.Text
	}
	return fmt.Sprint(all)
}

func TestAnAlias(t *testing.T) {
	w := shared(t)
	w.bothWays(t, func(t *testing.T, h conformance.Harness) {
		first, second := testserver.Scratch(t, h), testserver.Scratch(t, h)
		for name, text := range map[string]string{first: "first", second: "second"} {
			put(t, testserver.Open(t, h, name, memgate.Options{}), memgate.Record{Text: text, Vector: near, Trust: trust.Owner})
		}
		alias := first + "_alias"
		w.call(t, "", http.MethodPost, "/aliases", object{"alias": alias, "class": first})
		defer w.call(t, "", http.MethodDelete, "/aliases/"+alias, nil)

		s := testserver.Open(t, h, alias, memgate.Options{})
		for _, id := range []string{"kept", "held", "deleted"} {
			put(t, s, memgate.Record{ID: id, Text: id, Vector: []float32{1, 1}, Trust: trust.Owner, Metadata: map[string]any{"new": id}})
		}
		_, err := s.Quarantine(t.Context(), filter.Eq("new", "held"))
		must.Succeed(t, errors.Join(err, s.Delete(t.Context(), "deleted")))
		for _, reader := range []*memgate.Store{s, testserver.Open(t, h, first, memgate.Options{})} {
			if got := texts(search(t, reader, trust.Owner, filter.Expr{})); got != "[first kept]" {
				t.Errorf("got %s", got)
			}
		}

		w.call(t, "", http.MethodPut, "/aliases/"+alias, object{"class": second})
		must.Succeed(t, backend.Retry(t.Context(), backend.Polling(time.Minute), func() (bool, error) {
			if got := texts(search(t, s, trust.Owner, filter.Expr{})); got != "[second]" {
				return true, fmt.Errorf("after the alias moved, got %s", got)
			}
			return false, nil
		}))
		put(t, s, memgate.Record{Text: "later", Vector: []float32{1, 1}, Trust: trust.Owner})
		if got := texts(search(t, testserver.Open(t, h, second, memgate.Options{}), trust.Owner, filter.Expr{})); got != "[second later]" {
			t.Errorf("the new class has %s", got)
		}
	}, "tenant=a")
}

// The queue is never drained here, so no object reaches the vector index.
func TestAsyncIndexing(t *testing.T) {
	t.Parallel()
	own(t, "ASYNC_INDEXING=true", "QUEUE_SCHEDULER_INTERVAL=1h").bothWays(t, func(t *testing.T, h conformance.Harness) {
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		for i, label := range []trust.Level{trust.Untrusted, trust.Owner, trust.Owner, trust.Owner} {
			put(t, s, memgate.Record{ID: fmt.Sprint(i), Text: fmt.Sprint(i), Vector: []float32{1, float32(i)}, Trust: label})
		}
		if got := texts(search(t, s, trust.Owner, filter.Expr{})); got != "[1 2 3]" {
			t.Errorf("got %s", got)
		}
		_, err := s.Quarantine(t.Context(), memgate.ByID("1"))
		must.Succeed(t, errors.Join(err, s.Delete(t.Context(), "2")))
		if got := texts(search(t, s, trust.Owner, filter.Expr{})); got != "[3]" {
			t.Errorf("after a quarantine and a delete, got %s", got)
		}
		if _, err := s.Put(t.Context(), memgate.Record{Vector: []float32{1, 2, 3}}); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("writing a vector of the wrong dimension gave %v", err)
		}
		if _, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 2, 3}}); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("searching with a vector of the wrong dimension gave %v", err)
		}
	})
}
