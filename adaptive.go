package memgate

import (
	"context"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/trust"
)

// maxPause is the most searches that go straight to the native filter before
// an unfiltered fetch is tried again.
const maxPause = 64

// A planner remembers, for each threshold, how unfiltered fetches have fared.
type planner struct {
	mu     sync.Mutex
	pauses map[trust.Level]pause
}

type pause struct{ length, left int }

func (p *planner) worthTrying(minimum trust.Level) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.pauses[minimum]
	if now.left > 0 {
		p.pauses[minimum] = pause{now.length, now.left - 1}
	}
	return now.left == 0
}

// learn lengthens the pause fourfold after a miss. One miss after a success costs no pause.
func (p *planner) learn(minimum trust.Level, enough bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pauses == nil {
		p.pauses = map[trust.Level]pause{}
	}
	if length := p.pauses[minimum].length; enough {
		delete(p.pauses, minimum)
	} else {
		p.pauses[minimum] = pause{min(4*length+4, maxPause), length}
	}
}

// unfiltered is the adaptive plan's first step. The nearest k eligible rows of
// an unfiltered fetch, if it has that many, are the nearest k of all.
func (s search) unfiltered(ctx context.Context) (hits []Hit, enough bool, err error) {
	if !s.opts.Adaptive || trust.Untrusted.AtLeast(s.minimum) || !s.where.IsZero() || !s.scope.IsZero() ||
		!s.planner.worthTrying(s.minimum) {
		return nil, false, nil
	}
	hits, _, err = s.fetch(ctx, driver.Query{Limit: s.k + s.k/4 + 2, Vectors: s.vectors})
	if enough = len(hits) == s.k; err == nil {
		s.planner.learn(s.minimum, enough)
	}
	return hits, enough, err
}
