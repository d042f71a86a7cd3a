package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A move is one call on the record "note", which was made from "a" and "b".
type move struct {
	name           string
	ifFree, ifHeld bool // it changes the note when "a" does not hold it, and when it does
	call           func(*memgate.Store) error
}

func (m move) changes(held bool) bool { return held && m.ifHeld || !held && m.ifFree }

func (r *run) moves() []move {
	note := memgate.ByID("note")
	return []move{
		{"Relabel", true, true, func(s *memgate.Store) error { return errOf(s.Relabel(r.ctx, note, trust.Owner)) }},
		{"Endorse", true, true, func(s *memgate.Store) error { return errOf(s.Endorse(r.ctx, note, trust.Self)) }},
		{"Reseal", true, true, func(s *memgate.Store) error { return errOf(s.Reseal(r.ctx, nil)) }},
		{"Quarantine", true, true, func(s *memgate.Store) error { return errOf(s.Quarantine(r.ctx, memgate.ByID("b"))) }},
		{"Release", false, true, func(s *memgate.Store) error { return errOf(s.Release(r.ctx, memgate.ByID("a"))) }},
		{"Put", true, false, func(s *memgate.Store) error {
			return r.try(r.view(s, memgate.Scope{MaxTrust: trust.System}), "", memgate.Record{ID: "note", Text: "rewritten", Vector: query})
		}},
		{"Delete", true, false, func(s *memgate.Store) error { return r.view(s, unlimited).Delete(r.ctx, "note") }},
	}
}

// everyPair has one store make a whole call between another's read and its write.
func everyPair(r *run) {
	spy, name := r.spy(), r.collection()
	setter := r.open(name, sealedWith(oldKey))
	slow, quick := r.openOn(spy, name, sealedWith(newKey, oldKey)), r.open(name, sealedWith(newKey, oldKey))
	r.put(setter, "", r.record("a", ""))
	swaps := r.swaps(name)
	for _, held := range []bool{false, true} {
		for _, first := range r.moves() {
			for _, second := range r.moves() {
				if !first.changes(held) || !second.changes(held) {
					continue
				}
				r.must(setter.Delete(r.ctx, "a", "b", "note"))
				sources := []memgate.Hit{{ID: "a", Trust: trust.Trusted}, {ID: "b", Trust: trust.Trusted}}
				r.put(setter, "", r.record("a", ""), r.record("b", ""), r.record("note", "", sources...))
				if held {
					r.changes("Quarantine", 2)(setter.Quarantine(r.ctx, memgate.ByID("a")))
				}
				var errs [2]error
				spy.beforeWrite = func() { errs[1] = second.call(quick) }
				errs[0] = first.call(slow)
				r.check(spy.beforeWrite == nil, "%s made no write", first.name)
				r.afterRace(quick, [2]string{first.name, second.name}, errs, held, swaps)
			}
		}
	}
}

func (r *run) afterRace(s *memgate.Store, calls [2]string, errs [2]error, held, swaps bool) {
	what := fmt.Sprintf("%s round %s (held: %v), which returned %v", calls[0], calls[1], held, errs)
	done := func(call string) bool {
		return calls[0] == call && !errors.Is(errs[0], memgate.ErrProtected) || calls[1] == call && !errors.Is(errs[1], memgate.ErrProtected)
	}
	hits, err := s.Get(r.ctx, memgate.Selection{}, "note")
	r.must(err)
	overwrites := calls[0] == "Put" || calls[0] == "Delete"
	if len(hits) == 0 {
		protected := swaps && overwrites && done("Quarantine")
		r.check(done("Delete") && !protected, "%s: the record is gone", what)
		return
	}
	broken, err := s.Get(r.ctx, memgate.Selection{Where: memgate.Broken()}, "note")
	r.must(err)
	told := errors.Is(errs[0], memgate.ErrUnavailable) && strings.Contains(errs[0].Error(), `"note"`)
	r.check(len(broken) == 0 || told && !swaps, "%s: the record is broken", what)
	for _, err := range errs {
		r.check(err == nil || errors.Is(err, memgate.ErrProtected) || errors.Is(err, memgate.ErrUnavailable) && !swaps, "%s", what)
	}
	r.check(!done("Put") || hits[0].Text == "rewritten", "%s: the Put is lost", what)
	if done("Quarantine") && (swaps || !overwrites) || held && !done("Release") {
		r.check(hits[0].Trust == trust.Untrusted, "%s: the quarantine is lifted, and the record ranks %s", what, hits[0].Trust)
	}
}

// firstStampRace quarantines a legacy row while another store is stamping it.
func firstStampRace(r *run) {
	spy, name := r.spy(), r.collection()
	r.seed(name, r.foreign("legacy", nil))
	slow, quick := r.openOn(spy, name, memgate.Options{}), r.open(name, memgate.Options{})
	spy.beforeWrite = func() { r.changes("Quarantine", 1)(quick.Quarantine(r.ctx, r.byName("legacy"))) }
	_, err := slow.Relabel(r.ctx, memgate.Legacy(), trust.Owner)
	r.check(err == nil || errors.Is(err, memgate.ErrUnavailable), "Relabel returned %v", err)
	same(r, "the reason", r.hit(quick, "legacy").Provenance.Reason, memgate.ReasonQuarantined)
}

// resealRevocationRace revokes an author while another store is resealing the identities.
func resealRevocationRace(r *run) {
	spy, name := r.spy(), r.collection()
	r.setTiers(r.open(name, sealedWith(oldKey)), ranks{"eve": trust.Owner})
	slow, quick := r.openOn(spy, name, sealedWith(newKey, oldKey)), r.open(name, sealedWith(newKey, oldKey))
	spy.beforeWrite = func() { r.setTiers(quick, ranks{"eve": trust.Untrusted}) }
	_, err := slow.Reseal(r.ctx, nil)
	r.check(err == nil || strings.Contains(err.Error(), "eve"), "Reseal returned %v", err)
	tiers, err := r.open(name, sealedWith(newKey, oldKey)).Identities(r.ctx)
	r.must(err)
	same(r, "the tiers", tiers, ranks{"eve": trust.Untrusted})
}

// raiseRoundRewrite has a stranger rewrite a record after the operator's call has matched it.
func raiseRoundRewrite(r *run) {
	spy, name := r.spy(), r.collection()
	slow, quick := r.openOn(spy, name, memgate.Options{}), r.open(name, memgate.Options{})
	r.must(slow.Prepare(r.ctx)) // the first operator's call reads every row before it matches any
	chat := r.view(quick, memgate.Scope{MaxTrust: trust.Untrusted})
	for i, raise := range []func(context.Context, filter.Expr, trust.Level) (int, error){slow.Relabel, slow.Endorse} {
		id := fmt.Sprint("note ", i)
		r.put(chat, "", r.record(id, ""))
		spy.eachRow = func(row driver.Row) {
			if row.Fields[stamp.KeyID] == id {
				spy.eachRow = nil
				r.put(chat, "", memgate.Record{ID: id, Text: "poison", Vector: query})
			}
		}
		r.changes("a raise of the reviewed version", 0)(raise(r.ctx, memgate.ByID(id), trust.Owner))
		h := r.hit(quick, id)
		same(r, "the text and its trust", []string{h.Text, string(h.Trust)}, []string{"poison", "untrusted"})
	}
}

// reembedRoundPut replaces a text while another store is embedding the old one.
func reembedRoundPut(r *run) {
	spy, name := r.spy(), r.collection()
	embedder := model{"next", 1}
	slow, quick := r.openOn(spy, name, memgate.Options{Embedder: embedder}), r.open(name, memgate.Options{Embedder: embedder})
	r.put(quick, "", memgate.Record{ID: "note", Text: "old", Vector: r.vector()})
	spy.beforeWrite = func() { r.put(quick, "", memgate.Record{ID: "note", Text: "a new text"}) }
	r.must(errOf(slow.Reembed(r.ctx, memgate.ByID("note"))))
	r.check(spy.beforeWrite == nil, "Reembed made no write")
	text, vector := r.hit(quick, "note").Text, r.stored(name, "note").Vector
	r.check(near(vector, embedder.vector(text)), "the text %q has the vector %v, want %v", text, vector, embedder.vector(text))
}
