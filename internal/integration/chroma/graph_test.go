package chroma_test

import (
	"errors"
	"math"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
)

// spiral returns the nth of many distinct unit vectors.
func spiral(n int) []float32 {
	out, around := 0.2+0.01*float64(n), 2.4*float64(n)
	return []float32{float32(math.Cos(out)), float32(math.Sin(out) * math.Cos(around)), float32(math.Sin(out) * math.Sin(around))}
}

// The loss is a race in the server, so each way of creating a collection has several rounds.
func TestABatchAfterTheFirstReadIsWhollySearchable(t *testing.T) {
	const batch, rounds = 30, 12
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	put := func(name string, from int) {
		records := make([]memgate.Record, batch)
		for i := range records {
			records[i].Vector = spiral(from + i)
		}
		_, err := testserver.Open(t, h, name, memgate.Options{}).Put(t.Context(), records...)
		must.Succeed(t, err)
	}
	seed := func(name string, from int) {
		rows := make([]conformance.Row, batch)
		for i := range rows {
			rows[i] = conformance.Row{ID: uuid.New(), Text: "old", Vector: spiral(from + i)}
		}
		must.Succeed(t, h.Seed(t.Context(), name, rows))
	}
	for creator, create := range map[string]func(string, int){"Put": put, "Seed": seed} {
		for range rounds {
			name := testserver.Scratch(t, h)
			create(name, 0)
			put(name, batch) // Open reads
			hits, err := testserver.Open(t, h, name, memgate.Options{}).Search(t.Context(), memgate.Query{Vector: spiral(0), Limit: 100})
			if err != nil || len(hits) != 2*batch {
				t.Errorf("in a collection that %s made, a search reached %d of %d records: %v", creator, len(hits), 2*batch, err)
			}
		}
	}
}

func TestAPutWritesNothingIfTheFirstReadFails(t *testing.T) {
	var reads, writes atomic.Int32
	h := testserver.Intercept(t, "chroma", func(w http.ResponseWriter, r *http.Request) bool {
		op := path.Base(r.URL.Path)
		if op == "add" {
			writes.Add(1)
		}
		fail := op == "get" && reads.Add(1) == 1
		if fail {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fail
	})
	_, err := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{}).Put(t.Context(), memgate.Record{Vector: spiral(0)})
	if !errors.Is(err, memgate.ErrUnavailable) || writes.Load() != 0 {
		t.Errorf("got %v after %d writes", err, writes.Load())
	}
}
