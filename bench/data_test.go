package bench

import (
	"cmp"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const k = 10

var dimension = flag.Int("dimension", 384, "the length of the vectors")

// A world draws unit vectors around 200 centres, and remembers what has been stored.
type world struct {
	rng     *rand.Rand
	centres [][]float32
	records []memgate.Record
}

func newWorld() *world {
	w := &world{rng: rand.New(rand.NewPCG(1, 1))}
	for range 200 {
		w.centres = append(w.centres, w.around(make([]float32, *dimension), 1))
	}
	return w
}

// around returns a unit vector about spread away from centre.
func (w *world) around(centre []float32, spread float64) []float32 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += float32(w.rng.NormFloat64() * spread / math.Sqrt(float64(*dimension)))
	}
	return vek32.DivNumber(v, vek32.Norm(v))
}

func (w *world) vector() []float32 { return w.around(w.centres[w.rng.IntN(len(w.centres))], 0.7) }

func (w *world) vectors(n int) [][]float32 {
	vectors := make([][]float32, n)
	for i := range vectors {
		vectors[i] = w.vector()
	}
	return vectors
}

// thresholds admit these shares of what batch draws.
var thresholds = []struct {
	name    string
	minimum trust.Level
}{{"1%", trust.System}, {"10%", trust.Owner}, {"50%", trust.Self}, {"99%", trust.Trusted}}

// levelOf returns the level of the ith record.
func levelOf(i int) trust.Level {
	i %= 100
	switch {
	case i == 0:
		return trust.System
	case i < 10:
		return trust.Owner
	case i < 50:
		return trust.Self
	case i < 99:
		return trust.Trusted
	}
	return trust.Untrusted
}

const text = "A sentence or two of the kind that an agent might remember, about a hundred characters in length."

func (w *world) batch(n int) []memgate.Record {
	records := make([]memgate.Record, n)
	for i := range records {
		records[i] = memgate.Record{Text: text, Vector: w.vector(), Origin: "bench", Trust: levelOf(i)}
	}
	return records
}

// put stores records under new ids, and remembers them.
func (w *world) put(b *testing.B, s *memgate.Store, records []memgate.Record) {
	ids, err := s.Put(b.Context(), records...)
	must.Succeed(b, err)
	for i, r := range records {
		r.ID = ids[i]
		w.records = append(w.records, r)
	}
}

// putByAuthors stores each record as the author who is named after its level. With
// labelled, the record has that label too. Without, its author's tier decides.
func (w *world) putByAuthors(b *testing.B, s *memgate.Store, records []memgate.Record, labelled bool) {
	for page := range slices.Chunk(records, 2000) {
		for _, level := range trust.Levels() {
			own := slices.DeleteFunc(slices.Clone(page), func(r memgate.Record) bool { return r.Trust != level })
			for i := 0; i < len(own) && !labelled; i++ {
				own[i].Trust = ""
			}
			ids, err := s.Put(memgate.WithAuthor(b.Context(), string(level)), own...)
			must.Succeed(b, err)
			for i, id := range ids {
				w.records = append(w.records, memgate.Record{ID: id, Vector: own[i].Vector, Trust: level})
			}
		}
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
	return searching(b, s, memgate.Query{MinTrust: minimum})
}

func searching(b *testing.B, s *memgate.Store, q memgate.Query) search {
	return func(v []float32) (ids []string) {
		q.Vector = v
		hits, err := s.Search(b.Context(), q)
		must.Succeed(b, err)
		for _, h := range hits {
			ids = append(ids, h.ID)
		}
		return ids
	}
}
