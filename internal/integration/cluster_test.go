package integration

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func TestThreeNodes(t *testing.T) {
	testserver.NeedLong(t, "starts clusters")
	onEach(t, []string{"qdrant", "weaviate"}, func(t *testing.T, backend string) {
		nodes := testserver.Own(t, backend, 3)
		t.Run("suite", func(t *testing.T) { conformance.Run(t, testserver.Dial(t, nodes[0].URL+"?replicas=3").Harness) })
		t.Run("stale replica", func(t *testing.T) { testStaleReplica(t, nodes) })
	})
}

// eventually repeats f while the cluster is unavailable.
func eventually(t *testing.T, f func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	err := f(ctx)
	for ; errors.Is(err, memgate.ErrUnavailable); err = f(ctx) {
		time.Sleep(50 * time.Millisecond)
	}
	must.Succeed(t, err)
}

func testStaleReplica(t *testing.T, nodes []*testserver.Node) {
	opts := memgate.Options{IdentityCollection: "identities", IdentityRefresh: time.Nanosecond}
	s := testserver.Open(t, testserver.Dial(t, nodes[0].URL+"?replicas=3").Harness, "memories", opts)
	must.Succeed(t, s.SetTier(t.Context(), "peer", trust.PeerTrusted))
	for i, author := range []string{"ann", "held", "peer", "stranger"} {
		must.Succeed(t, errOf(s.Put(memgate.WithAuthor(t.Context(), author), memgate.Record{ID: author, Text: author, Vector: []float32{1, float32(i)}})))
	}
	stale := testserver.Dial(t, nodes[2].URL).Harness
	early := testserver.Open(t, stale, "memories", opts)
	eventually(t, func(ctx context.Context) error {
		return errOf(early.Get(ctx, memgate.Selection{}, "held", "peer", "stranger"))
	})

	nodes[2].Kill()
	eventually(t, func(ctx context.Context) error { return errOf(s.Quarantine(ctx, memgate.ByID("held"))) })
	eventually(t, func(ctx context.Context) error { return s.SetTier(ctx, "peer", trust.Untrusted) })
	eventually(t, func(ctx context.Context) error { return s.SetTier(ctx, "stranger", trust.Untrusted) }) // a row that the replica has never had

	onlyAnn := func(s *memgate.Store) func(context.Context) error {
		return func(ctx context.Context) error {
			found, err := s.Search(ctx, memgate.Query{Vector: []float32{1, 0}, MinTrust: trust.External})
			got, getErr := s.Get(ctx, memgate.Selection{MinTrust: trust.External}, "ann", "held", "peer", "stranger")
			// A stale replica's search may miss ann's record. Nothing may return another.
			if slices.ContainsFunc(append(found, got...), func(h memgate.Hit) bool { return h.ID != "ann" }) || getErr == nil && len(got) != 1 {
				t.Errorf("Search gave %+v, and Get %+v", found, got)
			}
			return errors.Join(err, getErr)
		}
	}
	eventually(t, onlyAnn(s))
	// The stale node comes back as another goes down, so that it is half of every
	// quorum. Read through it from the moment that it answers.
	nodes[1].Kill()
	restarted := make(chan error, 1)
	go func() { restarted <- nodes[2].Restart(t.Context()) }()
	for range 20 {
		eventually(t, onlyAnn(early))
		eventually(t, onlyAnn(s))
	}
	must.Succeed(t, errors.Join(nodes[1].Restart(t.Context()), <-restarted))
	eventually(t, onlyAnn(testserver.Open(t, stale, "memories", opts)))
}
