// Package admin is the operator's calls: those that change many records, the
// tiers, audit, and what the ledger needs of a store.
package admin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Admin makes the operator's calls on one table. It is safe for concurrent use.
type Admin struct {
	table.Handle
	turn idlock.Locks // the calls that change records take turns
}

// New returns the Admin of t. A table must have only one.
func New(t *table.Table) *Admin { return &Admin{Handle: table.Handle{Table: t, IsStore: true}} }

// Access is embedded in memgate.Store, so that this module's other packages can reach
// its Admin. An undo goes round every stamp and protection, so no exported name does.
type Access struct{ admin *Admin }

// Access returns what a store embeds.
func (a *Admin) Access() Access { return Access{a} }

func (a Access) unlock() *Admin { return a.admin }

// Store is a *memgate.Store.
type Store interface{ unlock() *Admin }

// Of returns a store's Admin.
func Of(s Store) *Admin { return s.unlock() }

// Describe asks the backend whether the collection exists, and about its vectors.
func (a *Admin) Describe(ctx context.Context) (driver.Description, error) {
	if err := a.Usable(ctx); err != nil {
		return driver.Description{}, a.Wrap("describe", err)
	}
	d, err := a.Table.Describe(ctx)
	return d, a.Wrap("describe", err)
}

// SetTiers sets authors' tiers. It takes no turn, so that a revocation never waits for a quarantine.
func (a *Admin) SetTiers(ctx context.Context, tiers map[string]trust.Level) error {
	ctx, call := a.Begin(ctx, "set-tier", "")
	err := cmp.Or(a.Usable(ctx), checkTiers(tiers))
	if err == nil {
		err = a.setTiers(ctx, tiers)
	}
	err = table.AfterChanges(call.Counted(), err)
	call.End(ctx, err)
	return a.Wrap("set a tier for", err)
}

func (a *Admin) setTiers(ctx context.Context, tiers map[string]trust.Level) error {
	if err := a.agreeNow(ctx); err != nil {
		return err
	}
	if err := a.Identities.Set(ctx, tiers); err != nil {
		return err
	}
	return backend.AfterWrites(a.NoteIdentities(ctx))
}

// agreeNow is Agree with the settings read afresh.
func (a *Admin) agreeNow(ctx context.Context) error {
	if err := a.Settings.Reload(ctx); err != nil {
		return err
	}
	return a.Agree(ctx)
}

func checkTiers(tiers map[string]trust.Level) error {
	for author, tier := range tiers {
		if err := checkTier(author, tier); err != nil {
			return fmt.Errorf("author %.64q: %w", author, err)
		}
	}
	return nil
}

func checkTier(author string, tier trust.Level) error {
	return cmp.Or(table.CheckName("the author", author), table.CheckLevel("the tier", tier))
}

// Tiers returns the tiers that have been set.
func (a *Admin) Tiers(ctx context.Context) (map[string]trust.Level, error) {
	if err := a.Usable(ctx); err != nil {
		return nil, a.Wrap("list identities of", err)
	}
	snap, err := a.Snapshot(ctx)
	if err != nil {
		return nil, a.Wrap("list identities of", err)
	}
	return snap.Tiers(), nil
}
