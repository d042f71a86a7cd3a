// Package ingest reads users' files: records to add, and authors' tiers. Each may
// be JSON Lines, a JSON array or CSV, as docs/command.md describes.
//
// An error about what a file holds names the line and the cure, and is [memgate.ErrInvalid].
package ingest

import (
	"fmt"

	"github.com/memgate/memgate"
)

// An inputError is a fault in the user's file.
type inputError struct{ error }

func (inputError) Is(target error) bool { return target == memgate.ErrInvalid }

func invalid(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }
