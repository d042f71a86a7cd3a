package plan

import (
	"math/rand/v2"
	"testing"
)

// simulate runs a search in which each filter's rows pass with their probability,
// and returns its fetches.
func simulate(p *Planner, r Request, rng *rand.Rand, passes [Whole + 1]float64) (fetches []Filter) {
	for s := p.Start(r); ; {
		fetches = append(fetches, s.Filter)
		result := Result{Rows: s.Limit}
		for i := 0; i < s.Limit && result.Passed < r.K; i++ {
			if rng.Float64() < passes[s.Filter] {
				result.Passed++
			} else {
				result.Dropped++
			}
		}
		result.Filled = result.Passed == r.K
		if s.After(result) != Again {
			return fetches
		}
	}
}

func TestItSettlesOnTheCheapestFilterThatFills(t *testing.T) {
	p, rng := &Planner{}, rand.New(rand.NewPCG(1, 1))
	// One planner throughout, so each row also checks that it leaves the last behind.
	for _, c := range []struct {
		passes [Whole + 1]float64
		want   Filter
	}{
		{[...]float64{0.5, 1, 1, 1}, None}, {[...]float64{0.01, 1, 1, 1}, Label}, {[...]float64{0, 0.02, 1, 1}, Author},
		{[...]float64{0, 0.02, 0.02, 1}, Whole}, {[...]float64{0.99, 1, 1, 1}, None},
	} {
		right := 0
		for range 1000 {
			if fetches := simulate(p, Request{K: 10, Unfiltered: true, Label: true, Author: true, SlowFilters: true}, rng, c.passes); len(fetches) == 1 && fetches[0] == c.want {
				right++
			}
		}
		if right < 880 {
			t.Errorf("where %v pass, %d of 1000 searches were one fetch with filter %d", c.passes, right, c.want)
		}
	}
}

func TestAMissIsFollowedByTheWholeGate(t *testing.T) {
	r := Request{K: 10, Unfiltered: true, Label: true}
	if fetches := simulate(&Planner{}, r, rand.New(rand.NewPCG(1, 1)), [...]float64{0, 1, 1, 1}); len(fetches) != 2 || fetches[1] != Whole {
		t.Errorf("the fetches were %v", fetches)
	}
}

func TestTheTableIsBounded(t *testing.T) {
	var p Planner
	for view := range uint64(3 * maxKinds) {
		p.Start(Request{K: 1, Kind: Kind{View: view}})
	}
	if len(p.kinds) > maxKinds {
		t.Errorf("it has %d kinds", len(p.kinds))
	}
}

func TestEndlessFloodsEndASearch(t *testing.T) {
	s, fetches := new(Planner).Start(Request{K: 10}), 1
	for s.After(Result{Rows: s.Limit, Dropped: s.Limit, Floods: 1}) == Again && fetches < 100 {
		fetches++
	}
	if fetches > maxSteady+6 {
		t.Errorf("it made %d fetches", fetches)
	}
}
