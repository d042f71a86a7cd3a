package console

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A census runs one survey at a time in the background, and keeps the last. It is all that reads every record.
type census struct {
	take    func(ctx context.Context, read *atomic.Int64) (*survey, error)
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	read    atomic.Int64

	mu      sync.Mutex
	done    chan struct{} // nil unless a survey is under way
	last    *survey
	err     error
	changes int // made by this console
	seen    int // of those, by the time that the last survey began
}

func newCensus(take func(context.Context, *atomic.Int64) (*survey, error)) *census {
	c := &census{take: take}
	c.ctx, c.stop = context.WithCancel(looking(context.Background()))
	return c
}

// A standing is what a census has at one moment.
type standing struct {
	Survey *survey // nil before the first has ended
	// Counting says that another is under way, which has Read this many records.
	Counting bool
	Read     int
	// Stale says that an action has changed the store since the survey began.
	Stale bool
	err   error
}

func (c *census) now() standing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return standing{c.last, c.done != nil, int(c.read.Load()), c.changes != c.seen, c.err}
}

// start begins a survey, unless one is under way. It waits a moment, in which that of a small store ends.
func (c *census) start() {
	c.mu.Lock()
	if c.done == nil {
		done, changes := make(chan struct{}), c.changes
		c.done, c.err = done, nil
		c.read.Store(0)
		c.running.Go(func() {
			s, err := c.take(c.ctx, &c.read)
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.err = err; err == nil {
				c.last, c.seen = s, changes
			}
			c.done = nil
			close(done)
		})
	}
	done := c.done
	c.mu.Unlock()
	select {
	case <-done:
	case <-time.After(500 * time.Millisecond):
	}
}

// changed notes an action. The versions that it has settled leave the groups of the survey that is kept.
func (c *census) changed(settled []pick) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes++
	if c.last != nil && len(settled) > 0 {
		c.last = c.last.without(settled)
	}
}

func (c *census) close() {
	c.stop()
	c.running.Wait()
}
