package bench

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const dimension, k = 384, 10

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A world draws unit vectors around 200 centres, and remembers what has been stored.
type world struct {
	rng     *rand.Rand
	centres [][]float32
	records []memgate.Record
}

func newWorld() *world {
	w := &world{rng: rand.New(rand.NewPCG(1, 1))}
	for range 200 {
		w.centres = append(w.centres, w.around(make([]float32, dimension), 1))
	}
	return w
}

// around returns a unit vector about spread away from centre.
func (w *world) around(centre []float32, spread float64) []float32 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += float32(w.rng.NormFloat64() * spread / math.Sqrt(dimension))
	}
	return vek32.DivNumber(v, vek32.Norm(v))
}

func (w *world) vector() []float32 { return w.around(w.centres[w.rng.IntN(len(w.centres))], 0.7) }

// thresholds admit 1%, 50% and 99% of what batch draws.
var thresholds = []struct {
	name    string
	minimum trust.Level
	labels  []string
}{
	{"1%", trust.System, []string{"system"}},
	{"50%", trust.Owner, []string{"system", "owner"}},
	{"99%", trust.Trusted, []string{"system", "owner", "trusted"}},
}

const text = "A sentence or two of the kind that an agent might remember, about a hundred characters in length."

func (w *world) batch(n int) []memgate.Record {
	records := make([]memgate.Record, n)
	for i := range records {
		label := map[int]trust.Level{0: trust.System, 99: trust.Untrusted}[i%100]
		records[i] = memgate.Record{Text: text, Vector: w.vector(), Origin: "bench", Trust: cmp.Or(label, []trust.Level{trust.Owner, trust.Trusted}[i%2])}
	}
	return records
}

// put stores records under new ids, and remembers them.
func (w *world) put(b *testing.B, s *memgate.Store, records []memgate.Record) {
	ids, err := s.Put(b.Context(), records...)
	must(b, err)
	for i, r := range records {
		r.ID = ids[i]
		w.records = append(w.records, r)
	}
}

func withIDs(records []memgate.Record) []memgate.Record {
	for i := range records {
		records[i].ID = uuid.New()
	}
	return records
}

// nearest is brute force.
func (w *world) nearest(v []float32, minimum trust.Level) []string {
	type scored struct {
		id    string
		score float32
	}
	var all []scored
	for _, r := range w.records {
		if r.Trust.AtLeast(minimum) {
			all = append(all, scored{r.ID, vek32.Dot(v, r.Vector)})
		}
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	ids := make([]string, k)
	for i := range ids {
		ids[i] = all[i].id
	}
	return ids
}

func recall(got, want []string) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(want), func(id string) bool { return !slices.Contains(got, id) }))) / k
}

func percentile(times []time.Duration, p float64) float64 {
	slices.Sort(times)
	return times[int(math.Ceil(p*float64(len(times))))-1].Seconds() * 1e3
}

func gated(b *testing.B, s *memgate.Store, minimum trust.Level) search {
	return func(v []float32) (ids []string) {
		hits, err := s.Search(b.Context(), memgate.Query{Vector: v, MinTrust: minimum})
		must(b, err)
		for _, h := range hits {
			ids = append(ids, h.ID)
		}
		return ids
	}
}
