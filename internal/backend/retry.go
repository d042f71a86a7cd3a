package backend

import (
	"context"
	"time"
)

// A Schedule says how long [Retry] pauses after a number of tries that have
// taken elapsed in all, or that it should give up.
type Schedule func(tries int, elapsed time.Duration) (pause time.Duration, ok bool)

// Briefly is the schedule for a server that is in the middle of a change. It
// tries again at once, and then after 10, 20 and so on up to 70 ms.
func Briefly(tries int, _ time.Duration) (time.Duration, bool) {
	return time.Duration(tries-1) * 10 * time.Millisecond, tries <= 8
}

// WhileCreated is the schedule for a collection that another request has just created, and that the server lists before it can serve it.
func WhileCreated(_ int, elapsed time.Duration) (time.Duration, bool) {
	return 20 * time.Millisecond, elapsed < 5*time.Second
}

// Polling returns the schedule that tries every millisecond until limit has passed.
func Polling(limit time.Duration) Schedule {
	return func(_ int, elapsed time.Duration) (time.Duration, bool) { return time.Millisecond, elapsed <= limit }
}

// Retry calls try for as long as it asks to be called again and the schedule
// allows, and returns its last error. Once ctx has ended, Retry neither waits
// nor starts a try, and returns the context's error.
func Retry(ctx context.Context, schedule Schedule, try func() (again bool, err error)) error {
	start := time.Now()
	for tries := 1; ctx.Err() == nil; tries++ {
		again, err := try()
		if !again {
			return err
		}
		pause, ok := schedule(tries, time.Since(start))
		if !ok {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
