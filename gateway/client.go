package gateway

import (
	"log/slog"
	"sync"
	"time"

	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/keyfile"
)

// A holding is a collection that a key has in use.
type holding struct {
	*collection
	bookmarks chroma.Bookmarks
	busyUntil time.Time // under the client's lock
}

// A client is all that one key holds. It shares nothing with another but open collections.
type client struct {
	key      keyfile.Key
	limits   Limits
	log      *slog.Logger
	requests *throttle
	// writing is the key's own, so that no other key can hold up its writes.
	writing idlock.Locks

	mu     sync.Mutex
	held   map[string]*holding // by the collection's id
	closed bool                // the key is gone
}

func newClient(key keyfile.Key, l Limits, log *slog.Logger) *client {
	return &client{key: key, limits: l, log: log, requests: newThrottle(l), held: map[string]*holding{}}
}

// inUseFor is how long a request keeps its collection from being given up. It is longer than a request can take.
func (c *client) inUseFor() time.Duration { return 2 * c.limits.Time }

// inUse returns the key's holding of the collection with this id, or nil.
func (c *client) inUse(id string) *holding {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.held[id]
	if h != nil {
		h.busyUntil = time.Now().Add(c.inUseFor())
	}
	return h
}

// hold returns h, or the holding that another of the key's requests has just made.
func (c *client) hold(h *holding) (*holding, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		h.release()
		return nil, errNoKey
	}
	if earlier := c.held[h.id]; earlier != nil {
		h.release()
		h = earlier
	}
	c.held[h.id] = h
	h.busyUntil = time.Now().Add(c.inUseFor())
	return h, nil
}

// makeRoom gives up one of the key's idle collections, if it has all that it may.
func (c *client) makeRoom() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, h := range c.held {
		if len(c.held) >= c.limits.Collections && time.Now().After(h.busyUntil) {
			delete(c.held, id)
			h.release()
		}
	}
	if len(c.held) >= c.limits.Collections {
		return reply.TooMany("this key has %d collections in use, which is the limit: leave one idle for %v", len(c.held), c.inUseFor())
	}
	return nil
}

func (c *client) close() {
	c.mu.Lock()
	held := c.held
	c.held = nil
	c.closed = true
	c.mu.Unlock()
	for _, h := range held {
		h.release()
	}
}
