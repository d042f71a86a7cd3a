package gateway

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/idlock"
)

// describeAfter is how long a read can miss that another process has dropped a collection, or made it again.
const describeAfter = time.Second

// A collection is an open one, which all keys share.
type collection struct {
	id, name string
	store    *memgate.Store // its records are never sent or written but through a key's view
	release  func()
	holders  int // under the lock of stores

	// changing is held by each write under a name of its own, and whole by a drop.
	changing idlock.Locks
	listed   atomic.Bool // any gateway can find it by its id
	last     atomic.Pointer[finding]
}

// A finding is what the database said of a collection at one time.
type finding struct {
	admin.Found
	asked time.Time
}

func (c *collection) admin() *admin.Admin { return admin.Of(c.store) }

// find asks the database.
func (c *collection) find(ctx context.Context) (admin.Found, error) {
	asked := time.Now()
	found, err := c.admin().Find(ctx)
	if err != nil {
		return found, err
	}
	if !found.Exists {
		c.listed.Store(false)
	}
	for {
		last := c.last.Load()
		if last != nil && last.asked.After(asked) || c.last.CompareAndSwap(last, &finding{found, asked}) {
			return found, nil
		}
	}
}

// recent is find, unless the collection had vectors a moment ago.
func (c *collection) recent(ctx context.Context) (admin.Found, error) {
	if last := c.last.Load(); last != nil && last.Stored.Dimension > 0 && time.Since(last.asked) < describeAfter {
		return last.Found, nil
	}
	return c.find(ctx)
}

// current is recent, but follows at once a drop that memgate has made, which a write would otherwise undo.
func (c *collection) current(ctx context.Context) (admin.Found, error) {
	last := c.last.Load()
	if last == nil || last.Stored.Dimension == 0 {
		return c.find(ctx)
	}
	settings := c.admin().Settings
	if err := settings.Reload(ctx); err != nil {
		return admin.Found{}, err
	}
	if settings.Declared() != last.Declared || !settings.Known().Collection.Used {
		return c.find(ctx)
	}
	return c.recent(ctx)
}

// unnamedDistance is that of a collection whose declaration has none, once it is made.
const unnamedDistance = "cosine"

func describe(f admin.Found) chroma.Description {
	return chroma.Description{
		Exists:    f.Exists,
		Dimension: cmp.Or(f.Stored.Dimension, f.Declared.Dimension),
		Distance:  cmp.Or(f.Stored.Distance, f.Declared.Distance, unnamedDistance),
		Settings:  f.Declared.Chroma,
		Native:    f.Stored.Chroma,
	}
}
