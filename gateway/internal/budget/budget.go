// Package budget shares one amount of memory among all of a gateway's requests.
//
// A request claims memory before it takes it: for its body, and for each read of the
// backend. The claim travels in the request's context. Three rules keep keys apart:
//
//   - A key may hold only as much as it leaves free, so at most half.
//   - A request counts for at most a quarter, so there is room for it beside that half.
//   - A small request is not counted, and never waits.
//
// Requests that each hold part could wait for each other for ever, so one at a time may go outside the budget.
package budget

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/memgate/memgate/gateway/internal/reply"
)

// Sizes are in bytes.
type Sizes struct {
	Total int64
	// Record and Reply are about the largest that there can be.
	Record, Reply int
}

// A Budget is safe for concurrent use.
type Budget struct {
	sizes Sizes

	mu      sync.Mutex
	free    int64
	byKey   map[string]int64
	outside *share // or nil
	waiting []*wish
}

// New returns a budget of which nothing is claimed.
func New(sizes Sizes) *Budget {
	return &Budget{sizes: sizes, free: sizes.Total, byKey: map[string]int64{}}
}

// A share is what one request holds. The budget's lock covers it.
type share struct {
	key      string
	deadline time.Time // the request's, which the context of an MCP tool lacks
	bytes    int64     // 0 while it is outside
	ended    bool
}

// A wish is a share that waits to grow.
type wish struct {
	share   *share
	bytes   int64
	granted chan struct{}
}

var errFull = reply.TooMany("the gateway has no memory free for this request, or this key has its share: send fewer large requests at once")

// resize makes s hold bytes. It waits for at most half of the time that s has left, which leaves the rest for the work.
func (b *Budget) resize(ctx context.Context, s *share, bytes int64) error {
	if bytes <= b.sizes.Total/1024 {
		bytes = 0
	}
	w := &wish{s, min(bytes, b.sizes.Total/4), make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, w)
	b.grantAll()
	b.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	default:
	}

	var late <-chan time.Time
	if !s.deadline.IsZero() {
		late = time.After(time.Until(s.deadline) / 2)
	}
	defer b.withdraw(w)
	select {
	case <-w.granted:
		return nil
	case <-late:
		return errFull
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Budget) withdraw(w *wish) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(other *wish) bool { return other == w })
}

// end frees s for good.
func (b *Budget) end(s *share) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s.ended = true
	b.count(s, 0)
	b.grantAll()
}

// grantAll serves the oldest wishes first. One that is granted can free room for an older one.
func (b *Budget) grantAll() {
	for {
		i := slices.IndexFunc(b.waiting, b.grant)
		if i < 0 {
			return
		}
		close(b.waiting[i].granted)
		b.waiting = slices.Delete(b.waiting, i, i+1)
	}
}

// grant gives w's share its bytes, or reports false.
func (b *Budget) grant(w *wish) bool {
	more := w.bytes - w.share.bytes
	switch {
	case w.share.ended: // a call that has outlived its request, and whose context has ended
	case more <= 0 || b.byKey[w.share.key]+more <= b.free-more:
		b.count(w.share, w.bytes)
	case b.outside == nil || b.outside == w.share:
		b.count(w.share, 0)
		b.outside = w.share
	default:
		return false
	}
	return true
}

// count puts s inside the budget, with bytes.
func (b *Budget) count(s *share, bytes int64) {
	if b.outside == s {
		b.outside = nil
	}
	b.free -= bytes - s.bytes
	b.byKey[s.key] += bytes - s.bytes
	s.bytes = bytes
	if b.byKey[s.key] == 0 {
		delete(b.byKey, s.key)
	}
}
