package containment

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/ledger"
)

// A venue is where histories run.
type venue struct {
	harness func() conformance.Harness
	// refresh is the stores' IdentityRefresh. It outlasts several steps, so that
	// calls are often made by a store that has not heard of the latest quarantine.
	refresh time.Duration
	// conditional says that no race may leave a row broken.
	conditional bool
}

// A database is empty at first, even on a shared server: it puts its own prefix
// before the name of every collection, and drops them all when it is closed.
type database struct {
	harness conformance.Harness
	prefix  string
	names   sync.Map
	ledger  *ledger.Ledger // or nil
	closers []func() error
}

func newDatabase(h conformance.Harness) *database {
	return &database{harness: h, prefix: "Memgate_scratch_" + uuid.New()[:8] + "_"}
}

func (d *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	d.names.Store(d.prefix+name, true)
	return d.harness.Driver.Open(ctx, d.prefix+name)
}

func (d *database) addLedger(ctx context.Context) error {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // each connection would have its own memory
	d.closers = append(d.closers, db.Close)
	d.ledger, err = ledger.Open(ctx, db, nil)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, d.ledger.Close)
	return nil
}

// store opens a collection through via, until the database is closed.
func (d *database) store(ctx context.Context, via driver.Driver, collection string, opts memgate.Options) (*memgate.Store, error) {
	opts.IdentityCollection = "ids"
	opts.Logger = slog.New(slog.DiscardHandler)
	s, err := memgate.Open(ctx, via, collection, &opts)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, s.Close)
	return s, nil
}

// replace deletes a row and adds it again with the vendor's client, as LlamaIndex does.
func (d *database) replace(ctx context.Context, collection string, row conformance.Row) error {
	c, err := backend.Open(ctx, d, collection)
	if err != nil {
		return err
	}
	if err := errors.Join(c.Delete(ctx, []string{row.ID}), c.Close()); err != nil {
		return err
	}
	return d.harness.Seed(ctx, d.prefix+collection, []conformance.Row{row})
}

func (d *database) close(ctx context.Context) (err error) {
	for i := len(d.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, d.closers[i]())
	}
	for name := range d.names.Range {
		err = errors.Join(err, d.harness.Drop(ctx, name.(string)))
	}
	return err
}

// Another program's rows need UUIDs on some backends, so each short id stands for one.
var realIDs, shortIDs = func() (map[string]string, map[string]string) {
	long, short := map[string]string{}, map[string]string{}
	for _, k := range keys {
		long[k.id] = uuid.Named(k.id)
		short[long[k.id]] = k.id
	}
	return long, short
}()
