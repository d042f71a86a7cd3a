package memgate

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
)

// ResealOptions configures [Store.Reseal].
type ResealOptions struct {
	// Unkeyed also seals the stamps and identities that were written with no
	// key. Anyone with access to the database can make those, so use it only
	// on the day that seals are turned on.
	Unkeyed bool
}

// Reseal moves this collection's records, and the identities, from the older
// of Options.SealKeys to the first. It never repairs a broken stamp or adopts
// a record that has none. It counts records and identities. opts may be nil.
func (s *Store) Reseal(ctx context.Context, opts *ResealOptions) (changed int, err error) {
	first := s.codec.Keys.Current()
	if !first.Keyed() {
		err = invalid("there are no Options.SealKeys")
	}
	old := func(by stamp.Signer) bool { return !by.Same(first) && (by.Keyed() || opts != nil && opts.Unkeyed) }
	return s.operate(ctx, "reseal", filter.Expr{}, err, func(op *operation) (err error) {
		if op.changed, err = op.directory.Reseal(ctx, old); err != nil {
			return err
		}
		return op.each(ctx, filter.Expr{}, func(e ranked) (*driver.Row, error) {
			if e.State != stamp.Intact || !old(e.Signer) {
				return nil, nil
			}
			return new(op.codec.Restamp(e.Entry, e.Stamp, first)), nil
		})
	})
}
