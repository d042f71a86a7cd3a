package gateway

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/memgate/memgate/gateway/internal/reply"
)

// maxDelay is the longest that a request waits for its key's rate. Chroma's clients
// never retry, so a short wait serves them better than a refusal.
const maxDelay = time.Second

// A throttle holds one key to its rate, its concurrency and its part of the ledger.
type throttle struct {
	limits   Limits
	admitted *semaphore.Weighted // the requests that run or wait
	running  *semaphore.Weighted
	draining *semaphore.Weighted // the refused ones whose bodies are being dropped
	pace     *rate.Limiter
	// reserving keeps a refused request from using up the rate: a reservation can be
	// cancelled in full only while it is the last.
	reserving sync.Mutex
	allowance *allowance
}

func newThrottle(l Limits) *throttle {
	burst := min(l.Rate, math.MaxInt-1) + 1 // a second's worth, besides the request that is due
	return &throttle{
		limits:    l,
		admitted:  semaphore.NewWeighted(int64(l.Running + l.Waiting)),
		running:   semaphore.NewWeighted(int64(l.Running)),
		draining:  semaphore.NewWeighted(int64(l.Running + l.Waiting)),
		pace:      rate.NewLimiter(rate.Limit(l.Rate), burst),
		allowance: &allowance{perHour: l.Ledger},
	}
}

// enter waits for a request's turn. The caller must call leave once.
func (t *throttle) enter(ctx context.Context) (leave func(), _ error) {
	if !t.admitted.TryAcquire(1) {
		return nil, reply.TooMany("this key has %d requests under way: send fewer at once", t.limits.Running+t.limits.Waiting)
	}
	if err := t.wait(ctx); err != nil {
		t.admitted.Release(1)
		return nil, err
	}
	return func() {
		t.running.Release(1)
		t.admitted.Release(1)
	}, nil
}

func (t *throttle) wait(ctx context.Context) error {
	delay, err := t.reserve()
	if err != nil {
		return err
	}
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return t.running.Acquire(ctx, 1)
}

// reserve returns how long a request must wait to keep to the rate.
func (t *throttle) reserve() (time.Duration, error) {
	t.reserving.Lock()
	defer t.reserving.Unlock()
	now := time.Now()
	reservation := t.pace.ReserveN(now, 1)
	delay := reservation.DelayFrom(now)
	if delay >= maxDelay {
		reservation.CancelAt(now)
		return 0, reply.TooMany("this key is past %d requests a second: slow down", t.limits.Rate)
	}
	return delay, nil
}
