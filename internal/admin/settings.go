package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/settings"
)

// ListSettings returns the collection's settings beside those of this process.
func (a *Admin) ListSettings(ctx context.Context) (_ []settings.Setting, err error) {
	defer func() { err = a.Wrap("list the settings of", err) }()
	if err := a.Usable(ctx); err != nil {
		return nil, err
	}
	all, err := a.Settings.List(ctx)
	if err != nil {
		return nil, err
	}
	if a.Settings.Known().Identities.Exist {
		a.Identities.Expect()
	}
	_, err = a.Identities.Latest(ctx)
	if errors.Is(err, backend.ErrMismatch) {
		tiers := &all[slices.Index(settings.Names, settings.TiersSetting)]
		tiers.Stored, tiers.Cure = "some or all are missing", identity.MissingCure
		return all, nil
	}
	return all, err
}

// AdoptSettings gives the named settings the values that this process has.
func (a *Admin) AdoptSettings(ctx context.Context, names []string) error {
	ctx, call := a.Begin(ctx, "adopt-settings", "")
	err := cmp.Or(a.Usable(ctx), settings.CheckNames(names))
	if err == nil && slices.Contains(names, settings.TiersSetting) {
		err = a.Identities.Accept(ctx)
	}
	if err == nil {
		err = a.Settings.Adopt(ctx, names)
	}
	call.End(ctx, err)
	return a.Wrap("change the settings of", err)
}

// RemoveSettings removes all that is stored about a collection that has been dropped.
func (a *Admin) RemoveSettings(ctx context.Context) error {
	return a.Wrap("remove the settings of", a.Settings.Remove(ctx))
}

// CheckIdentitiesInUse returns a mismatch if the database's collections have identities, and none has this store's.
func (a *Admin) CheckIdentitiesInUse(ctx context.Context) error {
	all, err := a.Settings.Registry.Collections(ctx)
	if err != nil || len(all) == 0 || slices.ContainsFunc(all, func(c settings.Collection) bool { return c.Identities == a.IdentityCollection }) {
		return nil //nolint:nilerr // a process that cannot read the settings goes on without
	}
	return backend.Mismatch("no collection has the identities %q, so nothing would be revoked. %.64q has %.64q: set Options.IdentityCollection",
		a.IdentityCollection, all[0].Name, all[0].Identities)
}
