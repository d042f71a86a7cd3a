package integration

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

func TestASealedStoreMovesBetweenEveryPairOfBackends(t *testing.T) {
	backends := append([]string{"sqlite"}, testserver.Servers...)
	sealed := func(t *testing.T, backend string) *memgate.Store {
		h := testserver.Dial(t, testserver.URL(t, backend)).Harness
		return testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{SealKeys: [][]byte{bytes.Repeat([]byte{7}, 32)}})
	}
	for _, from := range backends {
		t.Run(from, func(t *testing.T) {
			s := sealed(t, from)
			fillForMoving(t, s)
			var file bytes.Buffer
			if n, err := s.Export(t.Context(), &file, filter.Expr{}); n != 6 || err != nil {
				t.Fatalf("exported %d: %v", n, err)
			}
			for _, to := range backends {
				t.Run("to "+to, func(t *testing.T) {
					copied := sealed(t, to)
					_, err := copied.Import(t.Context(), bytes.NewReader(file.Bytes()), &memgate.ImportOptions{Tiers: true})
					must.Succeed(t, err)
					if got, want := portable(t, copied), portable(t, s); !reflect.DeepEqual(got, want) {
						t.Errorf("got  %v\nwant %v", got, want)
					}
					if n, err := copied.Release(t.Context(), memgate.ByID("page")); n != 2 || err != nil {
						t.Errorf("released %d: %v", n, err)
					}
				})
			}
		})
	}
}

func TestAnImportGivesANewCollectionTheExportsDistance(t *testing.T) {
	// Each distance puts these in another order.
	records := []memgate.Record{{ID: "a", Vector: []float32{1, 0}}, {ID: "b", Vector: []float32{5, 5}}, {ID: "c", Vector: []float32{20, 0}}}
	orders := map[string]string{"euclidean": "abc", "dot": "cba"}
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		t.Run(backend, func(t *testing.T) {
			h := testserver.Dial(t, testserver.URL(t, backend)).Harness
			open := func(name string) *memgate.Store { return testserver.Open(t, h, name, memgate.Options{}) }
			created := func(distance string) *memgate.Store {
				s := open(testserver.Scratch(t, h))
				_, err := admin.Of(s).Create(t.Context(), settings.Declaration{Distance: distance})
				must.Succeed(t, err)
				return s
			}
			hasOrder := func(what string, s *memgate.Store, want string) {
				t.Helper()
				hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 0.9}})
				must.Succeed(t, err)
				got := ""
				for _, hit := range hits {
					got += hit.ID
				}
				if got != want {
					t.Errorf("%s: got %s, want %s", what, got, want)
				}
			}
			for distance, other := range map[string]string{"euclidean": "dot", "dot": "euclidean"} {
				from := created(distance)
				_, err := from.Put(t.Context(), records...)
				must.Succeed(t, err)
				var file bytes.Buffer
				_, err = from.Export(t.Context(), &file, filter.Expr{})
				must.Succeed(t, err)

				name := testserver.Scratch(t, h)
				fresh, chosen := open(name), created(other)
				for _, to := range []*memgate.Store{fresh, chosen} {
					_, err = to.Import(t.Context(), bytes.NewReader(file.Bytes()), nil)
					must.Succeed(t, err)
				}
				hasOrder("a new collection", fresh, orders[distance])
				hasOrder("another process", open(name), orders[distance])
				hasOrder("one that was created first", chosen, orders[other])
			}
		})
	}
}

func fillForMoving(t *testing.T, s *memgate.Store) {
	ctx := t.Context()
	must.Succeed(t, s.SetTiers(ctx, map[string]trust.Level{"ann": trust.Owner, "eve": trust.PeerTrusted}))
	for i, pair := range [][3]string{{"eve", "claim", "digest"}, {"ann", "page", "summary"}, {"ann", "note", "Ünïcode id"}} {
		c := s.Conversation()
		for j, author := range []string{pair[0], "ann"} {
			_, err := c.Put(memgate.WithAuthor(ctx, author), memgate.Record{
				ID: pair[1+j], Text: "text <" + pair[1+j] + ">", Vector: []float32{1, float32(i), float32(j)}, Origin: "chat",
				Metadata: map[string]any{"n": 1, "f": 2.0, "hash": uint64(1<<63 + 1), "tags": []string{"a"}, "odd key": map[string]any{"x": nil}},
			})
			must.Succeed(t, err)
		}
	}
	must.Succeed(t, s.SetTier(ctx, "eve", trust.External))
	_, err := s.Quarantine(ctx, memgate.ByID("page"))
	must.Succeed(t, err)
}

// portable returns the records without their collection's name.
func portable(t *testing.T, s *memgate.Store) map[string]string {
	all := map[string]string{}
	for h, err := range s.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		h.Provenance.Collection = ""
		for i := range h.Provenance.Sources {
			h.Provenance.Sources[i].Collection = ""
		}
		all[h.ID] = fmt.Sprintf("%#v", h)
	}
	return all
}
