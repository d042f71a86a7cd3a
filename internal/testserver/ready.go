package testserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/connect"
)

// AwaitClient waits until the adapter can open a collection at url. A server's
// readiness page is not enough: Qdrant's answers before its gRPC port listens.
func AwaitClient(ctx context.Context, url string) error {
	target, err := connect.Parse(url)
	if err != nil {
		return err
	}
	for {
		// A new client each time, since gRPC backs off after a refusal.
		conn, err := connect.Dial(target, "")
		if err != nil {
			return err
		}
		_, _, err = conn.Driver.Open(ctx, "Memgate_ready")
		err = errors.Join(err, conn.Close())
		if err == nil || errors.Is(err, driver.ErrDenied) {
			return nil // a server that wants a key has answered too
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%s does not answer its client: %w", url, err)
		}
	}
}
