package soak

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// A sabotage is a fault put in on purpose, which the checker must find.
type sabotage string

const (
	dropGate   sabotage = "readers drop MinTrust"
	forgetPuts sabotage = "the driver forgets puts"
	// To take back a quarantine's rows would free nothing, since its case holds them too.
	undoQuarantines sabotage = "writers release their quarantines in secret"
)

// forgetful is a driver that can take back what a call wrote to one collection.
// It does so after the call, because memgate can notice a write that is merely dropped.
type forgetful struct {
	driver.Driver
	collection string
	rows       driver.Collection
	before     map[string]driver.Row // the rows that this call has changed, as they were
}

func (f *forgetful) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := f.Driver.Open(ctx, name)
	if err != nil || name != f.collection {
		return c, info, err
	}
	f.rows, f.before = c, map[string]driver.Row{}
	return watched{backend.Passing{Collection: c}, f}, info, nil
}

// endCall puts the rows back as they were, if it is to forget the call.
func (f *forgetful) endCall(ctx context.Context, forget bool) error {
	defer clear(f.before)
	if !forget {
		return nil
	}
	for _, row := range f.before {
		if err := f.rows.Put(ctx, []driver.Row{row}); err != nil {
			return err
		}
	}
	return nil
}

// remembering notes the rows that changes name, and then sends the changes.
func remembering[T any](ctx context.Context, f *forgetful, changes []T, id func(T) string, send func(context.Context, []T) error) error {
	q := driver.Query{Vectors: true}
	for _, change := range changes {
		q.IDs = append(q.IDs, id(change))
	}
	rows, err := f.rows.Get(ctx, q)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if _, noted := f.before[row.ID]; !noted {
			f.before[row.ID] = row
		}
	}
	return send(ctx, changes)
}

// watched shows a forgetful every write of a whole row.
type watched struct {
	backend.Passing
	by *forgetful
}

func rowID(row driver.Row) string { return row.ID }

func (w watched) Put(ctx context.Context, rows []driver.Row) error {
	return remembering(ctx, w.by, rows, rowID, w.Passing.Put)
}

func (w watched) Swap(ctx context.Context, swaps []driver.Swap) error {
	return remembering(ctx, w.by, swaps, func(s driver.Swap) string { return s.Row.ID }, w.Passing.Swap)
}
