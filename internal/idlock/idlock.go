// Package idlock keeps writes to the same records apart, and lets writes to
// different records run together.
package idlock

import (
	"context"
	"slices"
	"sync"
)

// Locks is a set of locks, one for each id. The zero value is ready to use.
type Locks struct {
	mu       sync.Mutex
	held     map[string]bool
	all      bool
	released chan struct{}
}

// Lock waits until it can hold all of ids, and returns the function that frees them.
func (l *Locks) Lock(ctx context.Context, ids []string) (unlock func(), err error) {
	err = l.await(ctx, func() bool {
		if l.all || slices.ContainsFunc(ids, func(id string) bool { return l.held[id] }) {
			return false
		}
		if len(l.held) == 0 {
			l.held = make(map[string]bool, len(ids))
		}
		for _, id := range ids {
			l.held[id] = true
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return func() {
		l.release(func() {
			for _, id := range ids {
				delete(l.held, id)
			}
		})
	}, nil
}

// LockAll holds every id. It stops new holders first and then waits for the
// current ones, so a stream of writes cannot starve it.
func (l *Locks) LockAll(ctx context.Context) (unlock func(), err error) {
	err = l.await(ctx, func() bool {
		free := !l.all
		l.all = true
		return free
	})
	if err != nil {
		return nil, err
	}
	unlock = func() { l.release(func() { l.all = false }) }
	if err := l.await(ctx, func() bool { return len(l.held) == 0 }); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// await calls try, under the mutex, after each release until it succeeds.
func (l *Locks) await(ctx context.Context, try func() bool) error {
	for {
		l.mu.Lock()
		if try() {
			l.mu.Unlock()
			return nil
		}
		if l.released == nil {
			l.released = make(chan struct{})
		}
		released := l.released
		l.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *Locks) release(free func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	free()
	if l.released != nil {
		close(l.released)
		l.released = nil
	}
}
