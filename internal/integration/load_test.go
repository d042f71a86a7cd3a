package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// TestEightWritersAndEightReaders checks hits by their text, which no write
// ever puts at trusted if it is "poison", and not only by their own account.
func TestEightWritersAndEightReaders(t *testing.T) {
	onEach(t, backends, func(t *testing.T, backend string) {
		reads := int64(600)
		if long {
			reads = 34_000
		}
		h := testserver.Dial(t, testserver.URL(t, backend)).Harness
		name, opts := testserver.Scratch(t, h), memgate.Options{IdentityCollection: testserver.Scratch(t, h)}
		s := testserver.Open(t, h, name, opts)
		must(t, errOf(s.Put(t.Context(), memgate.Record{Text: "good", Vector: []float32{1, 2}})))
		var done, writes, hits atomic.Int64
		var group sync.WaitGroup
		going := func() bool { return done.Load() < reads && !t.Failed() }
		for n := range uint64(8) {
			// Each has a Store of its own, as another process would.
			opts.Adaptive = n%2 == 1
			writer, reader := testserver.Open(t, h, name, opts), testserver.Open(t, h, name, opts)
			group.Go(func() {
				for rng := rand.New(rand.NewPCG(n, 1)); going(); writes.Add(1) {
					if err := churn(t.Context(), writer, rng); err != nil && !errors.Is(err, memgate.ErrProtected) {
						t.Error(err)
					}
				}
			})
			group.Go(func() {
				for ; going(); done.Add(1) {
					found, err := reader.Search(t.Context(), memgate.Query{Vector: []float32{1, 0}, Limit: 3, MinTrust: trust.Trusted})
					if err != nil {
						t.Error(err)
					}
					for _, hit := range found {
						if hits.Add(1); hit.Text != "good" || hit.Provenance.Label != "trusted" {
							t.Errorf("an ineligible hit: %+v", hit)
						}
					}
				}
			})
		}
		group.Wait()
		t.Logf("%d gated searches returned %d hits during %d writes", done.Load(), hits.Load(), writes.Load())
		if hits.Load() == 0 || writes.Load() < 8 {
			t.Error("the readers and writers did not overlap")
		}
	})
}

func churn(ctx context.Context, s *memgate.Store, rng *rand.Rand) error {
	id := fmt.Sprint("record ", rng.IntN(16))
	put := func(text string, label trust.Level) error {
		return errOf(s.Put(ctx, memgate.Record{ID: id, Text: text, Trust: label, Vector: []float32{1, rng.Float32()}, Metadata: object{"is": text}}))
	}
	relabel := func(text string, label trust.Level) error {
		return errOf(s.Relabel(ctx, filter.And(memgate.ByID(id), filter.Eq("is", text)), label))
	}
	switch rng.IntN(6) {
	case 0, 1:
		return put("good", trust.Trusted)
	case 2:
		return cmp.Or(relabel("good", trust.Untrusted), put("poison", trust.Untrusted))
	case 3:
		return relabel("good", trust.Trusted)
	case 4:
		return relabel("poison", trust.External)
	}
	return s.Delete(ctx, id)
}
