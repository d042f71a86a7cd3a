package qdrant

import (
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAReadWaitsOnlyForANewCollectionsShard(t *testing.T) {
	const initialising = "Service internal error: 0 of 0 read operations failed"
	synctest.Test(t, func(t *testing.T) {
		for _, server := range []struct {
			says     string
			failures int
			succeeds bool
		}{{initialising, 3, true}, {initialising, 1000, false}, {"Service internal error: 1 of 1 read operations failed", 1, false}} {
			c, left := &collection{}, server.failures
			c.known.Store(&shape{})
			err := c.with(t.Context(), func(*shape) error {
				if left--; left >= 0 {
					return status.Error(codes.Internal, server.says)
				}
				return nil
			})
			if (err == nil) != server.succeeds {
				t.Errorf("after %d times %q, it gave %v", server.failures, server.says, err)
			}
		}
	})
}
