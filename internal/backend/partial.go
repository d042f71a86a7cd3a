package backend

import (
	"errors"
	"fmt"

	"github.com/memgate/memgate/driver"
)

// Partial returns the error of a write that has skipped these rows and made all
// others, or nil if there are none.
func Partial(skipped []string) error {
	if len(skipped) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, &driver.PartialError{Skipped: skipped})
}

// Skipped returns the ids that err names, if it is a [driver.PartialError].
func Skipped(err error) []string {
	if partial, ok := errors.AsType[*driver.PartialError](err); ok {
		return partial.Skipped
	}
	return nil
}

// NotMade returns the ids of the swaps that do not show in stored, which is their
// rows as they were read back. It is for a backend that skips a write in silence.
func NotMade(swaps []driver.Swap, stored []driver.Row) (ids []string) {
	byID := make(map[string]driver.Row, len(stored))
	for _, row := range stored {
		byID[row.ID] = row
	}
	for _, s := range swaps {
		now, exists := byID[s.Row.ID]
		made := !exists
		if !s.Delete {
			made = exists && hasStrings(now.Fields, s.Row.Fields) && hasStrings(s.Row.Fields, now.Fields)
		}
		if !made {
			ids = append(ids, s.Row.ID)
		}
	}
	return ids
}

// hasStrings reports whether fields has each string of want, inside objects too.
// Every backend gives those back exactly, and a stamp's digest is one of them.
// An empty string may come back as none.
func hasStrings(fields, want map[string]any) bool {
	for key, v := range want {
		switch v := v.(type) {
		case string:
			if text, _ := fields[key].(string); text != v {
				return false
			}
		case map[string]any:
			if inner, _ := fields[key].(map[string]any); !hasStrings(inner, v) {
				return false
			}
		}
	}
	return true
}
