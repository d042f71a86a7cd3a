package backend

import (
	"context"
	"errors"
	"sync"

	"github.com/memgate/memgate/driver"
)

// Lazy is a collection that is opened when it is first needed. It is safe for concurrent use.
type Lazy struct {
	Driver driver.Driver
	Name   string

	mu     sync.Mutex
	rows   *Collection
	closed bool
}

// Open returns the collection.
func (l *Lazy) Open(ctx context.Context) (*Collection, error) {
	l.mu.Lock()
	rows := l.rows
	l.mu.Unlock()
	if rows != nil {
		return rows, nil
	}
	// No lock is held over the request, so each caller's own deadline applies.
	rows, err := Open(ctx, l.Driver, l.Name)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, errors.Join(driver.ErrUnavailable, rows.Close())
	case l.rows != nil:
		return l.rows, rows.Close()
	}
	l.rows = rows
	return rows, nil
}

// Close closes the collection, if it has been opened.
func (l *Lazy) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.rows == nil {
		return nil
	}
	return l.rows.Close()
}
