package containment

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/sqlite"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Int("histories", 0, "how many histories each test runs, in place of its own number")
	maxFaults = flag.Int("faults", 1, "how many failing histories each test prints before it stops")
)

func TestMain(m *testing.M) { testserver.Main(m) }

// A player runs one history.
type player func(*testing.T, history) outcome

// inMemory plays on a driver that has no conditional write, with a clock that costs nothing to wait for.
func inMemory(h func() conformance.Harness) player {
	return func(t *testing.T, steps history) (o outcome) {
		synctest.Test(t, func(t *testing.T) { o = play(t.Context(), venue{harness: h, refresh: time.Second}, steps) })
		return o
	}
}

func emptyMemory() conformance.Harness { return harness.Through(&newbackend.Database{}) }

func inRealTime(v venue) player {
	return func(t *testing.T, steps history) outcome { return play(t.Context(), v, steps) }
}

// The situations that a run in memory must reach, lest it pass by testing nothing.
var (
	reachedInSequence = []string{
		"a held record", "a held row with no stamp", "a hold from the other collection", "a hold through a deleted record",
		"a Put over a held record", "a tainted conversation", "a lowered descendant", "a record found by MadeFrom", "an undone Release", "a move",
		"a held version brought back by Undo", "a held version brought back by Import",
	}
	reachedInRaces = []string{
		"a call overtaken by another", "a held record after a race or a kill",
		"a killed Put", "a killed Quarantine", "a killed Release", "a killed Relabel", "a killed Undo", "a killed Import",
	}
)

func TestSequences(t *testing.T) { onEachBackend(t, false, reachedInSequence) }

func TestConcurrentAndKilled(t *testing.T) { onEachBackend(t, true, reachedInRaces) }

func onEachBackend(t *testing.T, disturbed bool, wanted []string) {
	t.Run("memory", func(t *testing.T) {
		explore(t, inMemory(emptyMemory), disturbed, count(300, 50_000), wanted)
	})
	t.Run("sqlite", func(t *testing.T) {
		h := func() conformance.Harness { return harness.Through(sqlite.New(":memory:")) }
		explore(t, inRealTime(venue{h, 30 * time.Millisecond, true}), disturbed, count(12, 500), wanted[:1])
	})
	for _, name := range testserver.Servers {
		t.Run(name, func(t *testing.T) {
			conn := testserver.Dial(t, testserver.URL(t, name))
			v := venue{func() conformance.Harness { return conn.Harness }, 500 * time.Millisecond, name == "postgres"}
			explore(t, inRealTime(v), disturbed, count(3, 30), wanted[:1])
		})
	}
}

// count returns how many histories to play. Under the race detector a long run would take hours.
func count(quick, long int) int {
	switch {
	case *histories > 0:
		return *histories
	case testserver.Long() && !testserver.RaceDetector():
		return long
	}
	return quick
}

// explore plays n histories, and checks that between them they have reached the wanted situations.
func explore(t *testing.T, run player, disturbed bool, n int, wanted []string) {
	var next, faults atomic.Int64
	var mu sync.Mutex
	reached := tally{}
	t.Run("histories", func(t *testing.T) {
		for worker := range min(runtime.GOMAXPROCS(0), 4) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				var reports []string
				for i := next.Add(1); i <= int64(n) && faults.Load() < int64(*maxFaults); i = next.Add(1) {
					seed := *firstSeed + uint64(i-1)
					h := generate(seed, disturbed)
					o := run(t, h)
					if o.fault != nil {
						faults.Add(1)
						reports = append(reports, fmt.Sprintf("the history of -seed %d, shortened:\n%s", seed, shortest(t, run, h, o)))
					}
					mu.Lock()
					for situation, times := range o.reached {
						reached[situation] += times
					}
					mu.Unlock()
				}
				for _, report := range reports {
					t.Error(report)
				}
			})
		}
	})
	for _, situation := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%8d times %s", reached[situation], situation)
	}
	for _, situation := range wanted {
		if reached[situation] == 0 && !t.Failed() && *histories == 0 {
			t.Errorf("%d histories never reached %s", n, situation)
		}
	}
}

// shortest returns the outcome of the shortest history that it can find which breaks the same rule as h.
func shortest(t *testing.T, run player, h history, o outcome) outcome {
	shrink(h, func(simpler history) bool {
		again := run(t, simpler)
		same := again.fault != nil && again.fault.rule == o.fault.rule
		if same {
			o = again
		}
		return same
	})
	return o
}
