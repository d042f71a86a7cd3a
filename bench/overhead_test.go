package bench

import (
	"context"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// instant answers every search but the first from memory.
type instant struct {
	driver.Driver
	driver.Collection
	page *driver.Page
}

func (d instant) Open(ctx context.Context, name string) (_ driver.Collection, info driver.Info, err error) {
	d.Collection, info, err = d.Driver.Open(ctx, name)
	d.page = &driver.Page{}
	return d, info, err
}

func (d instant) Search(ctx context.Context, q driver.Query) (_ driver.Page, err error) {
	if d.page.Rows == nil {
		*d.page, err = d.Collection.Search(ctx, q)
	}
	return *d.page, err
}

// BenchmarkOwnWork is a gated search of k=10 with no time spent in the backend.
func BenchmarkOwnWork(b *testing.B) {
	for name, keys := range map[string][][]byte{"digests": nil, "seals": {make([]byte, 32)}} {
		b.Run(name, func(b *testing.B) {
			s, err := memgate.Open(b.Context(), instant{Driver: sqlite.New(":memory:")}, "bench", &memgate.Options{SealKeys: keys})
			must.Succeed(b, err)
			w := newWorld()
			w.put(b, s, w.batch(100))
			v, search := w.vector(), gated(b, s, trust.Trusted)
			b.ReportAllocs()
			for b.Loop() {
				search(v)
			}
		})
	}
}
