package gateway

import (
	"cmp"
	"context"
	"errors"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/trust"
)

// This file is what a key can do to a whole collection.

// Find also sees to it that any gateway can find the collection by its id.
func (a *access) Find(ctx context.Context) (chroma.Description, error) {
	found, err := a.find(ctx)
	if err != nil || !found.Exists || found.Declared.Name != "" || a.listed.Load() {
		return describe(found), err
	}
	name, err := a.names.byID(ctx, a.id)
	if err == nil && name == "" { // the backend spells its name otherwise, or lists nothing
		err = a.declare(ctx, func(*settings.Declaration) error { return nil })
	}
	a.listed.Store(err == nil)
	return describe(found), err
}

func (a *access) declare(ctx context.Context, edit func(*settings.Declaration) error) error {
	return unstored(a.admin().Settings.Declare(ctx, edit))
}

// unstored keeps the backend's words, which can name the settings of other collections, for the log.
func unstored(err error) error {
	if _, own := errors.AsType[*reply.Error](err); err == nil || own {
		return err
	}
	return reply.Unavailable("the collection's settings could not be stored: see the gateway's log").Because(err)
}

func (a *access) rules(ctx context.Context) (policy.Rules, error) {
	snap, err := a.admin().Snapshot(ctx)
	return snap.Rules, err
}

func (a *access) Create(ctx context.Context, distance, chromaSettings string) (created bool, _ error) {
	rules, err := a.rules(ctx)
	if err != nil {
		return false, err
	}
	if err := rules.MayCreate(a.powers()); err != nil {
		return false, reply.Forbidden("there is no collection %q, and %v", a.name, err)
	}
	unlock, err := a.changing.Lock(ctx, []string{"declaration"})
	if err != nil {
		return false, err
	}
	defer unlock()
	created, err = a.admin().Create(ctx, settings.Declaration{Distance: distance, By: a.key.Author, Chroma: chromaSettings})
	a.last.Store(nil)
	return created, unstored(err)
}

func (a *access) Configure(ctx context.Context, edit func(chroma.Description) (chromaSettings string, _ error)) error {
	unlock, err := a.changing.Lock(ctx, []string{"declaration"})
	if err != nil {
		return err
	}
	defer unlock()
	rules, err := a.rules(ctx)
	if err != nil {
		return err
	}
	found, err := a.find(ctx)
	if err != nil {
		return err
	}
	defer a.last.Store(nil)
	return a.declare(ctx, func(d *settings.Declaration) (err error) {
		if !found.Exists || d.Time != found.Declared.Time {
			return chroma.NotFound(a.name)
		}
		if err := rules.MayConfigure(a.powers(), d.By); err != nil {
			return reply.Forbidden("the collection %q cannot be changed: %v", a.name, err)
		}
		found.Declared = *d
		d.Chroma, err = edit(describe(found))
		return err
	})
}

// Drop deletes the records as the key, so that each is protected, and is in the ledger, as in any delete.
func (a *access) Drop(ctx context.Context) error {
	err := a.drop(ctx)
	if errors.Is(err, memgate.ErrProtected) { // whose message can name a hidden record
		err = policy.ErrMayNotDeleteAll
	}
	if refusal, refused := errors.AsType[policy.Refusal](err); refused {
		return reply.Forbidden("the collection %q cannot be dropped: %v", a.name, refusal)
	}
	return err
}

func (a *access) drop(ctx context.Context) error {
	rules, err := a.rules(ctx)
	if err != nil {
		return err
	}
	if err := rules.MayDrop(a.powers(), 0, 0); err != nil { // before it holds up any write
		return err
	}
	unlock, err := a.changing.LockAll(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if found, err := a.find(ctx); err != nil || !found.Exists {
		return cmp.Or(err, chroma.NotFound(a.name))
	}
	if err := a.checkKnowsAll(ctx, rules); err != nil {
		return err
	}
	defer a.last.Store(nil)
	if _, err := a.floorless.DeleteWhere(ctx, memgate.AtMost(trust.System)); err != nil {
		return err
	}
	return a.admin().DropEmpty(ctx)
}

// checkKnowsAll returns a [policy.Refusal] if the collection has a record that no request by the key could name.
func (a *access) checkKnowsAll(ctx context.Context, rules policy.Rules) error {
	own := memgate.ByAuthor(a.narrowed.Author)
	var unshared []filter.Expr
	for key := range a.narrowed.Shared {
		unshared = append(unshared, filter.Eq(key, a.narrowed.Metadata[key]))
	}
	all, err := a.store.Count(ctx, memgate.Selection{})
	if err != nil {
		return err
	}
	written, err := a.floorless.Count(ctx, memgate.Selection{Where: filter.And(own, filter.And(unshared...))})
	if err != nil {
		return err
	}
	readable, err := a.view.Count(ctx, memgate.Selection{Where: filter.And(filter.Not(own), filter.And(unshared...))})
	if err != nil {
		return err
	}
	return rules.MayDrop(a.powers(), all, written+readable)
}
