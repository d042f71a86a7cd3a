package integration

import (
	"context"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// Qdrant, Weaviate and Chroma list a new collection a moment before they can serve it.
func TestACollectionServesAsSoonAsAnotherStoreHasCreatedIt(t *testing.T) {
	onEach(t, backends, func(t *testing.T, backend string) {
		h := testserver.Dial(t, testserver.URL(t, backend)).Harness
		for range 2 {
			name := testserver.Scratch(t, h)
			stores := make([]*memgate.Store, 4)
			for i := range stores {
				stores[i] = testserver.Open(t, h, name, memgate.Options{})
			}
			all, ctx := errgroup.WithContext(t.Context())
			for i, s := range stores {
				all.Go(func() error {
					if i > 0 {
						if err := awaitCollection(ctx, s); err != nil {
							return err
						}
					}
					if _, err := s.Search(ctx, memgate.Query{Vector: []float32{1, 0}, MinTrust: trust.Trusted}); err != nil {
						return err
					}
					return errOf(s.Put(ctx, memgate.Record{ID: fmt.Sprint("store ", i), Vector: []float32{1, 0}, Trust: trust.Trusted}))
				})
			}
			must.Succeed(t, all.Wait())
			if got := list(t, stores[0], memgate.Selection{MinTrust: trust.Trusted}); len(got) != len(stores) {
				t.Fatalf("%d stores wrote %v", len(stores), got)
			}
		}
	})
}

func awaitCollection(ctx context.Context, s *memgate.Store) error {
	for {
		if d, err := s.Describe(ctx); err != nil || d.Exists {
			return err
		}
	}
}
