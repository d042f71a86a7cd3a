package chroma_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func TestCopiesAmongTooManyRowsToCompare(t *testing.T) {
	h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
	name, rng := testserver.Scratch(t, h), rand.New(rand.NewPCG(1, 1))
	random := func() (v []float32) {
		for range 16 {
			v = append(v, float32(rng.NormFloat64()/4))
		}
		return v
	}
	seed := func(n int, label string, vector func() []float32) {
		rows := make([]conformance.Row, n)
		for i := range rows {
			rows[i] = conformance.Row{ID: uuid.New(), Text: "x", Vector: vector(), Metadata: map[string]any{"trust": label}}
		}
		must.Succeed(t, h.Seed(t.Context(), name, rows))
	}
	for range 3 {
		seed(3400, "trusted", random)
	}
	foreign, own, boilerplate := random(), random(), random()
	seed(90, "untrusted", func() []float32 { return foreign })
	seed(90, "trusted", func() []float32 { return boilerplate })
	s := testserver.Open(t, h, name, memgate.Options{NativeOnly: true})
	_, err := s.Put(t.Context(), slices.Repeat([]memgate.Record{{Vector: own, Trust: trust.Untrusted}}, 90)...)
	must.Succeed(t, err)

	search := func(v []float32) ([]memgate.Hit, error) {
		return s.Search(t.Context(), memgate.Query{Vector: v, MinTrust: trust.Trusted})
	}
	if hits, err := search(foreign); !errors.Is(err, memgate.ErrIncomplete) {
		t.Errorf("at another program's copies: %d hits, %v", len(hits), err)
	}
	for what, v := range map[string][]float32{"memgate's copies": own, "eligible copies": boilerplate, "no copies": random()} {
		if hits, err := search(v); len(hits) != 10 || err != nil {
			t.Errorf("at %s: %d hits, %v", what, len(hits), err)
		}
	}
}
