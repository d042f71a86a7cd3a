package table

import (
	"errors"
	"fmt"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/policy"
)

// Package memgate exports these, and documents them.
var (
	ErrProtected  = errors.New("protected")
	ErrIncomplete = errors.New("incomplete")
	ErrNotFound   = errors.New("not found")
	ErrClosed     = errors.New("store is closed")
)

// ErrNoVector is a record or a query that needs an embedder.
var ErrNoVector = Invalid("there is no vector: give one, or set Options.Embedder")

// Invalid formats an error that wraps [driver.ErrInvalid].
func Invalid(format string, args ...any) error { return backend.Invalid(format, args...) }

// Wrap names the call, the collection and the backend in err, which may be nil.
func (t *Table) Wrap(call string, err error) error {
	if err == nil {
		return nil
	}
	if t.closed.Load() && errors.Is(err, driver.ErrUnavailable) {
		err = ErrClosed
	}
	return fmt.Errorf("memgate: %s %q on %s: %w", call, t.Name, t.Info.Name, err)
}

// A Refusal is the policy's reason why a call may not change one of its records.
type Refusal struct {
	Index int
	ID    string
	Why   error
}

// Refuse returns the [ErrProtected] that lists refusals, or nil if there are none.
func (t *Table) Refuse(refusals ...Refusal) error {
	if len(refusals) == 0 {
		return nil
	}
	err := &protectedError{}
	for _, r := range refusals {
		err.reasons = append(err.reasons, fmt.Sprintf("record %q %v", r.ID, r.Why))
		err.records = append(err.records, t.RecordError(r.Index, r.ID, fmt.Errorf("%w: it %w", ErrProtected, r.Why)))
	}
	return err
}

type protectedError struct {
	reasons []string
	records []error
}

func (e *protectedError) Error() string {
	return fmt.Sprintf("%v: %s", ErrProtected, strings.Join(e.reasons, "; "))
}

func (e *protectedError) Unwrap() []error { return e.records }

// AfterChanges returns err for a call that has made n changes. After any, it is
// neither ErrProtected nor ErrInvalid, which promise that nothing was written.
func AfterChanges(n int, err error) error {
	switch {
	case n == 0:
		return err
	case errors.Is(err, ErrProtected):
		return fmt.Errorf("%w: the call was refused after %d changes: %s", driver.ErrUnavailable, n, err.Error())
	}
	return backend.AfterWrites(err)
}

// BrokenByRace returns the error for records that a race with another process has broken, if there are any.
func BrokenByRace(ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return fmt.Errorf("%w: another writer changed %q at the same moment, which left them broken and untrusted: "+
		"review them, and then endorse, delete or set them again", driver.ErrUnavailable, policy.Distinct(ids))
}

// UnsettledByRace returns the error for records that another process has kept from changing, if there are any.
func UnsettledByRace(ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return fmt.Errorf("%w: another writer keeps changing %q: repeat the call", driver.ErrUnavailable, policy.Distinct(ids))
}
