package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/memgate/memgate"
)

const (
	// maxQueued is how many records may wait to be entered before a read has to.
	maxQueued = 20_000
	// flushEvery leaves the write half of the second within which a read is entered.
	flushEvery = 500 * time.Millisecond
	// maxRefusals is how many refusals are entered one by one in each flushEvery.
	maxRefusals = 5
)

// A queue holds the entries that no caller waits for, oldest first.
type queue struct {
	mu     sync.Mutex
	drafts []*draft
	weight int           // one for each draft, and one for each of their records
	room   chan struct{} // closed, and replaced, when some have left or could not
	half   chan struct{} // asks for an early flush
	closed bool
	// The refusals that have been entered since the last tick, and those that have not.
	entered, counted int64
}

func newQueue() *queue {
	return &queue{room: make(chan struct{}), half: make(chan struct{}, 1)}
}

var errClosed = fmt.Errorf("%w: the ledger is closed", memgate.ErrUnavailable)

func weigh(d *draft) int { return 1 + len(d.Records) }

// add adds d even if the queue is full. The caller holds mu.
func (q *queue) add(d *draft) {
	q.drafts = append(q.drafts, d)
	q.weight += weigh(d)
	if q.weight >= maxQueued/2 {
		select {
		case q.half <- struct{}{}:
		default:
		}
	}
}

// addRead adds d, once there is room. It does not wait while failure returns an error.
func (q *queue) addRead(ctx context.Context, d *draft, failure func() error) error {
	for {
		q.mu.Lock()
		closed, room := q.closed, q.room
		full := q.weight >= maxQueued
		if !closed && !full {
			q.add(d)
		}
		q.mu.Unlock()
		if closed {
			return errClosed
		}
		if !full {
			return nil
		}
		if err := failure(); err != nil {
			return err
		}
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (q *queue) addOutcome(d *draft) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(d)
}

// addRefusal adds d or, past the rate or while the queue is full, only counts it.
func (q *queue) addRefusal(d *draft) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.entered < maxRefusals && q.weight < maxQueued {
		q.entered++
		q.add(d)
	} else {
		q.counted++
	}
}

// tick starts a new period for refusals, and adds the count of the last.
func (q *queue) tick() {
	q.addCount()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entered = 0
}

// addCount adds an entry for the refusals that have only been counted.
func (q *queue) addCount() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.counted > 0 && (q.weight < maxQueued || q.closed) {
		q.add(&draft{body: body{Entry: Entry{Time: now(), Call: callRefusals, Outcome: Refused, Count: q.counted}}})
		q.counted = 0
	}
}

func (q *queue) peek() []*draft {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.drafts)
}

// drop removes the first n, which have been entered.
func (q *queue) drop(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, d := range q.drafts[:n] {
		q.weight -= weigh(d)
	}
	q.drafts = slices.Delete(q.drafts, 0, n)
	q.wake()
}

func (q *queue) wake() {
	close(q.room)
	q.room = make(chan struct{})
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.wake()
	q.mu.Unlock()
	q.addCount()
}

func (q *queue) isClosed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}

// keepFlushing leaves what it cannot enter in the queue, which then fills and stops the reads.
func (l *Ledger) keepFlushing(ctx context.Context) {
	defer close(l.stopped)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			l.queue.tick()
		case <-l.queue.half:
		}
		// Close does not cut a write short, since its entries might then be made twice.
		writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		err := l.flush(writing)
		cancel()
		if err != nil {
			l.health.note(err) // even if it only ran out of time
			l.queue.drop(0)    // so that the reads that wait find out
		}
	}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
