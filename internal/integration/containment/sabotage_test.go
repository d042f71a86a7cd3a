package containment

import (
	"context"
	"strings"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// TestTheModelCatchesLostLinks checks the test itself, on a database that loses the links.
func TestTheModelCatchesLostLinks(t *testing.T) {
	run := inMemory(func() conformance.Harness {
		h := emptyMemory()
		h.Driver = losesLinks{h.Driver}
		return h
	})
	for seed := range uint64(100) {
		h := generate(seed, false)
		o := run(t, h)
		if o.fault == nil {
			continue
		}
		short := shortest(t, run, h, o)
		if len(short.transcript) > 6 || len(short.transcript) >= len(h) {
			t.Errorf("a history of %d steps was shortened only to:\n%s", len(h), short)
		}
		return
	}
	t.Error("every history passed")
}

type losesLinks struct{ driver.Driver }

func (d losesLinks) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	if strings.HasSuffix(name, "_links") {
		c = losesRows{backend.Passing{Collection: c}}
	}
	return c, info, err
}

type losesRows struct{ backend.Passing }

func (losesRows) Put(context.Context, []driver.Row) error { return nil }
