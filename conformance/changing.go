package conformance

import (
	"math"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

type object = map[string]any

// tagged writes a record with metadata.
func (r *run) tagged(s memgate.TrustAwareStore, author, id string, label trust.Level, metadata object) {
	record := r.record(id, label)
	record.Metadata = metadata
	r.put(s, author, record)
}

func count(r *run) {
	s, name := r.store()
	r.changes("Count of a missing collection", 0)(s.Count(r.ctx, memgate.Selection{}))
	r.tagged(s, "", "high", trust.Owner, object{"user": "ann"})
	r.tagged(s, "", "low", trust.Untrusted, object{"user": "ann"})
	r.tagged(s, "", "forged", trust.Owner, object{"user": "bob"})
	r.tamper(name, "forged", reword)
	r.changes("Count", 3)(s.Count(r.ctx, memgate.Selection{}))
	r.changes("Count with a gate", 1)(s.Count(r.ctx, memgate.Selection{MinTrust: trust.Trusted}))
	r.changes("Count in a view", 2)(r.view(s, memgate.Scope{Metadata: map[string]string{"user": "ann"}}).Count(r.ctx, memgate.Selection{}))
	_, err := s.Count(r.ctx, memgate.Selection{MinTrust: "trustd"})
	r.refused("Count at an unknown level", err, memgate.ErrInvalid)

	c := s.Conversation()
	r.changes("Count until 2100", 3)(c.Count(r.ctx, memgate.Selection{Where: memgate.Until(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))}))
	r.changes("Count until 2000", 0)(c.Count(r.ctx, memgate.Selection{Where: memgate.Until(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))}))
	r.trusts(c, trust.System)
}

func update(r *run) {
	name := r.collection()
	s, earlier := r.open(name, sealedWith(oldKey)), r.open(name, sealedWith(oldKey))
	r.setTiers(s, ranks{"ann": trust.Owner})
	r.tagged(s, "ann", "note", "", object{"kept": "x", "gone": "x", "retyped": "x", "nested": object{"a": int64(1)}})
	before, vector := r.hit(earlier, "note"), r.stored(name, "note").Vector

	r.must(s.Update(r.as("ann"), "note", object{"gone": nil, "never": nil, "retyped": 7, "added": "y", "nested": []int{1}, "hash": uint64(math.MaxUint64)}))
	want := before
	after := r.hit(s, "note").Provenance
	r.check(after.Version != before.Provenance.Version, "Update kept the version")
	want.Provenance.Time, want.Provenance.Version = after.Time, after.Version
	want.Metadata = object{"kept": "x", "retyped": int64(7), "added": "y", "nested": []any{int64(1)}, "hash": uint64(math.MaxUint64)}
	same(r, "the record", r.hit(s, "note"), want)
	same(r, "the record, for a store that has read it before", r.hit(earlier, "note"), want)
	r.check(near(r.stored(name, "note").Vector, vector), "Update changed the vector")
	all := []string{"note"}
	r.expectWhere(s, memgate.Selection{Where: filter.And(filter.Eq("added", "y"), filter.Eq("retyped", 7), filter.Missing("gone"))}, all, "note")
	r.expectWhere(s, memgate.Selection{Where: filter.Eq("retyped", "x")}, all)
	r.refused("a reserved key", s.Update(r.ctx, "note", object{"Trust": "system"}), memgate.ErrInvalid)
	r.refused("a missing record", s.Update(r.ctx, "missing", object{"a": "b"}), memgate.ErrNotFound)

	plain, name := r.store()
	r.seed(name, r.foreign("legacy", object{"a": "x", "b": "x"}))
	r.must(plain.Update(r.ctx, r.id("legacy"), object{"a": "y", "b": nil, "c": "z"}))
	legacy := r.hit(plain, "legacy")
	same(r, "a legacy record", []any{legacy.Metadata, legacy.Provenance.Reason}, []any{object{"a": "y", "c": "z"}, memgate.ReasonLegacy})
}

func updateIsProtected(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner, "boss": trust.System, "temp": trust.External})
	for _, id := range []string{"note", "held", "broken"} {
		r.tagged(s, "ann", id, "", object{"user": "ann"})
	}
	r.tamper(name, "broken", reword)
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, r.byName("held")))
	change := object{"a": "b"}
	r.refused("a lower author", s.Update(r.as("temp"), "note", change), memgate.ErrProtected)
	r.refused("a record in quarantine", s.Update(r.ctx, "held", change), memgate.ErrProtected)
	r.refused("a broken record", s.Update(r.ctx, "broken", change), memgate.ErrProtected)
	anns := r.view(s, memgate.Scope{Author: "ann", Metadata: map[string]string{"user": "ann"}})
	r.refused("moving out of the view", anns.Update(r.ctx, "note", object{"user": "bob"}), memgate.ErrProtected)
	r.refused("leaving the view", anns.Update(r.ctx, "note", object{"user": nil}), memgate.ErrProtected)
	r.refused("another view", r.view(s, memgate.Scope{Metadata: map[string]string{"user": "bob"}}).Update(r.ctx, "note", change), memgate.ErrNotFound)
	r.refused("a higher floor", r.view(s, memgate.Scope{MinTrust: trust.System}).Update(r.ctx, "note", change), memgate.ErrNotFound)
	poisoned := anns.Conversation()
	r.must(poisoned.ObserveLevel(trust.Untrusted))
	r.refused("a poisoned conversation", poisoned.Update(r.ctx, "note", change), memgate.ErrProtected)
	same(r, "the metadata", r.hit(s, "note").Metadata, object{"user": "ann"})

	// Another author, and what it has read, become sources.
	r.write(s, "", "memo", trust.System)
	c := r.view(s, memgate.Scope{Author: "boss"}).Conversation()
	r.hit(c, "memo")
	r.must(c.Update(r.ctx, "note", change))
	same(r, "the author", r.hit(s, "note").Provenance.Author, "ann")
	r.setTiers(s, ranks{"boss": trust.External})
	same(r, "the trust once its editor is lowered", r.hit(s, "note").Trust, trust.External)
	r.changes("Quarantine of what its editor had read", 2)(s.Quarantine(r.ctx, r.byName("memo")))
}

func deleteWhere(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Trusted})
	r.tagged(s, "ann", "a", "", object{"topic": "x"})
	r.tagged(s, "ann", "b", "", object{"topic": "x"})
	r.tagged(s, "ann", "c", "", object{"topic": "y"})
	r.tagged(s, "", "rule", trust.Owner, object{"topic": "y"})
	for _, empty := range []filter.Expr{{}, filter.And(), filter.Not(filter.Or()), filter.And(filter.And())} {
		_, err := s.DeleteWhere(r.ctx, empty)
		r.refused("a filter with no test", err, memgate.ErrInvalid)
	}
	_, err := s.DeleteWhere(r.as("ann"), filter.Eq("topic", "y"))
	r.refused("a protected match", err, memgate.ErrProtected)
	poisoned := s.Conversation()
	r.must(poisoned.ObserveLevel(trust.Untrusted))
	_, err = poisoned.DeleteWhere(r.ctx, filter.Eq("topic", "x"))
	r.refused("a poisoned conversation", err, memgate.ErrProtected)
	r.changes("DeleteWhere", 2)(s.DeleteWhere(r.as("ann"), filter.Eq("topic", "x")))
	r.expect(s, ranks{"c": trust.Trusted, "rule": trust.Owner})
	r.changes("the operator's DeleteWhere", 2)(s.DeleteWhere(r.ctx, filter.Eq("topic", "y")))
	r.expect(s, ranks{})
}

func readOnlyViews(r *run) {
	s, _ := r.store()
	r.write(s, "", "note", trust.Untrusted)
	outer := r.view(s, memgate.Scope{ReadOnly: true})
	resumed, err := outer.Resume(s.Conversation().Save())
	r.must(err)
	for _, v := range []*memgate.View{outer, r.view(outer, unlimited), r.view(outer.Conversation(), unlimited), r.view(resumed, unlimited)} {
		_, err := v.DeleteWhere(r.ctx, r.byName("note"))
		r.allRefused("a read-only view", map[string]error{
			"Put": r.try(v, "", r.record("new", "")), "Update": v.Update(r.ctx, "note", object{"a": "b"}), "Delete": v.Delete(r.ctx, "note"), "DeleteWhere": err,
		}, memgate.ErrProtected)
	}
	r.expect(outer, ranks{"note": trust.Untrusted})
}

func sharedViews(r *run) {
	s, _ := r.store()
	for _, tenant := range []string{"acme", "all", "other"} {
		r.tagged(s, "", tenant, trust.Trusted, object{"tenant": tenant, "topic": "x"})
	}
	own, shared := map[string]string{"tenant": "acme"}, map[string][]string{"tenant": {"all"}}
	v := r.view(s, memgate.Scope{Metadata: own, Shared: shared})
	all := []string{"acme", "all", "other"}
	r.expectWhere(v, memgate.Selection{}, all, "acme", "all")
	r.expectWhere(r.view(v, memgate.Scope{MinTrust: trust.Trusted}), memgate.Selection{}, all, "acme", "all")

	planted := r.record("planted", "")
	planted.Metadata = object{"tenant": "all"}
	_, widened := r.view(s, memgate.Scope{Metadata: own}).Restrict(memgate.Scope{Metadata: own, Shared: shared})
	r.allRefused("a shared record", map[string]error{
		"Put": r.try(v, "", r.record("all", "")), "Put of a new one": r.try(v, "", planted), "Delete": v.Delete(r.ctx, "all"),
		"Update": v.Update(r.ctx, "all", object{"tenant": "acme"}), "Update into one": v.Update(r.ctx, "acme", object{"tenant": "all"}), "Restrict": widened,
	}, memgate.ErrProtected)
	_, err := s.Restrict(memgate.Scope{Shared: shared})
	r.refused("Shared with no Metadata", err, memgate.ErrInvalid)
	r.changes("DeleteWhere", 1)(v.DeleteWhere(r.ctx, filter.Eq("topic", "x")))
	r.expect(s, ranks{"all": trust.Trusted, "other": trust.Trusted})
}
