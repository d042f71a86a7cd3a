package containment

import (
	"context"
	"errors"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

var errKilled = errors.New("the call was killed")

// A wire is one process's connection to the database. It can make each request wait
// for its turn, and can kill a call.
type wire struct {
	driver.Driver

	mu     sync.Mutex
	kill   kill
	writes int
	dead   bool
	// In a race each request sends its name on waiting, and then receives from proceed.
	waiting chan string
	proceed chan struct{}
}

// arm sets what happens to the next call. It reports whether the last one was killed.
func (w *wire) arm(k kill) (killed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	killed = w.dead
	w.kill = k
	w.writes = 0
	w.dead = false
	return killed
}

func (w *wire) isDead() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dead
}

// read makes a request that changes nothing. To kill a call there would leave the
// database as a kill at its next write does.
func (w *wire) read(name string, request func() error) error {
	if w.isDead() {
		return errKilled
	}
	if w.waiting != nil {
		w.waiting <- name
		<-w.proceed
	}
	return request()
}

func (w *wire) write(name string, request func() error) error {
	return w.read(name, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.writes++
		if w.writes != w.kill.at {
			return request()
		}
		w.dead = true
		if w.kill.landed {
			return errors.Join(errKilled, request())
		}
		return errKilled
	})
}

// race runs two calls, each on its own wire, one request at a time. It returns the
// requests in their order.
func race(wires [2]*wire, calls [2]func(), turns []int) (requests []request) {
	var next [2]string // empty once the call has returned
	for i, w := range wires {
		w.waiting = make(chan string)
		w.proceed = make(chan struct{})
		go func() {
			calls[i]()
			w.waiting <- ""
		}()
		next[i] = <-w.waiting
	}
	for turn := 0; next != [2]string{}; turn++ {
		i := turn % 2
		for n := 0; next[i] != "" && (turn >= len(turns) || n < turns[turn]); n++ {
			requests = append(requests, request{i, next[i]})
			wires[i].proceed <- struct{}{}
			next[i] = <-wires[i].waiting
		}
	}
	wires[0].waiting, wires[1].waiting = nil, nil
	return requests
}

type request struct {
	call int
	name string
}

func (w *wire) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := w.Driver.Open(ctx, name)
	return wired{backend.Passing{Collection: c}, w, name}, info, err
}

// wired is a collection whose requests go over a wire.
type wired struct {
	backend.Passing
	wire *wire
	name string
}

// Prepare takes no turn, since drivers answer it from memory after the first time.
func (c wired) Prepare(ctx context.Context, s driver.Schema) error {
	if c.wire.isDead() {
		return errKilled
	}
	return c.Passing.Prepare(ctx, s)
}

func fetch[T any](c wired, verb string, request func() (T, error)) (answer T, _ error) {
	err := c.wire.read(verb+" "+c.name, func() (err error) {
		answer, err = request()
		return err
	})
	return answer, err
}

func (c wired) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	return fetch(c, "get", func() ([]driver.Row, error) { return c.Passing.Get(ctx, q) })
}

func (c wired) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	return fetch(c, "scan", func() (driver.Page, error) { return c.Passing.Scan(ctx, q) })
}

func (c wired) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return fetch(c, "search", func() (driver.Page, error) { return c.Passing.Search(ctx, q) })
}

func (c wired) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	return fetch(c, "rank", func() (driver.Page, error) { return c.Passing.Rank(ctx, q, corpus) })
}

func (c wired) Put(ctx context.Context, rows []driver.Row) error {
	return c.wire.write("PUT "+c.name, func() error { return c.Passing.Put(ctx, rows) })
}

func (c wired) Patch(ctx context.Context, rows []driver.Row) error {
	return c.wire.write("PATCH "+c.name, func() error { return c.Passing.Patch(ctx, rows) })
}

func (c wired) Delete(ctx context.Context, ids []string) error {
	return c.wire.write("DELETE "+c.name, func() error { return c.Passing.Delete(ctx, ids) })
}

// optional makes a write through the optional interface I. A driver that lacks it makes no request.
func optional[I any](c wired, verb string, request func(I) error) error {
	able, ok := c.Collection.(I)
	if !ok {
		return errors.ErrUnsupported
	}
	return c.wire.write(verb+" "+c.name, func() error { return request(able) })
}

func (c wired) Swap(ctx context.Context, swaps []driver.Swap) error {
	return optional(c, "SWAP", func(s driver.Swapper) error { return s.Swap(ctx, swaps) })
}

func (c wired) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return optional(c, "PATCH-IF", func(p driver.Patcher) error { return p.PatchIf(ctx, patches) })
}

func (c wired) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	return optional(c, "PATCH-VECTORS", func(p driver.VectorPatcher) error { return p.PatchVectors(ctx, swaps) })
}
