package core_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
)

var errUnreadable = errors.New("unreadable")

// unscannable is a database in which the collection with one name cannot be scanned.
type unscannable struct {
	driver.Driver
	name string
}

func (d *unscannable) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	return failingScans{c, func() bool { return d.name == name }}, info, err
}

type failingScans struct {
	driver.Collection
	fails func() bool
}

func (c failingScans) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	if c.fails() {
		return driver.Page{}, errUnreadable
	}
	return c.Collection.Scan(ctx, q)
}

func TestForgetSaysWhereItCouldNotLook(t *testing.T) {
	d := &unscannable{Driver: sqlite.New(":memory:")}
	var s *memgate.Store
	for _, name := range []string{"notes", "memories"} {
		opened, err := memgate.Open(t.Context(), d, name, nil)
		must.Succeed(t, err)
		defer opened.Close()
		s = opened
		_, err = s.Put(memgate.WithAuthor(t.Context(), "ann"), memgate.Record{Text: "hers"})
		must.Succeed(t, err)
	}

	d.name = "notes"
	f, err := admin.Of(s).Forget(t.Context(), memgate.ByAuthor("ann"))
	if err != nil || len(f.IDs) != 1 || !slices.Equal(f.Elsewhere, []string{"notes"}) {
		t.Errorf("beside a collection that cannot be read: got %+v, %v", f, err)
	}
	d.name = driver.SettingsCollection
	if f, err := admin.Of(s).Forget(t.Context(), memgate.ByAuthor("ann")); err != nil || !strings.Contains(strings.Join(f.Elsewhere, ""), "cannot be read") {
		t.Errorf("when the collections cannot be listed: got %+v, %v", f, err)
	}
}
