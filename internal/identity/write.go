package identity

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// batchSize returns the most identities in one change, whose ids the token row then holds.
func (d *Directory) batchSize() int {
	n := 500
	for n > 1 && d.rows.Info.Check != nil && !d.fits(asJSON(change{hintsVersion, newToken(), slices.Repeat([]string{TokenID}, n)})) {
		n /= 2
	}
	return n
}

func (d *Directory) withTurn(ctx context.Context, f func() error) error {
	if err := d.takeTurn(ctx); err != nil {
		return err
	}
	defer d.endTurn()
	return named(f())
}

// Set stores tiers, a batch at a time. Each holds in this Directory once it is stored.
func (d *Directory) Set(ctx context.Context, tiers map[string]trust.Level) error {
	var claims []Claim
	for _, author := range slices.Sorted(maps.Keys(tiers)) {
		claims = append(claims, Claim{Author: author, Tier: tiers[author], Signer: d.keys.Current()})
	}
	return d.SetClaims(ctx, claims)
}

// SetClaims is Set for claims that are each signed by their own signer.
func (d *Directory) SetClaims(ctx context.Context, claims []Claim) error {
	return d.inBatches(ctx, claims, func(batch []Claim) error { return d.set(ctx, batch) })
}

// Add stores those of claims whose author has no row, each signed by its own
// signer, and returns how many.
func (d *Directory) Add(ctx context.Context, claims []Claim) (added int, err error) {
	err = d.inBatches(ctx, claims, func(batch []Claim) error {
		var ids []string
		for _, claim := range batch {
			ids = append(ids, RowID(claim.Author))
		}
		rows, err := d.rows.Get(ctx, driver.Query{IDs: ids})
		taken := map[string]bool{}
		for _, row := range rows {
			taken[row.ID] = true
		}
		var fresh []Claim
		for i, claim := range batch {
			if !taken[ids[i]] {
				taken[ids[i]] = true
				fresh = append(fresh, claim)
			}
		}
		if err != nil || len(fresh) == 0 {
			return err
		}
		if err := d.set(ctx, fresh); err != nil {
			return err
		}
		added += len(fresh)
		return nil
	})
	return added, err
}

func (d *Directory) inBatches(ctx context.Context, claims []Claim, store func([]Claim) error) error {
	for i, batch := range slices.Collect(slices.Chunk(claims, d.batchSize())) {
		if err := d.withTurn(ctx, func() error { return store(batch) }); err != nil && i > 0 {
			return backend.AfterWrites(err)
		} else if err != nil {
			return err
		}
	}
	if len(claims) <= maxLogged {
		return nil
	}
	// An empty change takes the last batch's ids out of the row that every reader polls.
	return d.withTurn(ctx, func() error { return d.change(ctx, nil, func() error { return nil }) })
}

func (d *Directory) set(ctx context.Context, claims []Claim) error {
	rows := make([]driver.Row, len(claims))
	swaps := make([]driver.Swap, len(claims))
	for i, claim := range claims {
		rows[i] = Row(claim.Author, claim.Tier, claim.Signer)
		swaps[i].Row = rows[i]
	}
	sent := false
	err := d.change(ctx, swaps, func() error {
		sent = true
		return d.rows.Put(ctx, rows)
	})
	if c := d.cached.Load(); c != nil && sent && err == nil {
		d.cached.Store(&copyOf{c.tiers.with(d.read(rows, map[string]trust.Level{})), c.token, c.checked, c.loaded})
	} else {
		d.cached.Store(nil) // the rows may have been written
	}
	return err
}

// change runs write, which makes swaps, past the sender and with notice to the readers.
func (d *Directory) change(ctx context.Context, swaps []driver.Swap, write func() error) error {
	var ids, puts []string
	for _, s := range swaps {
		ids = append(ids, s.Row.ID)
		if !s.Delete && s.Was == nil {
			puts = append(puts, s.Row.ID)
		}
	}
	return d.send(ctx, swaps, func() error { return d.announce(ctx, ids, puts, write) })
}

// Restore puts rows back as they were, or removes them. It returns how many it has written.
func (d *Directory) Restore(ctx context.Context, swaps []driver.Swap) (done int, err error) {
	err = d.withTurn(ctx, func() error {
		defer d.cached.Store(nil)
		for _, removes := range []bool{false, true} {
			some := slices.DeleteFunc(slices.Clone(swaps), func(s driver.Swap) bool { return s.Delete != removes })
			for batch := range slices.Chunk(some, d.batchSize()) {
				err := d.change(ctx, batch, func() error {
					if removes {
						if err := d.noteRemovals(ctx, len(batch)); err != nil {
							return err
						}
					}
					n, err := d.rows.Swap(ctx, batch)
					done += n
					if err != nil || !removes {
						return err
					}
					return d.patchToken(ctx, map[string]any{KeyEpoch: newToken()}) // no hint can say that a row is gone
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	return done, err
}

// Reseal signs again, with the first key, the identities that moves picks. It
// writes only their digests, so a race with another process's Set can break an
// identity but never restores its old tier. broken names the authors of those.
func (d *Directory) Reseal(ctx context.Context, moves func(Claim) bool) (changed int, broken []string, err error) {
	err = d.withTurn(ctx, func() error {
		defer d.cached.Store(nil)
		for rows, err := range d.rows.Pages(ctx, driver.Query{Limit: min(d.batchSize(), d.rows.Info.MaxBatch)}) {
			for try := 0; err == nil && try < resealTries; try++ {
				var patched int
				patched, rows, err = d.reseal(ctx, rows, moves)
				if try == 0 {
					changed += patched
				}
				for _, row := range rows {
					if said := decode(row, d.keys); !said.Intact {
						broken = append(broken, "the identity of "+said.Author)
					}
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return changed, broken, err
}

const resealTries = 3

// reseal patches those of rows that move, and returns them as they have become.
func (d *Directory) reseal(ctx context.Context, rows []driver.Row, moves func(Claim) bool) (patched int, now []driver.Row, err error) {
	var patches []driver.Patch
	var swaps []driver.Swap
	var ids []string
	for _, row := range rows {
		if said := decode(row, d.keys); moves(said) {
			swaps = append(swaps, driver.Swap{Row: Row(said.Author, said.Tier, d.keys.Current()), Was: row.Fields})
			digest := map[string]any{stamp.KeyDigest: d.keys.Current().Sign(signed(said.Author, said.Tier))}
			patches = append(patches, driver.Patch{ID: row.ID, Fields: digest, Was: row.Fields, CompareKeys: []string{stamp.KeyDigest}})
			ids = append(ids, row.ID)
		}
	}
	if len(ids) == 0 {
		return 0, nil, nil
	}
	err = d.change(ctx, swaps, func() (err error) {
		patched, err = d.rows.PatchIf(ctx, patches)
		if err != nil {
			return err
		}
		now, err = d.rows.Get(ctx, driver.Query{IDs: ids})
		return err
	})
	if err == nil {
		patched = len(patches) // a dry run counts them too
	}
	return patched, now, err
}
