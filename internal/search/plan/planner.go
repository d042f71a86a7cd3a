// Package plan decides which fetches a search makes, and learns from what they
// bring. It does no I/O and has no clock. Every row is judged whichever filter
// is sent, so a plan changes what a search costs and never what it may return.
package plan

import (
	"math"
	"sync"

	"github.com/memgate/memgate/trust"
)

// Filter is how much of the gate a fetch sends.
type Filter int

// The filters, cheapest first.
const (
	None   Filter = iota
	Label         // the label, the view and the caller's filter
	Author        // the same, with a list of authors for the rows that rank at their author's tier
	Whole         // all of the gate, and what the search has learnt to exclude
)

const (
	// maxKinds bounds the planner's table.
	maxKinds = 1024
	// maxPause is the most searches that pass over a filter before it is tried again.
	maxPause = 64
	// weight is that of the latest fetch in a moving share.
	weight = 0.25
	// margin is in standard deviations: about one fetch in a hundred falls short by chance.
	margin = 2.3
)

// Kind groups the searches in which the same share of rows is likely to pass.
type Kind struct {
	Minimum trust.Level
	View    uint64 // a hash of the view's metadata
	// Narrowed says that there is a caller's filter, or a limit for each author.
	Narrowed bool
}

// Request is what a search asks for.
type Request struct {
	Kind Kind
	K    int
	// Unfiltered, Label and Author say which filters it may try before the whole gate.
	Unfiltered, Label, Author bool
	// SlowFilters says that rows cost the backend much less than clauses do.
	SlowFilters bool
}

// Planner remembers how each filter has fared. The zero value is ready to use.
type Planner struct {
	mu    sync.Mutex
	kinds map[Kind]*[Whole + 1]history
}

// history is how one filter has fared for one kind of search.
type history struct {
	share       float64 // of the rows that passed, as a moving average
	pause, left int     // the latest pause, and what is left of it
}

// of returns a kind's histories. The planner must be locked.
func (p *Planner) of(kind Kind) *[Whole + 1]history {
	if p.kinds[kind] == nil {
		if len(p.kinds) == maxKinds || p.kinds == nil {
			p.kinds = map[Kind]*[Whole + 1]history{}
		}
		p.kinds[kind] = &[...]history{None: {share: 0.5}, Label: {share: 1}, Author: {share: 1}, Whole: {share: 1}}
	}
	return p.kinds[kind]
}

// Start returns the plan of a search. Its first fetch has the cheapest filter
// that is likely to fill it.
func (p *Planner) Start(r Request) *Search {
	p.mu.Lock()
	defer p.mu.Unlock()
	histories := p.of(r.Kind)
	allowed := [...]bool{None: r.Unfiltered, Label: r.Label, Author: r.Author, Whole: true}
	f := None
	for ; !allowed[f] || histories[f].left > 0; f++ {
		if allowed[f] {
			histories[f].left--
		}
	}
	return &Search{Filter: f, Limit: min(rowsFor(r.K, histories[f].share), r.mostRows(f)), planner: p, request: r}
}

// learn takes in the first fetch with a filter. After a miss, or a share too low
// to pay, the filter pauses for four times as long as before. One miss after a
// success costs no pause.
func (p *Planner) learn(r Request, f Filter, share float64, filled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := &p.of(r.Kind)[f]
	if h.pause > 4 {
		h.share = share // the old one is from before the pause
	} else {
		h.share += weight * (share - h.share)
		if h.share > 0.999 {
			h.share = 1
		}
	}
	if f == Whole || filled && rowsFor(r.K, h.share) <= r.mostRows(f) {
		h.pause = 0
	} else {
		h.left = h.pause
		h.pause = min(4*h.pause+4, maxPause)
	}
}

// mostRows returns the largest first fetch with f that is cheaper than a stricter filter.
func (r Request) mostRows(f Filter) int {
	switch {
	case f == Whole:
		return r.K + Surplus
	case r.SlowFilters:
		return min(8*r.K+16, MaxRows)
	case f == None:
		return 3*r.K + 4
	}
	return r.K + r.K/5 + 1
}

// rowsFor returns how many rows are likely to hold k that pass, if each does with
// this probability. It solves n p - margin sqrt(n p (1-p)) = k for n.
func rowsFor(k int, share float64) int {
	p := max(share, 1.0/MaxRows)
	spread := margin * math.Sqrt(1-p)
	root := (spread + math.Sqrt(spread*spread+4*float64(k))) / 2
	return int(math.Round(root * root / p))
}
