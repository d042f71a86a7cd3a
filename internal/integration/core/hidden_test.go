package core_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// A world is a store of seeded records, some of them behind the gate at trusted.
type world struct {
	t     *testing.T
	rng   *rand.Rand
	store *memgate.Store
	team  *memgate.View
}

func (w world) vector() []float32 {
	return []float32{w.rng.Float32(), w.rng.Float32(), w.rng.Float32(), w.rng.Float32()}
}

func (w world) text() string {
	words := strings.Fields("refund card week policy travel lunch noon wallet")
	w.rng.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	return strings.Join(words[:1+w.rng.IntN(4)], " ")
}

// put writes n records like r, near a vector if there is one.
func (w world) put(s memgate.TrustAwareStore, author string, n int, near []float32, r memgate.Record) {
	ctx, records := w.t.Context(), make([]memgate.Record, n)
	if author != "" {
		ctx = memgate.WithAuthor(ctx, author)
	}
	for i := range records {
		r.Text, r.Vector = w.text(), w.vector()
		for j := range near {
			r.Vector[j] = near[j] + r.Vector[j]/100
		}
		records[i] = r
	}
	_, err := s.Put(ctx, records...)
	must.Succeed(w.t, err)
}

// TestWhatIsHiddenChangesNothing is rule 10, under every plan.
func TestWhatIsHiddenChangesNothing(t *testing.T) {
	for seed := range uint64(12) {
		d := sqlite.New(":memory:")
		if seed%3 == 2 { // this wrapper has no Rank, and so no statistics of its own
			d = &altered{Driver: d, info: func(info *driver.Info) { info.SlowFilters = true }}
		}
		w := world{t: t, rng: rand.New(rand.NewPCG(seed, 0)), store: open(t, d, &memgate.Options{Adaptive: seed%3 == 1})}
		tiers := map[string]trust.Level{"ann": trust.Owner, "bob": trust.Trusted, "cy": trust.System, "eve": trust.Untrusted}
		for i := range 1100 * int(seed%2) {
			tiers[fmt.Sprint("colleague ", i)] = trust.Trusted
		}
		must.Succeed(t, w.store.SetTiers(t.Context(), tiers))
		var err error
		w.team, err = w.store.Restrict(memgate.Scope{Metadata: map[string]string{"team": "a"}})
		must.Succeed(t, err)
		for _, author := range []string{"", "ann", "bob", "cy"} {
			w.put(w.team, author, 1+w.rng.IntN(12+60*int(seed%2)), nil, memgate.Record{})
		}
		var queries []memgate.Query
		for i := range 16 {
			q := memgate.Query{Vector: w.vector(), MinTrust: trust.Trusted, Limit: 1 + w.rng.IntN(20), PerAuthor: w.rng.IntN(3), Weighted: w.rng.IntN(2) == 0}
			if i >= 8 {
				q.Text, q.Hybrid, q.MinScore, q.Diversity = w.text(), i%2 == 0, float64(w.rng.IntN(2))*0.8, float64(w.rng.IntN(3))/2
			}
			if (i >= 5 && i < 8 || i == 15) && seed%3 != 2 {
				q.Vector, q.Text = nil, w.text()
			}
			queries = append(queries, q)
		}
		var want [][]memgate.Hit
		for _, q := range queries {
			want = append(want, w.search(q))
			if q.Vector != nil && !q.Hybrid && q.Diversity == 0 {
				w.checkAgainstBruteForce(q)
			}
		}

		for round := range 7 {
			w.hide(round, queries[w.rng.IntN(5)].Vector)
			for i, q := range queries {
				if got := w.search(q); !reflect.DeepEqual(got, want[i]) {
					t.Fatalf("seed %d, round %d: %+v\n got  %v\n want %v", seed, round, q, got, want[i])
				}
			}
		}
	}
}

// hide adds one kind of ineligible record.
func (w world) hide(kind int, near []float32) {
	n := 1 + w.rng.IntN(150)
	switch kind {
	case 0:
		w.put(w.team, "", n, near, memgate.Record{Trust: trust.External})
	case 1:
		for i := range 3 {
			w.put(w.team, fmt.Sprint("stranger ", i), n, near, memgate.Record{})
		}
	case 2:
		w.put(w.team, "eve", n, near, memgate.Record{})
	case 3:
		w.put(w.store, "ann", n, near, memgate.Record{Metadata: map[string]any{"team": "b"}})
	case 4:
		w.put(w.team, "cy", n, near, memgate.Record{Origin: "leak"})
		_, err := w.store.Quarantine(w.t.Context(), memgate.ByOrigin("leak"))
		must.Succeed(w.t, err)
	case 5:
		w.put(w.team, "cy", n, near, memgate.Record{Expires: time.Now()})
	default:
		w.put(w.team, "ann", n, near, memgate.Record{Sources: []memgate.Hit{{Trust: trust.Owner, Provenance: memgate.Provenance{Author: "eve"}}}})
	}
}

func (w world) search(q memgate.Query) []memgate.Hit {
	hits, err := w.team.Search(w.t.Context(), q)
	must.Succeed(w.t, err)
	return hits
}

func (w world) checkAgainstBruteForce(q memgate.Query) {
	all := w.search(memgate.Query{Vector: q.Vector, Limit: 1000, Where: filter.And()})
	if q.Weighted {
		slices.SortStableFunc(all, func(a, b memgate.Hit) int { return cmp.Compare(b.Score*b.Trust.Weight(), a.Score*a.Trust.Weight()) })
	}
	taken := map[string]int{}
	all = slices.DeleteFunc(all, func(h memgate.Hit) bool {
		if h.Score < q.MinScore {
			return true
		}
		taken[h.Provenance.Author]++
		return q.PerAuthor > 0 && h.Provenance.Author != "" && taken[h.Provenance.Author] > q.PerAuthor
	})
	if got, want := w.search(q), all[:min(len(all), q.Limit)]; len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		w.t.Fatalf("%+v\n got  %v\n want %v", q, got, want)
	}
}

// No native filter can tell a summary of a revoked author from a record that passes.
func TestAPageJudgesEveryRow(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Trusted))
	write(t, s, "ann", "tip", "")
	write(t, s, "", "summary", "", get(t, s, "tip"))
	write(t, s, "", "fact", "")
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Untrusted))
	hits, next, err := s.Page(t.Context(), memgate.Selection{MinTrust: trust.Trusted}, memgate.PageOptions{})
	if len(hits) != 1 || hits[0].ID != "fact" || next != "" || err != nil {
		t.Errorf("got %v, %q, %v", hits, next, err)
	}
}

func TestForgetFailsOnAnOldRowThatItCannotRead(t *testing.T) {
	garbled := memgate.Hook{Erase: func(_ context.Context, _ memgate.Call, picks func([]byte) bool) (int, error) {
		picks([]byte("{"))
		return 0, nil
	}}
	s := open(t, sqlite.New(":memory:"), &memgate.Options{Hooks: []memgate.Hook{garbled}})
	write(t, s, "ann", "note", "")
	if _, err := s.Forget(t.Context(), memgate.ByAuthor("ann")); !errors.Is(err, memgate.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
