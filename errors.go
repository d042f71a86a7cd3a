package memgate

import (
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/table"
)

// Every error from this package is, by [errors.Is], one of these or the context's.
var (
	// ErrInvalid is bad input. Nothing was written.
	ErrInvalid = driver.ErrInvalid
	// ErrMismatch is a process that is not set up as the collection's stored settings say, or
	// identities that have gone missing: see [Store.Settings]. Such an error is [ErrInvalid] too.
	ErrMismatch = backend.ErrMismatch
	// ErrProtected is a write that the caller may not make. The message lists
	// every refused id, and nothing was written.
	ErrProtected = table.ErrProtected
	// ErrIncomplete is a search that dropped 10,000 rows, or 64 MiB of them, without
	// finding enough eligible ones. The hits that it did find come with it. It is
	// also an Import that has refused some lines, or whose file was cut short.
	ErrIncomplete = table.ErrIncomplete
	// ErrNotFound is an Update of a record that is missing, or that the caller may not read.
	ErrNotFound = table.ErrNotFound
	// ErrUnavailable is a failure of the backend or the embedder. Part of a
	// write may have been stored, and repeating it is safe. If a Put is known to
	// have stored its first records, a [RecordError] names the one after them.
	// It is also a batch of which another process's write has made a part protected,
	// after the rest was stored.
	ErrUnavailable = driver.ErrUnavailable
	// ErrDenied is a backend that refused the credentials, or a call that they do
	// not cover. Such an error is [ErrUnavailable] too, but repeating will not help.
	ErrDenied = driver.ErrDenied
	// ErrClosed is a call after Close.
	ErrClosed = table.ErrClosed
)

// RecordError says which record or id of a call is at fault. Find it with
// [errors.As]. Where several were refused, that finds the first.
type RecordError struct {
	Index int // its place among the call's arguments, from 0
	ID    string
	Err   error
}

// Error returns the record's place and id, and the cause.
func (e *RecordError) Error() string {
	return fmt.Sprintf("record %d (id %.64q): %v", e.Index, e.ID, e.Err)
}

// Unwrap returns the cause.
func (e *RecordError) Unwrap() error { return e.Err }

func newRecordError(index int, id string, cause error) error { return &RecordError{index, id, cause} }
