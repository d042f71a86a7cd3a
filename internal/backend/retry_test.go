package backend_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/internal/backend"
)

func TestRetry(t *testing.T) {
	const ms, never = time.Millisecond, 0
	busy, refused := errors.New("busy"), errors.New("refused")
	for _, c := range []struct {
		name      string
		schedule  backend.Schedule
		timeout   time.Duration
		settlesAt int   // the first try that is not busy
		outcome   error // of that try
		want      error
		tries     int
		took      time.Duration
	}{
		{"a success is not repeated", backend.Briefly, time.Hour, 1, nil, nil, 1, 0},
		{"a lasting failure is not repeated", backend.Briefly, time.Hour, 1, refused, refused, 1, 0},
		{"the second try is immediate", backend.Briefly, time.Hour, 2, nil, nil, 2, 0},
		{"the pauses grow", backend.Briefly, time.Hour, 4, nil, nil, 4, 30 * ms},
		{"Briefly gives up with the last error", backend.Briefly, time.Hour, never, nil, busy, 9, 280 * ms},
		{"Polling gives up after its limit", backend.Polling(5 * ms), time.Hour, never, nil, busy, 7, 6 * ms},
		{"a pause ends with the context", backend.Briefly, 15 * ms, never, nil, context.DeadlineExceeded, 3, 15 * ms},
		{"an ended context gets no try", backend.Briefly, 0, 1, nil, context.DeadlineExceeded, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				start, tries := time.Now(), 0
				err := backend.Retry(ctx, c.schedule, func() (bool, error) {
					tries++
					if tries == c.settlesAt {
						return false, c.outcome
					}
					return true, busy
				})
				if took := time.Since(start); !errors.Is(err, c.want) || tries != c.tries || took != c.took {
					t.Errorf("got %v after %d tries and %v, want %v after %d and %v", err, tries, took, c.want, c.tries, c.took)
				}
			})
		})
	}
}
