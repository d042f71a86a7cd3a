package soak

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/memgate/memgate/internal/testserver"
)

var (
	long     = flag.Bool("long", false, "run the long form")
	searches = flag.Int("searches", 1_000_000, "the long form's gated searches, across all backends")
	limit    = flag.Duration("limit", 10*time.Minute, "the time after which a backend's run fails")
	seed     = flag.Uint64("seed", 1, "the seed of the calls and the kills")
)

func TestMain(m *testing.M) {
	if encoded := os.Getenv(roleVariable); encoded != "" {
		if err := play(encoded); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	testserver.Main(m)
}

func needLong(t *testing.T) {
	t.Helper()
	if !*long {
		testserver.NeedLong(t, "is part of the soak")
	}
}

func shortPlan(backend string) plan {
	return plan{Backend: backend, Seed: *seed, Records: 24, Searches: 300, AuditEvery: 10, Lives: 3, Calls: 25}
}

// longPlan gives each server a fiftieth of the searches, and SQLite the rest.
func longPlan(backend string) plan {
	share := *searches / 50
	p := plan{Backend: backend, Seed: *seed, Records: 240, Searches: share, AuditEvery: 100, Lives: 5, Calls: 50, Rest: 5}
	if backend == "sqlite" {
		p.Searches = *searches
		for _, server := range testserver.Servers {
			if testserver.Available(server) {
				p.Searches -= share
			}
		}
	}
	return p
}

func TestSoak(t *testing.T) {
	needLong(t)
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "backend\ttime\tsearches\thits\tjudged\tcalls\tacknowledged\tkills\trecords judged\tholds judged\tbroken\tfaults\theap KiB\tgoroutines\tdescriptors")
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		t.Run(backend, func(t *testing.T) {
			p, began := shortPlan(backend), time.Now()
			if *long {
				p = longPlan(backend)
			}
			v := soak(t, p)
			for kind, examples := range v.examples {
				t.Errorf("%s, %d times, such as:\n%s", kind, v.faults[kind], strings.Join(examples, "\n"))
			}
			requireSubstance(t, p, v)
			faults := 0
			for _, n := range v.faults {
				faults += n
			}
			fmt.Fprintf(table, "%s\t%v\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d to %d\t%d to %d\t%d to %d\n",
				backend, time.Since(began).Round(time.Second), v.searches, v.hits, v.judgedHits, v.calls, v.acknowledged, v.kills,
				v.judgedRecords, v.judgedHolds, len(v.broken), faults,
				v.early.Heap>>10, v.late.Heap>>10, v.early.Goroutines, v.late.Goroutines, v.early.Descriptors, v.late.Descriptors)
		})
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + text.String())
}

// requireSubstance fails a run that left the checker too little to be certain of.
func requireSubstance(t *testing.T, p plan, v *verdict) {
	t.Helper()
	audits := p.Searches / p.AuditEvery
	for _, count := range []struct {
		what       string
		got, least int
	}{
		{"searches", v.searches, p.Searches},
		{"hits judged", v.judgedHits, p.Searches / 4},
		{"records judged", v.judgedRecords, audits * auditSize / 4},
		{"holds judged", v.judgedHolds, audits / 4},
		{"calls acknowledged", v.acknowledged, v.calls / 4},
		{"kills", v.kills, writers * p.Lives},
	} {
		if count.got < count.least {
			t.Errorf("the run proves too little: %d %s, want at least %d", count.got, count.what, count.least)
		}
	}
}

func TestSabotageIsCaught(t *testing.T) {
	needLong(t)
	for sabotage, want := range map[sabotage]fault{dropGate: ineligibleHit, forgetPuts: lostWrite, undoQuarantines: undoneQuarantine} {
		t.Run(string(sabotage), func(t *testing.T) {
			p := shortPlan("sqlite")
			p.Sabotage, p.Lives = sabotage, 2
			if soak(t, p).faults[want] == 0 {
				t.Errorf("the checker never found that %s", want)
			}
		})
	}
}
