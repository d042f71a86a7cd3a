package table

import (
	"context"
	"errors"
	"log/slog"

	"github.com/memgate/memgate/driver"
)

// InSibling calls read with another collection that shares the identities, under s's tiers.
func (s Snapshot) InSibling(ctx context.Context, name string, layout driver.Layout, read func(Snapshot) error) error {
	config := s.Config
	config.Name, config.GivenLayout = name, layout
	config.Indexes, config.Hooks, config.Logger = nil, nil, slog.New(slog.DiscardHandler)
	t, err := Open(ctx, s.driver, config)
	if err != nil {
		return err
	}
	return errors.Join(read(t.snapshot(ctx, s.tiers)), t.Close())
}
