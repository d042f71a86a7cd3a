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
	if err == nil {
		err = a.Settings.Adopt(ctx, names)
	}
	if err == nil && slices.Contains(names, settings.TiersSetting) {
		err = backend.AfterWrites(a.Identities.Accept(ctx))
	}
	call.End(ctx, err)
	return a.Wrap("change the settings of", err)
}

// RemoveSettings removes all that is stored about a collection that has been dropped.
func (a *Admin) RemoveSettings(ctx context.Context) error {
	return a.Wrap("remove the settings of", a.Settings.Remove(ctx))
}

// Unreached returns the collections that have other identities than this store, and whether any has the same.
func (a *Admin) Unreached(ctx context.Context) (others []settings.Collection, reachesAny bool, _ error) {
	all, err := a.Settings.Registry.Collections(ctx)
	others = slices.DeleteFunc(slices.Clone(all), func(c settings.Collection) bool { return c.Identities == a.IdentityCollection })
	slices.SortFunc(others, func(a, b settings.Collection) int { return cmp.Compare(a.Name, b.Name) })
	return others, len(others) < len(all), err
}
