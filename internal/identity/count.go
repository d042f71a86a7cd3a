package identity

import (
	"context"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// The token counts the identities, so that a missing one is an error and never an
// author with no tier. Writers cannot compare and swap, so the count may be too low.
// It is never too high, because a removal first leaves a fact that counts in its place.

const kindRemoved = "removed"

// MissingCure says what to do about identities that are missing.
const MissingCure = "restore the identity collection from the database's own backup, or let this process see all of it"

func missing(format string, args ...any) error {
	return backend.Mismatch(format+", and a revocation or a quarantine may be among what is missing: "+MissingCure+
		". To go on with what is left, run memgate settings adopt tiers", args...)
}

// Expect says that the collection is known to exist. Every call fails from then on while it has no token.
func (d *Directory) Expect() {
	if d.expected.Load() {
		return
	}
	d.expected.Store(true)
	if c := d.cached.Load(); c != nil && c.token.value == "" {
		d.cached.CompareAndSwap(c, nil)
	}
}

// Expected reports whether the collection is known to exist.
func (d *Directory) Expected() bool { return d.expected.Load() }

func counted(rows []driver.Row) (n int64) {
	for _, row := range rows {
		if row.Fields[KeyAuthor] != nil || row.Fields[stamp.KeyKind] == kindRemoved {
			n++
		}
	}
	return n
}

// absent returns how many of these identities have no row.
func (d *Directory) absent(ctx context.Context, ids []string) (int64, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	rows, err := d.rows.Get(ctx, driver.Query{IDs: ids})
	return int64(len(ids) - len(rows)), err
}

// noteRemovals must come before n identities are removed.
func (d *Directory) noteRemovals(ctx context.Context, n int) error {
	facts := make([]stamp.Fact, n)
	for i := range facts {
		facts[i] = stamp.Fact{ID: uuid.New(), Kind: kindRemoved, Body: "{}"}
	}
	return d.PutFacts(ctx, facts)
}

// Recount raises the token's count to the number of identities, if there is a token.
func (d *Directory) Recount(ctx context.Context) error {
	return d.withTurn(ctx, func() error {
		t, err := d.readToken(ctx)
		if err != nil || t.value == "" {
			return err
		}
		found, err := d.scan(ctx, func() {})
		if err != nil || found.count <= t.count {
			return err
		}
		if err := d.rows.Prepare(ctx, Schema); err != nil {
			return err
		}
		return d.patchToken(ctx, map[string]any{KeyCount: found.count})
	})
}

// Accept takes the identities that are there for all of them, and has every process read them again.
func (d *Directory) Accept(ctx context.Context) error {
	return d.withTurn(ctx, func() error {
		defer d.cached.Store(nil)
		found, err := d.scan(ctx, func() {})
		if err == nil {
			err = d.rows.Prepare(ctx, factSchema)
		}
		if err != nil {
			return err
		}
		row := TokenRow()
		row.Fields[KeyCount], row.Fields[KeyFacts] = found.count, newToken()
		return d.putToken(ctx, row)
	})
}
