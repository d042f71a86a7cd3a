package gateway

import (
	"log/slog"
	"sync"
	"time"

	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/keyfile"
)

// conversationIdle is how long an MCP conversation outlasts its last request, as in memgate mcp.
const conversationIdle = 8 * time.Hour

// A client is all that one key holds. It shares nothing with another but open collections.
type client struct {
	key      keyfile.Key
	limits   Limits
	log      *slog.Logger
	requests *throttle
	// writing is the key's own, so that no other key can hold up its writes.
	writing idlock.Locks

	mu     sync.Mutex
	held   map[string]*access // by the collection's id
	closed bool               // the key is gone
}

func newClient(key keyfile.Key, l Limits, log *slog.Logger) *client {
	return &client{key: key, limits: l, log: log, requests: newThrottle(l), held: map[string]*access{}}
}

// inUseFor is how long a request keeps its collection from being given up. It is longer than a request can take.
func (c *client) inUseFor() time.Duration { return 2 * c.limits.Time }

// holding returns the key's access to the collection with this id, or nil.
func (c *client) holding(id string) *access {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.held[id]
	if a != nil {
		a.keepFor(c.inUseFor())
	}
	return a
}

// hold returns a, or the access that another of the key's requests has just made.
func (c *client) hold(a *access) (*access, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		a.release()
		return nil, errNoKey
	}
	if earlier := c.held[a.id]; earlier != nil {
		a.release()
		a = earlier
	}
	c.held[a.id] = a
	a.keepFor(c.inUseFor())
	return a, nil
}

// makeRoom gives up one of the key's idle collections, if it has all that it may.
func (c *client) makeRoom() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, a := range c.held {
		if len(c.held) >= c.limits.Collections && time.Now().After(a.busyUntil) {
			delete(c.held, id)
			a.close()
		}
	}
	if len(c.held) >= c.limits.Collections {
		return reply.TooMany("this key has %d collections in use, which is the limit: leave one idle for %v", len(c.held), c.inUseFor())
	}
	return nil
}

// agentOf returns the key's MCP agent on a collection. It is a new one if the last has long been idle.
func (c *client) agentOf(a *access) (*mcp.Agent, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.agent == nil || time.Since(a.agentUsed) > conversationIdle {
		agent, err := mcp.NewAgent(a.view, mcp.Options{
			Author: c.key.Author, Origin: c.key.Origin, ReadOnly: c.key.ReadOnly,
			MaxRequestBytes: c.limits.Record, Log: c.log,
		})
		if err != nil {
			return nil, err
		}
		a.agent = agent
	}
	a.agentUsed = time.Now()
	a.keepFor(conversationIdle)
	return a.agent, nil
}

func (c *client) close() {
	c.mu.Lock()
	held := c.held
	c.held = nil
	c.closed = true
	c.mu.Unlock()
	for _, a := range held {
		a.close()
	}
}
