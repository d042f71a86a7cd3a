package harness

import (
	"context"

	"github.com/memgate/memgate/driver"
)

// WithoutSettings returns d as a process has it that may not read the stored settings.
func WithoutSettings(d driver.Driver) driver.Driver { return withoutSettings{d} }

type withoutSettings struct{ driver.Driver }

func (d withoutSettings) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	if name == driver.SettingsCollection {
		return nil, driver.Info{}, driver.ErrDenied
	}
	return d.Driver.Open(ctx, name)
}
