package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// BuildIndexes indexes the rows that are already there. It also gives the derived
// records that lack it the hint by which a search excludes a flood of them, and
// brings the links, the cases and the flags up to date.
func (a *Admin) BuildIndexes(ctx context.Context) error {
	_, err := a.operate(ctx, request{name: "prepare", phrase: "prepare"}, func(ctx context.Context, op *operation) error {
		if err := op.prepareIndexes(ctx); err != nil {
			return err
		}
		if err := op.prepareCases(ctx); err != nil {
			return err
		}
		if err := op.prepareSettings(ctx); err != nil {
			return err
		}
		return op.patchWhere(ctx, filter.Eq(native.FactDerived, true), func(e *stamp.Entry) policy.Change {
			if !e.LacksHint() {
				return policy.Change{}
			}
			return policy.Change{Kind: policy.Amend, Stamp: e.Stamp} // the same stamp, by the same key
		})
	})
	return err
}

// prepareIndexes adds one on the time only if rows of format 1 may need it for their pages.
func (op *operation) prepareIndexes(ctx context.Context) error {
	schema := op.Codec.Schema(op.Indexes, nil)
	schema.Reindex = true
	if err := op.Prepare(ctx, schema); err != nil {
		return err
	}
	switch lacks, err := op.Rows.Lacks(ctx, schema.Under, stamp.KeyOrder); {
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case err != nil || !lacks:
		return err
	}
	schema.Fields[slices.IndexFunc(schema.Fields, func(f driver.Field) bool { return f.Name == stamp.KeyTime })].Ordered = true
	return op.Prepare(ctx, schema)
}

func (op *operation) prepareSettings(ctx context.Context) error {
	if table.IsDryRun(ctx) {
		return nil
	}
	if err := op.Identities.Recount(ctx); err != nil {
		return err
	}
	if err := op.Settings.NotePrepared(ctx); err != nil {
		return err
	}
	if err := op.unlessDenied("named conversations were not prepared", op.Conversations.Prepare(ctx)); err != nil {
		return err
	}
	return op.NoteIdentities(ctx)
}

// prepareCases upgrades the collection even if that has been done, since a restored backup can bring old rows back.
func (op *operation) prepareCases(ctx context.Context) error {
	upgraded := op.Upgraded()
	if err := op.openCases(ctx); err != nil {
		return err
	}
	if !op.work.InMemory {
		if err := op.Links.Prepare(ctx); err != nil {
			return err
		}
	}
	if upgraded {
		if err := op.Upgrade(ctx, op.work); err != nil {
			return err
		}
	}
	if err := op.catchUp(ctx); err != nil {
		return err
	}
	return op.flag(ctx, op.ownQuarantines())
}

// Reseal moves the records, the identities, the links and the cases to the first seal key. unkeyed also
// takes in those that were written with no key.
func (a *Admin) Reseal(ctx context.Context, unkeyed bool) (changed int, err error) {
	first := a.Keys.Current()
	req := request{name: "reseal", phrase: "reseal"}
	switch {
	case a.SealStage == table.SealsAccepted:
		req.invalid = table.Invalid("other processes may not read seals yet: move all of them to the seal stage written first")
	case !first.Keyed():
		req.invalid = table.Invalid("there is no key to seal with: set Options.SealKeys")
	}
	ctx = settings.Allowing(ctx, settings.Allowance{Unsealed: unkeyed})
	return a.operate(ctx, req, func(ctx context.Context, op *operation) (err error) {
		op.changed, op.broken, err = op.Identities.Reseal(ctx, func(row identity.Claim) bool {
			return policy.Reseals(row.Intact, row.Signer.Keyed(), row.Signer.Same(first), unkeyed)
		})
		if err != nil {
			return err
		}
		if err := op.resealFacts(ctx, unkeyed); err != nil {
			return err
		}
		err = op.patchWhere(ctx, filter.Expr{}, func(e *stamp.Entry) policy.Change {
			return policy.Reseal(&e.Stored, e.Signer.Same(first), unkeyed)
		})
		if err != nil || len(op.unsettled) > 0 || table.IsDryRun(ctx) {
			return err
		}
		return op.Settings.NoteResealed(ctx, unkeyed)
	})
}

// resealFacts does not count them: they are no records.
func (op *operation) resealFacts(ctx context.Context, unkeyed bool) error {
	if table.IsDryRun(ctx) {
		return nil
	}
	moving := func(facts []stamp.Fact) []stamp.Fact {
		return slices.DeleteFunc(facts, func(f stamp.Fact) bool {
			return !policy.Reseals(f.Intact, f.Signer.Keyed(), f.Signer.Same(op.Keys.Current()), unkeyed)
		})
	}
	facts, err := op.Identities.Facts(ctx, lineage.FactKinds...)
	if err != nil {
		return err
	}
	if err := op.Identities.ResealFacts(ctx, moving(facts)); err != nil {
		return err
	}
	return op.Links.Each(ctx, func(facts []stamp.Fact) error { return op.Links.Reseal(ctx, moving(facts)) })
}
