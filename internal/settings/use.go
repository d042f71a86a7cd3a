package settings

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/internal/uuid"
)

// A Use is what a change to the collection shows of its process.
type Use struct {
	// Signers are those of its rows, besides the process's own.
	Signers []string
	// Kind and Model are those of its new records, where they are known.
	Kind  Kind
	Model string
	// Reembeds says that it gives records that are there vectors from the process's embedder.
	Reembeds bool
	// HasRows says that the collection has rows, or is about to.
	HasRows bool
}

// Note stores the settings that a change shows, before it is made.
func (k *Keeper) Note(ctx context.Context, use Use) error {
	return k.update(ctx, func(s *Stored) error {
		if err := k.refuse(s.Collection, use); err != nil {
			return err
		}
		s.identify()
		if s.Collection.Name == "" && k.records().Disagrees {
			return nil
		}
		k.claim(&s.Collection, use)
		if v := s.Collection.Vectors[k.Vector]; use.Reembeds && (v.cureFor(k.vector()) != "" || v.Model == "" && k.records().OtherModel) {
			v = k.vector()
			v.Moving = true
			s.Collection.setVector(k.Vector, v)
		}
		if k.Signer == NoKey {
			return nil
		}
		// So that a process with no key cannot set the first tier either.
		_, err := k.claimTiers(ctx, &s.Identities, k.Signer)
		return err
	})
}

// NotePrepared is Note for a call that writes no record, and speaks for all of the process's settings.
func (k *Keeper) NotePrepared(ctx context.Context) error {
	if err := k.Note(ctx, Use{Kind: k.vector().Kind, Model: k.Own.Model, HasRows: len(k.records().Kinds) > 0}); err != nil {
		return err
	}
	return k.update(ctx, func(s *Stored) error {
		if v := s.Collection.Vectors[k.Vector]; s.Collection.Name != "" {
			v.Distance = k.Distance
			s.Collection.setVector(k.Vector, v)
		}
		return nil
	})
}

// ClearDropped removes the settings of a collection that has been dropped. It must come before that is made anew.
func (k *Keeper) ClearDropped(ctx context.Context) error {
	return k.update(ctx, func(*Stored) error { return nil })
}

// Identify gives the database its id, if it has none.
func (k *Keeper) Identify(ctx context.Context) error {
	return k.update(ctx, func(s *Stored) error {
		s.identify()
		return nil
	})
}

func (s *Stored) identify() {
	if s.Database.ID == "" {
		s.Database.ID = uuid.New()
	}
}

// Model returns that of the collection or, if none has been stored, that of this process.
func (k *Keeper) Model() string {
	return cmp.Or(k.Known().Collection.Vectors[k.Vector].Model, k.Own.Model)
}

// Refuse returns the mismatch if records of that kind and model cannot join the collection's.
func (k *Keeper) Refuse(use Use) error { return k.refuse(k.Known().Collection, use) }

func (k *Keeper) refuse(c Collection, use Use) error {
	stored, own := c.Vectors[k.Vector], Vector{Kind: use.Kind, Model: use.Model}
	return Setting{ModelSetting, stored.model(), own.model(), stored.cureFor(own)}.Err()
}

// claim fills in what c lacks.
func (k *Keeper) claim(c *Collection, use Use) {
	if c.Name == "" {
		c.Seals = c.Seals.with(false, k.records().Signers...)
		if use.HasRows && use.Kind != "" {
			c.Since = cmp.Or(c.Since, k.missingAt.Load())
		}
	}
	c.Name, c.Identities, c.Layout = k.Name, k.Identities, k.layout()
	c.Seals = c.Seals.with(k.RequiresSeals, k.Signer).with(false, use.Signers...)
	c.Used = c.Used || use.HasRows

	v := c.Vectors[k.Vector]
	if use.Kind == ByVector {
		v.Distance = k.Distance
	}
	otherKind := len(k.records().Kinds) > 1 || len(k.records().Kinds) == 1 && !k.records().Kinds[use.Kind]
	if v.Model != "" || !k.records().OtherModel && (v.Kind != "" || !otherKind) {
		v.Kind = cmp.Or(v.Kind, use.Kind)
		v.Model = cmp.Or(v.Model, use.Model)
	}
	c.setVector(k.Vector, v)
}

// claimTiers adds signers to those of the identities, unless nothing is stored and most tiers disagree.
func (k *Keeper) claimTiers(ctx context.Context, i *Identities, signers ...string) (agrees bool, _ error) {
	if len(i.Seals.Signers) == 0 {
		found, err := k.Tiers(ctx)
		if err != nil || found.Disagrees {
			return false, err
		}
		signers = slices.Concat(signers, found.Signers)
	}
	i.Seals = i.Seals.with(k.RequiresSeals, signers...)
	return true, nil
}

// CheckTiers returns the mismatch if this process would misread the tiers, or others would misread its own.
func (k *Keeper) CheckTiers(ctx context.Context, s Stored) error {
	return k.compareSeals(TiersSetting, s.Identities.Seals, allowanceOf(ctx)).Err()
}

// NoteTiers is Note for a change to the tiers.
func (k *Keeper) NoteTiers(ctx context.Context, signers []string) error {
	return k.update(ctx, func(s *Stored) error {
		if err := k.CheckTiers(ctx, *s); err != nil {
			return err
		}
		agrees, err := k.claimTiers(ctx, &s.Identities, append(slices.Clip(signers), k.Signer)...)
		if err == nil && !agrees && !allowanceOf(ctx).Unsealed {
			own := k.compareSeals(TiersSetting, Seals{}, Allowance{}).Own
			return Setting{TiersSetting, "signed otherwise", own, "give the Options.SealKeys and Options.SealStage that the other processes have"}.Err()
		}
		s.identify()
		return err
	})
}

// NoteIdentities stores that the identity collection exists.
func (k *Keeper) NoteIdentities(ctx context.Context) error {
	return k.update(ctx, func(s *Stored) error {
		s.Identities.Exist = true
		return nil
	})
}

// NoteResealed stores that the records and the tiers have moved to the process's first key.
func (k *Keeper) NoteResealed(ctx context.Context, unkeyed bool) error {
	return k.update(ctx, func(s *Stored) error {
		if s.Collection.Name != "" {
			s.Collection.Seals = s.Collection.Seals.movedTo(k.Signer, unkeyed)
		}
		if len(s.Identities.Seals.Signers) > 0 {
			s.Identities.Seals = s.Identities.Seals.movedTo(k.Signer, unkeyed)
		}
		return nil
	})
}

// NoteReembedded stores that every record has a vector from the process's embedder.
func (k *Keeper) NoteReembedded(ctx context.Context) error {
	return k.update(ctx, func(s *Stored) error {
		if s.Collection.Name != "" {
			s.Collection.setVector(k.Vector, k.vector())
		}
		return nil
	})
}

// CheckSearch returns the mismatch if a search by vector would miss records, or compare unlike vectors.
func (k *Keeper) CheckSearch() error {
	if v := k.Known().Collection.Vectors[k.Vector]; v.Moving {
		return Setting{ModelSetting, v.model(), Vector{Kind: ByVector, Model: k.Own.Model}.model(), "wait for memgate reembed, or run it again with no selector"}.Err()
	}
	return k.Refuse(Use{Kind: ByVector})
}
