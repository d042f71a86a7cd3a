package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/stamp"
)

// OpenQuarantine is a quarantine that has not been released.
type OpenQuarantine struct {
	// Elsewhere is set if it began in another collection, and names that.
	Elsewhere string `json:"elsewhere,omitempty"`
	// ID is the one that it began on. It is empty for a version whose id is not known.
	ID string `json:"id"`
	// Version is set if it has that version alone.
	Version stamp.Version `json:"version,omitempty"`
	// Gone says that the id has no record now, or one that it does not hold.
	Gone bool `json:"gone"`
}

// openQuarantines lists them by id, with those of other collections last.
func (u *auditor) openQuarantines(ctx context.Context) ([]OpenQuarantine, error) {
	open := []OpenQuarantine{}
	if u.Rules.Cases.IsEmpty() && len(u.held) == 0 {
		return open, nil
	}
	work, err := u.ReadCasework(ctx)
	if err != nil {
		return nil, err
	}
	for _, root := range work.Roots() {
		if !root.IsQuarantine() {
			continue
		}
		q := OpenQuarantine{ID: root.ID, Gone: !u.held[root.At]}
		if len(root.Takes) > 0 && !root.Takes[0].IsWholeLife() && !root.Old {
			q.Version = root.Takes[0]
		}
		if !u.Rules.Home.Has(root.Source, root.At) {
			q.Elsewhere, q.Gone = root.Collection, false
		}
		if q.ID == string(q.Version) {
			q.ID, q.Gone = "", false
		}
		open = append(open, q)
	}
	slices.SortFunc(open, func(a, b OpenQuarantine) int {
		return cmp.Or(cmp.Compare(a.Elsewhere, b.Elsewhere), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Version, b.Version))
	})
	return slices.Compact(open), nil
}

// countUnsealedFacts counts the rows of links and cases that the last seal stage does not believe.
func (u *auditor) countUnsealedFacts(ctx context.Context) (n int, _ error) {
	count := func(facts []stamp.Fact) error {
		for _, f := range facts {
			if !u.sealed().Believes(f.Intact, f.Signer.Keyed()) {
				n++
			}
		}
		return nil
	}
	facts, err := u.Identities.Facts(ctx, lineage.FactKinds...)
	if err != nil {
		return 0, err
	}
	err = errors.Join(count(facts), u.Links.Each(ctx, count))
	return n, err
}
