package conformance_test

import (
	"context"
	"errors"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/testserver"
)

// swapEach is the Swap of a sound backend that has no transactions.
func swapEach(ctx context.Context, c collection, swaps []driver.Swap) error {
	var skipped []string
	for _, s := range swaps {
		err := c.Swap(ctx, []driver.Swap{s})
		if errors.Is(err, driver.ErrChanged) {
			skipped = append(skipped, s.Row.ID)
		} else if err != nil {
			return err
		}
	}
	return backend.Partial(skipped)
}

func TestABackendMaySwapPartOfABatch(t *testing.T) {
	testserver.RunCases(t, brokenHarness(broken{swap: swapEach}), testserver.Named(t, "driver/swap"), testserver.Rules(24))
}
