package stamp

import "sync"

const (
	placesPerMilli = 1000
	// maxLead is how many milliseconds a Clock may be ahead. More is a clock that has been set back.
	maxLead = 10_000
)

// A Clock gives each version a time and a place that come after those of the one before.
// A long batch runs on into the next milliseconds. The zero Clock is ready for concurrent use.
type Clock struct {
	mu   sync.Mutex
	last int64
}

// Next returns the time and the place of a version that is written now.
func (c *Clock) Next(now int64) (time, place int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	if lead := c.last/placesPerMilli - now; lead < 0 || lead > maxLead {
		c.last = now * placesPerMilli
	}
	return c.last / placesPerMilli, c.last % placesPerMilli
}
