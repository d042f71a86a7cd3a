package memgate

import (
	"errors"
	"fmt"

	"github.com/memgate/memgate/driver"
)

// Every error from this package is, by [errors.Is], one of these or the context's.
var (
	// ErrInvalid is bad input. Nothing was written.
	ErrInvalid = driver.ErrInvalid
	// ErrProtected is a write that the caller may not make. The message lists
	// every refused id, and nothing was written.
	ErrProtected = errors.New("protected")
	// ErrIncomplete is a search that judged 10,000 rows without finding enough
	// eligible ones. The hits that it did find come with it.
	ErrIncomplete = errors.New("incomplete")
	// ErrUnavailable is a failure of the backend or the embedder. Part of a
	// write may have been stored, and repeating it is safe.
	ErrUnavailable = driver.ErrUnavailable
	// ErrClosed is a call after Close.
	ErrClosed = errors.New("store is closed")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// wrap names the operation, collection and backend in err.
func (c *core) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	if c.closed.Load() && errors.Is(err, ErrUnavailable) {
		err = ErrClosed
	}
	return fmt.Errorf("memgate: %s %q on %s: %w", op, c.name, c.rows.Info.Name, err)
}
