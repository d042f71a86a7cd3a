package qdrant

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/memgate/memgate/internal/backend"
)

func typed(err error) error {
	switch status.Code(err) {
	case codes.InvalidArgument:
		return backend.Invalid("%w", err)
	case codes.Unauthenticated, codes.PermissionDenied:
		return backend.Denied(err)
	default:
		return err
	}
}

// completed checks what the client does not: a write that timed out waiting is no error to it.
func completed(err error, results ...*pb.UpdateResult) error {
	for _, result := range results {
		if err == nil && result.GetStatus() != pb.UpdateStatus_Completed {
			err = fmt.Errorf("the write ended as %s", result.GetStatus())
		}
	}
	return err
}

// untilActive calls try again while a new collection's shard is initialising. It takes writes then, and no reads.
func untilActive(ctx context.Context, try func() error) error {
	return backend.Retry(ctx, backend.WhileCreated, func() (bool, error) {
		err := try()
		return status.Code(err) == codes.Internal && strings.Contains(err.Error(), " 0 of 0 read operations failed"), err
	})
}
