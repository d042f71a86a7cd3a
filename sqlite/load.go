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

// These end the transaction of a search that must wait for a load.
var (
	errNeedsRows    = errors.New("the index needs a load")
	errNeedsColumns = errors.New("the index needs a column")
)

// index is the contents that a collection's searches share.
type index struct {
	mu sync.RWMutex
	contents
	demand demand

	loadMu sync.Mutex
	// Columns have a load of their own, so that a search which needs none never waits for one.
	rowLoad, columnLoad loader
	closed              bool
}

// A loader runs one load at a time.
type loader struct {
	running *load // or nil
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
	x := &c.index
	release := x.demand.hold(need.tests)
	defer release()
	for {
		x.judgeAhead(need.tests)
		err := c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
			first, last, err := changeLogRange(ctx, tx)
			if err != nil {
				return err
			}
			goal = min(goal, last)
			if err := c.catchUp(ctx, tx, first, last); err != nil {
				return err
			}
			if err := x.use(need, goal, use); err != nil {
				return err
			}
			return finish(ctx, tx)
		})
		switch {
		case errors.Is(err, errNeedsRows):
			err = c.await(ctx, c.loadRows(ctx, need))
		case errors.Is(err, errNeedsColumns):
			err = c.await(ctx, x.start(ctx, &x.columnLoad, c.addColumns))
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// judgeAhead does the slow part of a filter with no lock held. Under the lock, it
// would hold up the next catchUp, and behind that every other search.
func (x *index) judgeAhead(tests []*test) {
	for _, t := range tests {
		var values []any
		x.mu.RLock()
		col := x.columns[t.path]
		if col != nil {
			values = col.values
		}
		x.mu.RUnlock()
		t.judge(col, values)
	}
}

func (x *index) use(need needs, goal int64, f func(*contents) error) error {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if !x.has(need) || x.change < goal || x.stale() {
		return errNeedsRows
	}
	for _, t := range need.tests {
		col := x.column(t.path)
		if col == nil {
			return errNeedsColumns
		}
		col.used.Store(x.demand.clock.Add(1))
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

// await waits for l, which is nil if the index is closed.
func (c *collection) await(ctx context.Context, l *load) error {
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

func (c *collection) loadRows(ctx context.Context, need needs) *load {
	return c.index.start(ctx, &c.index.rowLoad, func(ctx context.Context) error {
		// The statements get ctx itself, so that Close ends them in memory too.
		return c.read(ctx, func(_ context.Context, tx *sql.Tx) error { return c.refresh(ctx, tx, need) })
	})
}

// start returns the load that by is running, or else a new one of f. Once the index is closed it starts none.
func (x *index) start(ctx context.Context, by *loader, f func(context.Context) error) *load {
	x.loadMu.Lock()
	defer x.loadMu.Unlock()
	if by.running != nil || x.closed {
		return by.running
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l := &load{cancel: cancel, done: make(chan struct{})}
	by.running = l
	go func() {
		defer cancel()
		l.err = f(ctx)
		x.loadMu.Lock()
		defer x.loadMu.Unlock()
		by.running = nil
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
		x.evict()
	}
	return nil
}

// close ends any load, and frees the contents.
func (x *index) close() {
	x.loadMu.Lock()
	loads := []*load{x.rowLoad.running, x.columnLoad.running}
	x.closed = true
	x.loadMu.Unlock()
	for _, l := range loads {
		if l != nil {
			l.cancel()
			<-l.done
		}
	}
	x.clear()
}

// clear frees the contents, which the next search loads again.
func (x *index) clear() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.contents = contents{}
}

// isLoaded reports whether a search has read the rows into memory.
func (x *index) isLoaded() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.has(needs{})
}
