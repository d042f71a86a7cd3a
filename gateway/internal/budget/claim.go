package budget

import (
	"cmp"
	"context"
	"sync"
)

const (
	// replyCopies is how many times a reply is in memory: as records, in the encoder's growing buffer, and as JSON.
	replyCopies = 4
	// stampBytes and vectorBytes are what a row may have besides its text and metadata.
	stampBytes, vectorBytes = 1 << 10, 16 << 10
	// pageRows is the most rows that a store reads at once for a change.
	pageRows = 1000
)

// A claim is what one request needs.
type claim struct {
	budget *Budget
	share  share

	mu      sync.Mutex
	body    int64
	read    int64 // the bytes of all its rows so far, of which any may be in the reply
	prepaid bool  // for all of its reads
}

type claimKey struct{}

// Begin returns the context for one of a key's requests. The caller must call end once the reply is sent.
func (b *Budget) Begin(ctx context.Context, key string) (_ context.Context, end func()) {
	deadline, _ := ctx.Deadline()
	c := &claim{budget: b, share: share{key: key, deadline: deadline}}
	return context.WithValue(ctx, claimKey{}, c), func() { b.end(&c.share) }
}

// claimOf returns nil outside a request.
func claimOf(ctx context.Context) *claim {
	c, _ := ctx.Value(claimKey{}).(*claim)
	return c
}

// hold waits until c has its body, its reply so far, and page bytes more. The caller holds c.mu.
func (c *claim) hold(ctx context.Context, page int64) error {
	if c.prepaid {
		return nil
	}
	return c.budget.resize(ctx, &c.share, c.body+replyCopies*min(c.read, int64(c.budget.sizes.Reply))+page)
}

// mostFor returns about the most bytes that some rows can take.
func (c *claim) mostFor(rows int, vectors bool) int64 {
	each := int64(c.budget.sizes.Record) + stampBytes
	if vectors {
		each += vectorBytes
	}
	return int64(rows) * each
}

// ForBody waits until the request has bytes for its body, in place of what it had for that.
func ForBody(ctx context.Context, bytes int64) error {
	c := claimOf(ctx)
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.body = bytes
	return c.hold(ctx, 0)
}

// ForChange waits until the request has room for the records that it changes, or for a page of
// them if records is 0. It then never waits again: a change reads under locks, which others may need.
func ForChange(ctx context.Context, records int) error {
	c := claimOf(ctx)
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.hold(ctx, c.mostFor(min(cmp.Or(records, pageRows), pageRows), true))
	c.prepaid = err == nil
	return err
}
