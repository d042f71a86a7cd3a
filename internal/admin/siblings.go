package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// This file has what looks into the other collections that share the identities.

// alsoIn returns those that have some of a descent or a record that names one of authors, and those that cannot be read to tell.
func (op *operation) alsoIn(ctx context.Context, d table.Descent, authors []string) ([]string, error) {
	names := op.remainsOf(ctx, d)
	for _, author := range authors {
		naming, unread := op.siblingsNaming(ctx, author)
		names = slices.Concat(names, naming, unread)
	}
	slices.Sort(names)
	return slices.Compact(names), ctx.Err()
}

// remainsOf returns those that have some of a descent, or that cannot be read to tell.
func (op *operation) remainsOf(ctx context.Context, d table.Descent) (names []string) {
	elsewhere := map[string][]stamp.Ref{}
	for _, ref := range d.Refs {
		if !op.Rules.Home.Has(ref.Source, ref.At) {
			elsewhere[ref.Collection] = append(elsewhere[ref.Collection], ref)
		}
	}
	if len(elsewhere) == 0 {
		return nil
	}
	known, _ := op.Settings.Registry.Collections(ctx) // without those, it tries its own layout
	for _, name := range slices.Sorted(maps.Keys(elsewhere)) {
		layout := op.GivenLayout
		if i := slices.IndexFunc(known, func(c settings.Collection) bool { return c.Name == name }); i >= 0 {
			layout = known[i].ParsedLayout()
		}
		remains := false
		err := op.InSibling(ctx, name, layout, func(s table.Snapshot) (err error) {
			remains, err = hasAny(ctx, s, elsewhere[name], d)
			return err
		})
		if remains || err != nil {
			names = append(names, name)
		}
	}
	return names
}

// hasAny reports whether s has a row of the descent under one of refs' ids. Another tenant's may be there.
func hasAny(ctx context.Context, s table.Snapshot, refs []stamp.Ref, d table.Descent) (bool, error) {
	for batch := range slices.Chunk(refs, batchSize) {
		ids := make([]string, len(batch))
		for i, ref := range batch {
			if !s.Rules.Home.Has(ref.Source, ref.At) {
				return true, nil
			}
			ids[i] = ref.ID
		}
		b, err := s.LoadIDs(ctx, ids)
		if err != nil {
			return false, err
		}
		for _, e := range b.Stored {
			if d.Reaches(s.Rules.Home.Ref(&e.Stored)) {
				return true, nil
			}
		}
	}
	return false, nil
}

// RemoveIdentity removes an author's tier, unless a record names the author. It returns how many rows it removed.
func (a *Admin) RemoveIdentity(ctx context.Context, author string) (removed int, err error) {
	req := request{name: "remove-identity", phrase: "remove an identity from", invalid: table.CheckName("the author", author)}
	return a.operate(ctx, req, func(ctx context.Context, op *operation) error {
		rowID := identity.RowID(author)
		rows, err := op.Identities.Rows(ctx, []string{rowID})
		row, exists := rows[rowID]
		if err != nil || !exists {
			return err
		}
		naming, unread := op.siblingsNaming(ctx, author)
		if here, err := namesAuthor(ctx, op.Snapshot, author); err != nil {
			return err
		} else if here {
			naming = append(naming, op.Name)
		}
		if err := policy.MayRemoveIdentity(op.Rules.Tiers.Of(author), naming, unread); err != nil {
			return fmt.Errorf("%w: the author %.64q %w", table.ErrProtected, author, err)
		}
		op.changed, err = op.Identities.Restore(ctx, []driver.Swap{
			{Row: driver.Row{ID: rowID}, Delete: true, Was: row.Fields, CompareKeys: []string{stamp.KeyDigest}},
		})
		return err
	})
}

var errAnotherTenant = errors.New("another tenant has it")

// namesAuthor reports whether a row of s has author, or has them as a source.
func namesAuthor(ctx context.Context, s table.Snapshot, author string) (bool, error) {
	gate := s.Gate(policy.View{}, table.Selection{Where: byOrFrom(author)})
	gate.WithExpired = true
	for page, err := range gate.Pages(ctx) {
		if err != nil || len(page) > 0 {
			return len(page) > 0, err
		}
	}
	return false, nil
}

// siblingsNaming searches those whose settings are stored.
func (op *operation) siblingsNaming(ctx context.Context, author string) (naming, unread []string) {
	all, err := op.Settings.Registry.Collections(ctx)
	if err != nil {
		unread = append(unread, "(any that "+driver.SettingsCollection+" lists, which cannot be read)")
	}
	for _, c := range all {
		if c.Identities != op.IdentityCollection || c.IsAt(op.Settings.Place) {
			continue
		}
		err := op.InSibling(ctx, c.Name, c.ParsedLayout(), func(s table.Snapshot) error {
			if !c.IsAt(s.Settings.Place) {
				return errAnotherTenant
			}
			found, err := namesAuthor(ctx, s, author)
			if found {
				naming = append(naming, c.Name)
			}
			return err
		})
		if err != nil {
			unread = append(unread, c.Name)
		}
	}
	slices.Sort(naming)
	slices.Sort(unread)
	return naming, slices.Compact(unread)
}
