package conformance

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func longConversations(r *run) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	c, want := s.Conversation(), ranks{}
	note := func(i int) string { return fmt.Sprint("note ", i) }
	for i := range 12 {
		r.list(c, memgate.Selection{}) // an agent reads its notes back
		clear(spy.rowsRead)
		r.put(c, "", r.record(note(i), ""))
		want[note(i)] = trust.Untrusted
	}
	r.check(spy.rowsRead[name] <= 1, "the twelfth write read %d rows", spy.rowsRead[name])
	same(r, "its sources", r.hit(s, note(11)).Provenance.Sources, []memgate.Source{{Collection: name, ID: note(10)}})

	r.put(s, "", r.record(note(1), trust.Trusted)) // an edit that drops the lineage
	r.must(s.Delete(r.ctx, note(2), note(3)))
	r.changes("Quarantine across deleted notes", 9)(s.Quarantine(r.ctx, memgate.ByID(note(1))))
	r.must(s.Delete(r.ctx, note(10), note(11)))
	r.put(c, "", r.record(note(12), ""))
	r.put(s.Conversation(), "", r.record("another's", ""))
	for _, i := range []int{2, 3, 10, 11} {
		delete(want, note(i))
	}
	want[note(0)], want[note(12)], want["another's"] = trust.Trusted, trust.Untrusted, trust.Trusted
	r.expect(s, want)
	r.changes("Release", 8)(s.Release(r.ctx, memgate.ByID(note(1))))
}

func manyHolds(r *run) {
	s, name := r.store()
	var sources []memgate.Record
	var cited []memgate.Hit
	var ids []string
	for i := range 40 {
		ids = append(ids, fmt.Sprintf("source %02d", i))
		sources, cited = append(sources, r.record(ids[i], "")), append(cited, memgate.Hit{ID: ids[i], Trust: trust.Trusted})
	}
	r.put(s, "", sources...)
	r.write(s, "", "digest", "", r.write(s, "", "summary", "", cited...))
	before := r.stored(name, "digest")
	holds := func(id string) []string { return r.hit(s, id).Provenance.QuarantinedBy }

	r.changes("Quarantine", 22)(s.Quarantine(r.ctx, memgate.ByID(ids[:20]...)))
	r.changes("Quarantine of the rest", 22)(s.Quarantine(r.ctx, memgate.ByID(ids...)))
	r.changes("Quarantine again", 0)(s.Quarantine(r.ctx, memgate.ByID(ids...)))
	same(r, "the holds", holds("digest"), ids[:32])
	same(r, "inherited holds", len(r.write(s, "", "the latest", "", cited...).Provenance.QuarantinedBy), 32)
	r.changes("Quarantine of a record that is full", 1)(s.Quarantine(r.ctx, memgate.ByID("the latest")))
	r.check(slices.Contains(holds("the latest"), "the latest"), "a record lacks its own hold: %q", holds("the latest"))

	r.changes("Release of all that are named", 41)(s.Release(r.ctx, memgate.ByID(ids[:38]...)))
	same(r, "the holds that are left", holds("digest"), ids[38:])
	r.must(s.Delete(r.ctx, ids[39]))
	r.changes("Release of the last that exists", 4)(s.Release(r.ctx, filter.And(memgate.Quarantined(), filter.Not(memgate.ByID("the latest")))))
	same(r, "the holds while an ancestor is deleted", holds("digest"), ids[39:])
	r.changes("Release that names it", 3)(s.Release(r.ctx, memgate.ByID(ids[39])))
	same(r, "the row afterwards", r.stored(name, "digest"), before)
	same(r, "the holds of a record with its own", holds("the latest"), []string{"the latest"})
}
