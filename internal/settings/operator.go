package settings

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/internal/backend"
)

// reread is Reload for a call that cannot go on without the settings.
func (k *Keeper) reread(ctx context.Context) error {
	if err := k.Registry.load(ctx, k.Own, &state{}); err != nil {
		return named(err)
	}
	return k.Reload(ctx)
}

// List returns every setting as it is now, in the order of [Names].
func (k *Keeper) List(ctx context.Context) ([]Setting, error) {
	if err := k.reread(ctx); err != nil {
		return nil, err
	}
	s := k.Known()
	return append(k.compare(s.Collection, Allowance{}), k.compareSeals(TiersSetting, s.Identities.Seals, Allowance{})), nil
}

// CheckNames refuses all but a list of one or more of [Names].
func CheckNames(names []string) error {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return name != LostKeys && !slices.Contains(Names, name) }) {
		return backend.Invalid("name one or more of the settings %v", Names)
	}
	return nil
}

// Adopt gives the named settings the values that this process has.
func (k *Keeper) Adopt(ctx context.Context, names []string) error {
	if err := k.reread(ctx); err != nil {
		return err
	}
	ofCollection := slices.ContainsFunc(names, func(name string) bool { return name != TiersSetting && name != LostKeys })
	if ofCollection && k.Known().Collection.Name == "" {
		if exists, err := k.Exists(ctx); err != nil || !exists {
			return cmp.Or(err, backend.Invalid("there is no such collection: check its name"))
		}
	}
	return k.withTurn(ctx, func() error {
		return k.store(ctx, func(*state) error { return nil }, func(s *Stored) (err error) {
			if s.Collection.Name == "" && ofCollection {
				k.claim(&s.Collection, Use{HasRows: len(k.records().Kinds) > 0})
			}
			for _, name := range names {
				err = cmp.Or(err, k.adopt(s, name))
			}
			if s.Collection.Name == "" {
				s.Collection.Seals = Seals{}
			}
			return err
		})
	})
}

// Remove removes all that is stored about a collection that has been dropped.
func (k *Keeper) Remove(ctx context.Context) error {
	switch exists, err := k.Exists(ctx); {
	case err != nil:
		return err
	case exists:
		return backend.Invalid("the collection exists: drop it first, with memgate collections drop")
	}
	if err := k.Registry.remove(ctx, k.Own); err != nil {
		return named(err)
	}
	return k.Reload(ctx)
}
