package conformance

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/trust"
)

// keepSettings gives the stores that are opened from now on a collection of settings.
// In the other cases they may not read it, as an agent with no grant may not.
func (r *run) keepSettings() { r.trace.settings = r.collection() }

// mismatched checks that every kind of call refuses, and names a setting.
func (r *run) mismatched(s *memgate.Store, setting string) {
	_, _, trustErr := s.Conversation().Trust(r.ctx)
	for i, err := range []error{
		errOf(s.Search(r.ctx, memgate.Query{Vector: query})), errOf(s.Get(r.ctx, memgate.Selection{}, "note")),
		errOf(s.Count(r.ctx, memgate.Selection{})), errOf(s.Identities(r.ctx)), trustErr,
		errOf(s.Export(r.ctx, io.Discard, filter.Expr{})),
		r.try(s, "", r.record("other", "")), s.Update(r.ctx, "note", map[string]any{"a": "b"}), s.Delete(r.ctx, "note"),
		errOf(s.DeleteWhere(r.ctx, memgate.Broken())), errOf(s.Quarantine(r.ctx, memgate.ByID("note"))),
		s.SetTier(r.ctx, "ann", trust.System), s.Prepare(r.ctx),
	} {
		r.check(errors.Is(err, memgate.ErrMismatch) && errors.Is(err, memgate.ErrInvalid) && strings.Contains(err.Error(), `setting "`+setting),
			"with another %s, call %d returned %v", setting, i, err)
	}
}

func wrongSetUps(r *run) {
	r.keepSettings()
	name := r.collection()
	right := memgate.Options{SealKeys: [][]byte{oldKey}, Embedder: model{"first", 1}}
	s := r.open(name, right)
	r.setTiers(s, ranks{"ann": trust.Owner})
	r.put(s, "ann", memgate.Record{ID: "note", Text: "text of note"})
	with := func(change func(*memgate.Options)) *memgate.Store {
		opts := right
		change(&opts)
		return r.open(name, opts)
	}
	r.mismatched(with(func(o *memgate.Options) { o.SealKeys = nil }), "seals")
	r.mismatched(with(func(o *memgate.Options) { o.SealKeys = [][]byte{newKey} }), "seals")
	r.mismatched(with(func(o *memgate.Options) { o.SealStage = memgate.SealsAccepted }), "seals")
	r.mismatched(with(func(o *memgate.Options) { o.Embedder = model{"second", 2} }), "model")
	r.mismatched(with(func(o *memgate.Options) { o.Layout.Trust = "level" }), "layout")
	r.refused("a tier with no key, through another collection", r.open(r.collection(), memgate.Options{}).SetTier(r.ctx, "ann", trust.System), memgate.ErrMismatch)

	noEmbedder := with(func(o *memgate.Options) { o.Embedder = nil })
	r.refused("a record with no vector", r.try(noEmbedder, "", memgate.Record{Text: "lost"}), memgate.ErrInvalid)
	r.expectAt(noEmbedder, ranks{"note": trust.Owner}, trust.Owner)

	r.refused("adopting seals with no key", with(func(o *memgate.Options) { o.SealKeys = nil }).AdoptSettings(r.ctx, "seals"), memgate.ErrInvalid)

	r.newIdentities()
	other := r.open(name, right)
	r.mismatched(other, "identities")
	all, err := other.Settings(r.ctx)
	r.must(err)
	for _, setting := range all {
		r.check((setting.Cure != "") == (setting.Name == "identities"), "the settings have %+v", setting)
	}
	r.refused("adopting an unknown setting", other.AdoptSettings(r.ctx, "colour"), memgate.ErrInvalid)
	r.must(other.AdoptSettings(r.ctx, "identities"))
	r.expectAt(other, ranks{"note": trust.Unclassified}, trust.Unclassified)
	r.refused("a tier in the old identities", s.SetTier(r.ctx, "ann", trust.Untrusted), memgate.ErrMismatch)
}

func settingsMove(r *run) {
	r.keepSettings()
	name := r.collection()
	embedder, want := model{"first", 1}, ranks{"note": trust.Owner}
	at := func(stage memgate.SealStage, keys ...[]byte) *memgate.Store {
		return r.open(name, memgate.Options{SealKeys: keys, SealStage: stage, Embedder: embedder})
	}
	r.setTiers(at(""), ranks{"ann": trust.Owner})
	r.put(at(""), "ann", memgate.Record{ID: "note", Text: "text of note"})
	r.mismatched(at(memgate.SealsRequired, oldKey), "seals")
	r.changes("Reseal of unkeyed stamps", 2)(at(memgate.SealsWritten, oldKey).Reseal(r.ctx, &memgate.ResealOptions{Unkeyed: true}))
	r.expectAt(at(memgate.SealsRequired, oldKey), want, trust.Owner)
	r.changes("Reseal to a new key", 2)(at("", newKey, oldKey).Reseal(r.ctx, nil))
	r.mismatched(at("", oldKey), "seals")

	embedder = model{"second", 2}
	s := at("", newKey)
	r.changes("Reembed", 1)(s.Reembed(r.ctx, filter.Expr{}))
	r.expectAt(s, want, trust.Owner)

	r.must(r.h.Drop(r.ctx, name))
	if found, _ := r.raw(name).Describe(r.ctx); found.Exists { // Drop has only emptied it
		return
	}
	embedder = model{"third", 3}
	r.put(at("", newKey), "", memgate.Record{Text: "in a collection that has been made anew"})
}

func aRecordRefusesNothing(r *run) {
	name := r.collection()
	r.put(r.open(name, sealedWith(newKey)), "", r.record("planted", trust.System))
	r.keepSettings()
	s := r.open(name, memgate.Options{})
	r.put(s, "", r.record("a", ""), r.record("b", ""))
	// Its rows did not agree with that store, so it has stored nothing.
	r.expectAt(r.open(name, sealedWith(newKey)), ranks{"planted": trust.System, "a": trust.Untrusted, "b": trust.Untrusted}, trust.Trusted)
	r.must(r.open(name, memgate.Options{}).Prepare(r.ctx))
	r.mismatched(r.open(name, sealedWith(newKey)), "seals")
	r.expectAt(s, ranks{"planted": trust.Untrusted, "a": trust.Trusted, "b": trust.Trusted}, trust.Trusted)
}

func missingIdentities(r *run) {
	r.keepSettings()
	name := r.collection()
	s := r.open(name, memgate.Options{})
	r.setTiers(s, ranks{"ann": trust.Owner, "eve": trust.Untrusted})
	r.put(s, "eve", r.record("note", ""))
	running, err := memgate.Open(r.ctx, r.h.Driver, name, &memgate.Options{IdentityCollection: r.identities, IdentityRefresh: time.Nanosecond, Logger: slog.New(slog.DiscardHandler)})
	r.must(err)
	r.opened = append(r.opened, running)
	read := func(s *memgate.Store) error {
		return errOf(s.Get(r.ctx, memgate.Selection{MinTrust: trust.Unclassified}, "note"))
	}
	r.must(read(running))

	raw := r.raw(r.identities)
	r.must(raw.Delete(r.ctx, []string{identity.RowID("eve")}))
	if lags := raw.Info.ScansMayLag; lags == nil || !lags() {
		r.refused("a read with an identity missing", read(r.open(name, memgate.Options{})), memgate.ErrMismatch)
	}
	r.must(r.h.Drop(r.ctx, r.identities))
	r.refused("a running store's read with none left", read(running), memgate.ErrMismatch)
	later := r.open(name, memgate.Options{})
	r.refused("a new store's read", read(later), memgate.ErrMismatch)
	r.refused("a tier, which would hide the loss", later.SetTier(r.ctx, "ann", trust.Owner), memgate.ErrMismatch)

	r.must(later.AdoptSettings(r.ctx, "tiers"))
	r.expectAt(running, ranks{"note": trust.Unclassified}, trust.Unclassified)
}
