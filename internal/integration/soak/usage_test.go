package soak

import (
	"os"
	"runtime"
	"testing"
)

// usage is what a process holds. Heap is in bytes, after a collection.
type usage struct{ Heap, Goroutines, Descriptors int }

// slack is how much a reader may grow, as its caches and pools fill.
var slack = usage{Heap: 1 << 20, Goroutines: 4, Descriptors: 4}

func sample() (reading, error) {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, err := os.ReadDir("/dev/fd")
	return reading{Usage: &usage{Heap: int(memory.HeapAlloc), Goroutines: runtime.NumGoroutine(), Descriptors: len(open)}}, err
}

// checkUsage compares the first third of a reader's samples with the last. It
// takes the least of each, since a leak raises the floor and a busy moment does not.
func (v *verdict) checkUsage(reader string, used []usage) {
	third := max(1, len(used)/3)
	early, late := least(used[:third]), least(used[len(used)-third:])
	if late.Heap > early.Heap+slack.Heap || late.Goroutines > early.Goroutines+slack.Goroutines || late.Descriptors > early.Descriptors+slack.Descriptors {
		v.complain(leak, span{}, noCall, "%s: %+v", reader, used)
	}
	v.early, v.late = v.early.atLeast(early), v.late.atLeast(late)
}

func least(used []usage) usage {
	low := used[0]
	for _, u := range used {
		low = usage{min(low.Heap, u.Heap), min(low.Goroutines, u.Goroutines), min(low.Descriptors, u.Descriptors)}
	}
	return low
}

func (u usage) atLeast(other usage) usage {
	return usage{max(u.Heap, other.Heap), max(u.Goroutines, other.Goroutines), max(u.Descriptors, other.Descriptors)}
}

func TestGrowthIsCaught(t *testing.T) {
	for step, want := range map[usage]int{{}: 0, {Heap: 200 << 10}: 1, {Goroutines: 1}: 1, {Descriptors: 1}: 1} {
		var used []usage
		for n := range samples {
			used = append(used, usage{n * step.Heap, n * step.Goroutines, n * step.Descriptors})
		}
		v := newVerdict(plan{}, nil)
		v.checkUsage("reader", used)
		if v.faults[leak] != want {
			t.Errorf("growing by %+v at each sample: %d faults, want %d", step, v.faults[leak], want)
		}
	}
}
