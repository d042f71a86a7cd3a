package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"sync"
)

// maxCatchUp is the most changes that a search applies by itself, while the
// others wait for it. More are left to a load.
const maxCatchUp = 256

// errNeedsLoad ends the transaction of a search that must wait for a load.
var errNeedsLoad = errors.New("the index needs a load")

// index is the contents that a collection's searches share.
type index struct {
	mu sync.RWMutex
	contents

	loadMu  sync.Mutex
	loading *load // nil unless one is running
	closed  bool
}

// load is slow work on the index. It belongs to the collection and not to the
// search that began it, so it finishes whoever gives up.
type load struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// withIndex runs use on an index that has what is needed and every write that
// returned before the call. It runs finish in the same transaction.
func (c *collection) withIndex(ctx context.Context, need needs, use func(*contents) error, finish work) error {
	// The goal never moves on, or writers could keep a search waiting for ever.
	goal := int64(math.MaxInt64)
	for {
		err := c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
			first, last, err := changeLogRange(ctx, tx)
			if err != nil {
				return err
			}
			goal = min(goal, last)
			if err := c.catchUp(ctx, tx, first, last); err != nil {
				return err
			}
			if err := c.index.use(need, goal, use); err != nil {
				return err
			}
			return finish(ctx, tx)
		})
		if !errors.Is(err, errNeedsLoad) {
			return err
		}
		if err := c.awaitLoad(ctx, need); err != nil {
			return err
		}
	}
}

func (x *index) use(need needs, goal int64, f func(*contents) error) error {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if !x.has(need) || x.change < goal || x.stale() {
		return errNeedsLoad
	}
	return f(&x.contents)
}

// catchUp applies the changes up to last, if they are few.
func (c *collection) catchUp(ctx context.Context, tx *sql.Tx, first, last int64) error {
	x := &c.index
	near := func() bool { return x.slots != nil && x.change < last && x.change >= max(first-1, last-maxCatchUp) }
	x.mu.RLock()
	worthwhile := near()
	x.mu.RUnlock()
	if !worthwhile {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !near() {
		return nil
	}
	u, err := c.readUpdate(ctx, tx, x.change, last, x.keywords != nil)
	if err == nil {
		x.apply(u)
	}
	return err
}

// awaitLoad waits for the load that is running, or else for a new one.
func (c *collection) awaitLoad(ctx context.Context, need needs) error {
	l := c.startLoad(ctx, need)
	if l == nil {
		return sql.ErrConnDone
	}
	select {
	case <-l.done:
		if c.closed.Load() {
			return sql.ErrConnDone
		}
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// startLoad returns nil once the index is closed.
func (c *collection) startLoad(ctx context.Context, need needs) *load {
	x := &c.index
	x.loadMu.Lock()
	defer x.loadMu.Unlock()
	if x.loading != nil || x.closed {
		return x.loading
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l := &load{cancel: cancel, done: make(chan struct{})}
	x.loading = l
	go func() {
		defer cancel()
		// The statements get ctx itself, so that Close ends them in memory too.
		l.err = c.read(ctx, func(_ context.Context, tx *sql.Tx) error { return c.refresh(ctx, tx, need) })
		x.loadMu.Lock()
		defer x.loadMu.Unlock()
		x.loading = nil
		close(l.done)
	}()
	return l
}

// refresh brings the index up to tx and adds what is needed. It reads with no
// lock held, so the searches that the index can already serve go on.
func (c *collection) refresh(ctx context.Context, tx *sql.Tx, need needs) error {
	first, last, err := changeLogRange(ctx, tx)
	if err != nil {
		return err
	}
	x := &c.index
	x.mu.RLock()
	from := x.change
	withTerms := x.keywords != nil
	next := x.blank(need)
	usable := x.has(need) && from >= first-1 && !x.stale()
	x.mu.RUnlock()

	var u update
	if usable {
		u, err = c.readUpdate(ctx, tx, from, last, withTerms)
	} else {
		err = c.fill(ctx, tx, next, last)
	}
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if usable {
		x.apply(u)
	} else {
		x.contents = *next
	}
	return nil
}

// close ends any load, and frees the contents.
func (x *index) close() {
	x.loadMu.Lock()
	l := x.loading
	x.closed = true
	x.loadMu.Unlock()
	if l != nil {
		l.cancel()
		<-l.done
	}
	x.clear()
}

// clear frees the contents, which the next search loads again.
func (x *index) clear() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.contents = contents{}
}
