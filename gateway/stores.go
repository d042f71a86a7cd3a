package gateway

import (
	"context"
	"errors"
	"sync"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/settings"
)

// stores keeps each collection open for as long as a key holds it.
type stores struct {
	driver  driver.Driver
	opts    memgate.Options
	opening idlock.Locks

	mu     sync.Mutex
	byName map[string]*collection
}

func newStores(d driver.Driver, opts memgate.Options) *stores {
	return &stores{driver: d, opts: opts, byName: map[string]*collection{}}
}

// open returns a collection, which the caller must release once.
func (s *stores) open(ctx context.Context, name string) (*collection, error) {
	unlock, err := s.opening.Lock(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	defer unlock()
	s.mu.Lock()
	c := s.byName[name]
	if c != nil {
		c.holders++
	}
	s.mu.Unlock()
	if c != nil {
		return c, nil
	}

	c = &collection{id: settings.IDOf(name), name: name, holders: 1, release: func() { s.release(name) }}
	c.store, err = memgate.Open(ctx, s.driver, name, &s.opts)
	if errors.Is(err, memgate.ErrInvalid) {
		// The message can name the keys of rows that the client may not read.
		return nil, reply.Invalid("the backend cannot have a collection named %q, or its rows need another --layout: see the gateway's log", name).Because(err)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[name] = c
	return c, nil
}

func (s *stores) release(name string) {
	s.mu.Lock()
	c := s.byName[name]
	c.holders--
	last := c.holders == 0
	if last {
		delete(s.byName, name)
	}
	s.mu.Unlock()
	if last {
		_ = c.store.Close() // every write has been answered already
	}
}
