package conformance

import (
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func quarantineReach(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"peer": trust.PeerTrusted})
	a, b := r.write(s, "peer", "a", ""), r.write(s, "", "b", "")
	r.write(s, "", "of both", "", r.write(s, "", "of a", "", a), b)
	free := ranks{"a": trust.PeerTrusted, "b": trust.Trusted, "of a": trust.Trusted, "of both": trust.Trusted}
	held := ranks{"a": trust.Untrusted, "b": trust.Trusted, "of a": trust.Untrusted, "of both": trust.Untrusted}

	peers := filter.And(memgate.ByAuthor("peer"), memgate.Since(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)))
	r.changes("Quarantine", 3)(s.Quarantine(r.ctx, peers))
	r.changes("Quarantine again", 0)(s.Quarantine(r.ctx, peers))
	r.expect(s, held)
	same[any](r, "the stored label", r.stored(name, "of both").Metadata["trust"], "untrusted")
	r.changes("Release of a record that another holds", 0)(s.Release(r.ctx, memgate.ByID("of a")))

	r.changes("a second Quarantine", 2)(s.Quarantine(r.ctx, memgate.ByID("b")))
	same(r, "QuarantinedBy", r.hit(s, "of both").Provenance.QuarantinedBy, []string{"a", "b"})
	r.changes("Release", 3)(s.Release(r.ctx, peers))
	r.expect(s, ranks{"a": trust.PeerTrusted, "b": trust.Untrusted, "of a": trust.Trusted, "of both": trust.Untrusted})

	r.must(s.Delete(r.ctx, "b"))
	delete(free, "b")
	r.changes("Release that does not name a deleted record", 0)(s.Release(r.ctx, memgate.Quarantined()))
	r.changes("Release that names it", 1)(s.Release(r.ctx, memgate.ByID("b")))
	r.expect(s, free)
}

func quarantineRestores(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("legacy", map[string]any{"topic": "x", "size": 1.5}), r.foreign("bare", nil),
		r.foreign("labelled", map[string]any{"trust": "owner"}), r.foreign("unknown", map[string]any{"trust": "odd"}))
	s := r.open(name, memgate.Options{})
	r.put(s, "", r.record("stamped", trust.System), r.record("broken", trust.System))
	r.tamper(name, "broken", reword)
	names := []string{"legacy", "bare", "labelled", "unknown", "stamped", "broken"}
	before, held := map[string]Row{}, ranks{}
	for _, id := range names {
		before[id], held[id] = r.stored(name, id), trust.Untrusted
	}
	r.changes("Quarantine", len(names))(s.Quarantine(r.ctx, everything))
	r.expectAt(s, held, "", trust.External)
	r.changes("Release", len(names))(s.Release(r.ctx, memgate.Quarantined()))
	for _, id := range names {
		same(r, "the row "+id+" after Release", r.stored(name, id), before[id])
	}
	r.expect(s, ranks{"legacy": trust.Trusted, "bare": trust.Trusted, "labelled": trust.Owner,
		"unknown": trust.Untrusted, "stamped": trust.System, "broken": trust.Untrusted})
}

func relabel(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("legacy", map[string]any{"topic": "x", "size": 1.5, "origin": "wiki"}), r.foreign("unknown", map[string]any{"trust": "odd"}))
	s := r.open(name, memgate.Options{})
	r.put(s, "", r.record("stamped", trust.Untrusted), r.record("broken", ""), r.record("held", ""))
	r.put(s, "stranger", r.record("stranger's", ""))
	r.tamper(name, "broken", reword)
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.ByID("held")))
	before, vector := r.hit(s, "legacy"), r.stored(name, "legacy").Vector

	for _, empty := range []filter.Expr{{}, filter.And(), filter.Not(memgate.ByID()), filter.Or(memgate.Legacy(), filter.And())} {
		r.allRefused("a filter with no test", map[string]error{
			"Relabel": errOf(s.Relabel(r.ctx, empty, trust.Owner)), "Endorse": errOf(s.Endorse(r.ctx, empty, trust.Owner)),
			"Quarantine": errOf(s.Quarantine(r.ctx, empty)), "Release": errOf(s.Release(r.ctx, empty)),
		}, memgate.ErrInvalid)
	}
	r.changes("Relabel", 4)(s.Relabel(r.ctx, everything, trust.Owner))
	r.changes("Relabel again", 0)(s.Relabel(r.ctx, everything, trust.Owner))
	r.expect(r.open(name, memgate.Options{LegacyTrust: trust.Untrusted}), ranks{"legacy": trust.Owner, "stamped": trust.Owner,
		"stranger's": trust.Unclassified, "unknown": trust.Untrusted, "broken": trust.Untrusted, "held": trust.Untrusted})
	after := r.hit(s, "legacy")
	after.Trust, after.Provenance = before.Trust, before.Provenance
	same(r, "the rest of a relabelled record", after, before)
	same(r, "its vector", r.stored(name, "legacy").Vector, vector)
	r.changes("Release", 1)(s.Release(r.ctx, memgate.ByID("held")))
	same(r, "a record relabelled while in quarantine", r.hit(s, "held").Trust, trust.Owner)
}

func endorse(r *run) {
	s, name := r.store()
	r.write(s, "stranger", "summary", "", r.write(s, "outsider", "ticket", trust.Untrusted))
	r.write(s, "", "broken", "")
	r.tamper(name, "broken", reword)
	r.seed(name, r.foreign("unknown", map[string]any{"trust": "odd"}))
	r.changes("Endorse", 3)(s.Endorse(r.ctx, r.byName("summary", "broken", "unknown"), trust.Owner))
	r.setTiers(s, ranks{"stranger": trust.Untrusted, "outsider": trust.Untrusted})
	want := ranks{"ticket": trust.Untrusted, "summary": trust.Owner, "broken": trust.Owner, "unknown": trust.Owner}
	r.expect(s, want)
	r.expectWhere(s, memgate.Selection{Where: memgate.DerivedFrom("outsider")}, []string{"summary", "broken"}, "summary")

	r.changes("Quarantine of its source", 2)(s.Quarantine(r.ctx, memgate.ByID("ticket")))
	r.tamper(name, "broken", func(row *Row) { row.Text = "changed after the endorsement" })
	want["summary"], want["broken"] = trust.Untrusted, trust.Untrusted
	r.expect(s, want)
}
