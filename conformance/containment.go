package conformance

import (
	"fmt"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// held checks that exactly these of a store's records are in quarantine, and that no gate lets one through.
func (r *run) held(s memgate.TrustAwareStore, all []string, want ...string) {
	r.expectWhere(s, memgate.Selection{Where: memgate.Quarantined()}, all, want...)
	r.expectWhere(s, memgate.Selection{Where: memgate.Quarantined(), MinTrust: trust.External}, all)
}

// watching is the options of a store that sees another's changes at once.
var watching = memgate.Options{IdentityRefresh: time.Nanosecond}

func chainsOutlastTheirRecords(r *run) {
	pages, name := r.store()
	notes := r.open(r.collection(), watching)
	page := r.write(pages, "", "page", "")
	r.write(pages, "", "of a deleted note", "", r.write(pages, "", "deleted", "", page))
	r.write(pages, "", "of a rewritten note", "", r.write(pages, "", "rewritten", "", page))
	r.write(pages, "", "by way of another collection", "", r.write(notes, "", "elsewhere", "", page))
	r.write(notes, "", "unrelated", "")
	r.must(pages.Delete(r.ctx, "deleted"))
	r.put(pages, "", r.record("rewritten", trust.Trusted))
	descendants := []string{"of a deleted note", "of a rewritten note", "by way of another collection"}
	all := append([]string{"page", "rewritten"}, descendants...)
	r.expectWhere(pages, memgate.Selection{Where: memgate.MadeFrom("page")}, all, descendants...)
	r.expectWhere(pages, memgate.Selection{Where: filter.Not(memgate.MadeFrom("deleted", "rewritten"))}, all, "page", "rewritten", descendants[2])

	r.changes("Quarantine", 4)(pages.Quarantine(r.ctx, memgate.ByID("page")))
	r.must(pages.Delete(r.ctx, "page"))
	r.held(r.open(name, memgate.Options{}), all, descendants...)
	r.held(notes, []string{"elsewhere", "unrelated"}, "elsewhere")
	same(r, "QuarantinedBy in another collection", r.hit(notes, "elsewhere").Provenance.QuarantinedBy, []string{"page"})
	r.refused("a Put over a record that is held from elsewhere", r.try(notes, "", r.record("elsewhere", trust.System)), memgate.ErrProtected)
	r.changes("Release in a collection where it did not begin", 0)(notes.Release(r.ctx, memgate.ByID("page", "elsewhere")))
	r.held(notes, []string{"elsewhere"}, "elsewhere")

	r.changes("Release", 3)(pages.Release(r.ctx, memgate.ByID("page")))
	r.held(pages, all)
	r.expect(notes, ranks{"elsewhere": trust.Trusted, "unrelated": trust.Trusted})
}

func writesFromHeldRecords(r *run) {
	pages, _ := r.store()
	notes, _ := r.store() // which would not see the quarantine for an hour
	page := r.write(pages, "", "page", "")
	r.write(notes, "", "unrelated", "")
	r.changes("Quarantine", 1)(pages.Quarantine(r.ctx, memgate.ByID("page")))
	same(r, "a write from a held record", r.write(pages, "", "here", "", page).Provenance.Reason, memgate.ReasonQuarantined)
	same(r, "one in another collection", r.write(notes, "", "there", "", page).Trust, trust.Untrusted)
	r.must(errOf(notes.Endorse(r.ctx, memgate.ByID("there"), trust.Owner)))
	r.held(notes, []string{"there", "unrelated"}, "there")
	r.changes("Release", 2)(pages.Release(r.ctx, memgate.ByID("page")))
	r.expect(pages, ranks{"page": trust.Trusted, "here": trust.Trusted})
}

func storedAgain(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("node", nil), r.foreign("other", nil))
	s := r.open(name, memgate.Options{})
	r.put(s, "", r.record(r.id("other"), "", r.hit(s, "node")))
	r.changes("Quarantine", 2)(s.Quarantine(r.ctx, r.byName("node")))
	for _, id := range []string{"node", "other"} {
		r.tamper(name, id, func(row *Row) { row.Metadata = nil })
	}
	r.held(s, []string{"node", "other"}, "node", "other")
	r.must(errOf(s.Relabel(r.ctx, everything, trust.Owner)))
	r.held(s, []string{"node", "other"}, "node", "other")
	r.must(errOf(s.Release(r.ctx, r.byName("node"))))
	r.expect(s, ranks{"node": trust.Owner, "other": trust.Owner})
}

func versions(r *run) {
	s, _ := r.store()
	first := r.write(s, "", "page", "")
	r.write(s, "", "of the first", "", first)
	second := r.write(s, "", "page", trust.Trusted)
	r.write(s, "", "of the second", "", second)
	all := []string{"page", "of the first", "of the second"}
	earlier, current := memgate.ByVersion(first.Provenance.Version), memgate.ByVersion(second.Provenance.Version)
	r.expectWhere(s, memgate.Selection{Where: current}, all, "page")

	r.changes("Endorse of a version that has been replaced", 0)(s.Endorse(r.ctx, earlier, trust.Owner))
	r.changes("Endorse of the version that was read", 1)(s.Endorse(r.ctx, current, trust.Trusted))
	r.changes("Quarantine of the earlier version", 1)(s.Quarantine(r.ctx, earlier))
	r.held(s, all, "of the first")
	r.changes("Quarantine of the current version", 2)(s.Quarantine(r.ctx, current))
	r.changes("Release of the earlier version", 1)(s.Release(r.ctx, earlier))
	r.held(s, all, "page", "of the second")
	same(r, "the version after the operator's calls", r.hit(s, "page").Provenance.Version, second.Provenance.Version)
	r.refused("a version that is cut short", errOf(s.Quarantine(r.ctx, memgate.ByVersion(first.Provenance.Version[:16]))), memgate.ErrInvalid)
}

func updatesHaveTheirOwnLives(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"editor": trust.Owner})
	r.write(s, "", "before", "", r.write(s, "", "page", ""))
	r.must(s.Update(r.as("editor"), "page", object{"note": "poison"}))
	r.write(s, "", "after", "", r.hit(s, "page"))
	all := []string{"page", "before", "after"}
	r.changes("Quarantine of what the editor has touched", 2)(s.Quarantine(r.ctx, memgate.DerivedFrom("editor")))
	r.held(s, all, "page", "after")
	r.must(errOf(s.Quarantine(r.ctx, memgate.ByID("page"))))
	r.held(s, all, all...)
}

func strangersTakeNothingWithThem(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner, "a": trust.Self, "b": trust.Self})
	stranger := s.Conversation()
	r.put(stranger, "stranger", r.record("first", trust.Untrusted))
	r.put(stranger, "stranger", r.record("faq", trust.Untrusted))
	r.put(s, "ann", r.record("faq", trust.Owner))
	r.changes("Quarantine of the stranger", 1)(s.Quarantine(r.ctx, memgate.ByAuthor("stranger")))

	shared := s.Conversation()
	r.put(shared, "", r.record("greeting", ""))
	for _, tenant := range []string{"a", "b"} {
		c, err := s.Resume(shared.Save())
		r.must(err)
		for i := range 2 {
			r.put(c, tenant, r.record(fmt.Sprint(tenant, i), ""))
		}
	}
	r.changes("Quarantine of one tenant", 2)(s.Quarantine(r.ctx, memgate.ByAuthor("a")))
	r.held(s, []string{"first", "faq", "greeting", "a0", "a1", "b0", "b1"}, "first", "a0", "a1")
}

func conversationsStayTainted(r *run) {
	s, name := r.store()
	agent := r.open(name, memgate.Options{}) // which would not see the quarantine for an hour
	for _, deletedFirst := range []bool{false, true} {
		id := fmt.Sprint("page ", deletedFirst)
		r.write(s, "", id, "")
		c := agent.Conversation()
		r.hit(c, id)
		if deletedFirst {
			r.must(s.Delete(r.ctx, id))
		}
		r.must(errOf(s.Quarantine(r.ctx, memgate.ByID(id))))
		r.must(s.Delete(r.ctx, id))
		r.trusts(c, trust.Untrusted, id)
		resumed, err := agent.Resume(c.Save())
		r.must(err)
		r.put(resumed, "", r.record("note on "+id, ""))
		same(r, "its note", r.hit(agent, "note on "+id).Trust, trust.Untrusted)
		same(r, "a new record under the id", r.write(s, "", id, "").Trust, trust.Trusted)
	}
}

func loweringsReachAsFar(r *run) {
	pages, _ := r.store()
	notes := r.open(r.collection(), watching)
	page := r.write(pages, "", "page", "")
	r.write(pages, "", "summary", "", r.write(pages, "", "deleted", "", page))
	r.write(notes, "", "elsewhere", "", page)
	r.must(pages.Delete(r.ctx, "deleted"))
	r.changes("Relabel", 2)(pages.Relabel(r.ctx, memgate.ByID("page"), trust.External))
	r.must(pages.Delete(r.ctx, "page"))
	r.write(notes, "", "late", "", page)
	r.expect(pages, ranks{"summary": trust.External})
	r.expect(notes, ranks{"elsewhere": trust.External, "late": trust.External})
	r.must(errOf(notes.Relabel(r.ctx, memgate.ByID("elsewhere"), trust.Trusted)))
	r.expect(notes, ranks{"elsewhere": trust.Trusted, "late": trust.External})
}

func movesInTwoPasses(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"eve": trust.Owner, "ann": trust.Owner})
	r.write(s, "eve", "claim", "")
	r.write(s, "", "summary", "", r.write(s, "", "deleted", "", r.write(s, "", "page", "")))
	r.write(s, "", "report", "", r.write(s, "", "gone", "", r.write(s, "", "feed", "")))
	r.must(s.Delete(r.ctx, "deleted", "gone"))
	first := r.export(s, filter.Expr{})
	r.setTiers(s, ranks{"eve": trust.Untrusted})
	r.changes("Quarantine", 2)(s.Quarantine(r.ctx, memgate.ByID("page")))
	second := r.export(s, filter.Expr{})

	moved := r.elsewhere(memgate.Options{})
	r.write(moved, "ann", "a stranger's", "")
	r.imports(moved, first, true, memgate.ImportResult{Imported: 5, Refused: 1, Tiers: 1}, memgate.ErrIncomplete) // ann's tier would raise that
	r.setTiers(moved, ranks{"ann": trust.External})
	r.imports(moved, second, false, memgate.ImportResult{Skipped: 5, Refused: 1}, memgate.ErrIncomplete) // eve's revocation
	r.imports(moved, second, true, memgate.ImportResult{Skipped: 5, Tiers: 1}, nil)
	r.imports(moved, first, true, memgate.ImportResult{Skipped: 5}, nil)
	r.changes("Quarantine across a record that was never here", 2)(moved.Quarantine(r.ctx, memgate.ByID("feed")))
	want := ranks{"a stranger's": trust.External}
	for _, id := range []string{"claim", "page", "summary", "feed", "report"} {
		want[id] = trust.Untrusted
	}
	r.expect(moved, want)
	r.changes("Release", 2)(moved.Release(r.ctx, memgate.ByID("page")))
}
