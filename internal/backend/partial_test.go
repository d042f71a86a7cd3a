package backend

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
)

// scripted answers each Put with the error for its first row.
type scripted struct {
	driver.Collection
	errs map[string]error
}

func (s scripted) Put(_ context.Context, rows []driver.Row) error { return s.errs[rows[0].ID] }

func TestSwapGoesOnPastASkippedRow(t *testing.T) {
	var swaps []driver.Swap
	for _, id := range []string{"a", "b", "c", "d", "e", "f"} {
		swaps = append(swaps, driver.Swap{Row: driver.Row{ID: id}})
	}
	skips := func(id string) error { return &driver.PartialError{Skipped: []string{id}} }
	for name, test := range map[string]struct {
		errs    map[string]error
		done    int
		skipped []string
	}{
		"in two batches":      {map[string]error{"a": skips("b"), "e": skips("e")}, 4, []string{"b", "e"}},
		"and then it refuses": {map[string]error{"a": skips("b"), "e": driver.ErrInvalid}, 1, nil},
	} {
		c := &Collection{Info: driver.Info{MaxBatch: 2}, raw: scripted{errs: test.errs}}
		done, err := c.Swap(t.Context(), swaps)
		if done != test.done || !slices.Equal(Skipped(err), test.skipped) || !errors.Is(err, driver.ErrUnavailable) || errors.Is(err, driver.ErrInvalid) {
			t.Errorf("%s: got %d, %v; want %d, with %q skipped", name, done, err, test.done, test.skipped)
		}
	}
}
