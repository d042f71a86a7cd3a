package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/gateway/internal/reply"
)

func TestABurstIsPacedAndThenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		th := newThrottle(Limits{Rate: 10, Running: 100})
		var atOnce, later, refused atomic.Int32
		var all sync.WaitGroup
		for range 50 {
			all.Go(func() {
				_, err := th.enter(t.Context())
				switch {
				case err == nil && time.Since(start) == 0:
					atOnce.Add(1)
				case err == nil && time.Since(start) < time.Second:
					later.Add(1)
				case reply.Redact(err).Status == http.StatusTooManyRequests && time.Since(start) == 0:
					refused.Add(1)
				}
			})
		}
		all.Wait()
		if atOnce.Load() != 11 || later.Load() != 9 || refused.Load() != 30 {
			t.Errorf("%d ran at once, %d later, and %d were refused", atOnce.Load(), later.Load(), refused.Load())
		}
	})
}

func TestARefusedRequestUsesNoneOfTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(Limits{Rate: 10, Running: 1000})
		var all sync.WaitGroup
		for range 500 {
			all.Go(func() { _, _ = th.enter(t.Context()) })
		}
		all.Wait()
		start := time.Now()
		if _, err := th.enter(t.Context()); err != nil || time.Since(start).Round(time.Millisecond) != 100*time.Millisecond {
			t.Errorf("after a flood, the next request waited %v and got %v", time.Since(start), err)
		}
	})
}

func TestARequestThatGivesUpFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(Limits{Rate: 100, Running: 1, Waiting: 1})
		if _, err := th.enter(t.Context()); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, err := th.enter(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
			cancel()
		}
	})
}
