package chromadb

import "sync"

// A pace guesses how wide a window of values holds the next page of an order, from the pages before it.
// Values come close together within a batch, and far apart between two. It is safe for concurrent use.
type pace struct {
	mu    sync.Mutex
	dense float64 // from one row to the next, where they were closest
	far   float64 // the widest page of late
}

// guess returns a width that holds limit rows if they are close, and one that may also cross a gap.
// Neither is less than limit.
func (p *pace) guess(limit int) (narrow, wide int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	width := max(p.dense, 1) * float64(limit) * 1.2
	return int64(min(width, end)), int64(min(2*max(width, p.far), end))
}

// learn takes the places of the first, the middle and the last of a page's rows.
func (p *pace) learn(first, middle, last int64, rows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, after := float64(middle-first), float64(last-middle)
	p.dense = 2 * min(before, after) / float64(rows)
	p.far = max(before+after, p.far*7/8)
}
