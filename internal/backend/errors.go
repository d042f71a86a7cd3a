package backend

import (
	"fmt"

	"github.com/memgate/memgate/driver"
)

// Invalid formats an error that wraps [driver.ErrInvalid], for a request that
// repeating cannot help. As with [fmt.Errorf], %w wraps its operand too.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", driver.ErrInvalid, fmt.Errorf(format, args...))
}

// ErrMismatch is memgate.ErrMismatch.
var ErrMismatch error = mismatchError{}

type mismatchError struct{}

func (mismatchError) Error() string { return "mismatch" }
func (mismatchError) Unwrap() error { return driver.ErrInvalid }

// Mismatch formats an error that wraps [ErrMismatch].
func Mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrMismatch, fmt.Errorf(format, args...))
}

// Denied marks err as a refusal of the credentials.
func Denied(err error) error {
	return fmt.Errorf("%w: check the key, and that its grants cover this call: %w", driver.ErrDenied, err)
}
