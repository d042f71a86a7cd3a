package conformance

import (
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// later lets the clock pass the millisecond of the last write.
func later() { time.Sleep(2 * time.Millisecond) }

// summarised returns a store in which author has written draft, and a summary of it.
func (r *run) summarised(author string) *memgate.Store {
	s, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner, "bob": trust.Owner})
	r.write(s, author, "summary", trust.Owner, r.write(s, author, "draft", trust.Owner))
	later()
	return s
}

func reusedIDs(r *run) {
	for _, who := range [][2]string{{"ann", "stranger"}, {"", "stranger"}, {"ann", ""}} {
		s := r.summarised(who[0])
		old := r.hit(s, "draft")
		r.must(s.Delete(r.ctx, "draft"))
		r.put(s, who[1], r.record("draft", trust.Untrusted))
		r.put(s, who[1], r.record("draft", trust.Untrusted)) // an edit changes nothing
		r.write(s, "", "of the new one", "", r.hit(s, "draft"))
		want := ranks{"draft": trust.Untrusted, "of the new one": trust.Untrusted, "summary": trust.Owner}
		if who[1] != "" {
			r.write(s, who[0], "of the old one", trust.Owner, old)
			want["of the old one"] = trust.Owner
		}
		r.changes("Quarantine of a reused id", 2)(s.Quarantine(r.ctx, memgate.ByID("draft")))
		r.expect(s, want)
	}

	s := r.summarised("ann")
	r.must(s.Delete(r.ctx, "draft"))
	r.put(s, "stranger", r.record("draft", ""))
	r.changes("lowering a reused id", 1)(s.Relabel(r.ctx, memgate.ByAuthor("stranger"), trust.Untrusted))
}

func reusedIDsReleaseNothing(r *run) {
	for _, who := range [][2]string{{"ann", "stranger"}, {"", ""}} {
		s := r.summarised(who[0])
		r.changes("Quarantine", 2)(s.Quarantine(r.ctx, memgate.ByID("draft")))
		r.must(s.Delete(r.ctx, "draft"))
		anew := r.record("draft", "")
		anew.Origin = "chat"
		if who[1] == "" {
			anew.Trust = trust.Owner // so that nothing tells who wrote it
		}
		r.put(s, who[1], anew)
		r.changes("Release of the new record", 0)(s.Release(r.ctx, memgate.ByOrigin("chat")))
		r.changes("Quarantine of the new record", 1)(s.Quarantine(r.ctx, memgate.ByOrigin("chat")))
		r.changes("Release of the new record", 1)(s.Release(r.ctx, memgate.ByOrigin("chat")))
		same(r, "the old record's summary", r.hit(s, "summary").Provenance.QuarantinedBy, []string{"draft"})
		r.changes("Release that names the id", 1)(s.Release(r.ctx, memgate.ByID("draft")))
	}
}

func linksNameVersions(r *run) {
	edit := func(s *memgate.Store, author string) {
		rec := r.record("draft", trust.Owner)
		rec.Origin = "edited"
		r.put(s, author, rec)
	}
	for _, c := range []struct {
		what           string
		change         func(*memgate.Store)
		byFilter, byID int // how many records each selector reaches
	}{
		{"its author has rewritten", func(s *memgate.Store) { edit(s, "ann") }, 2, 2},
		{"another has replaced", func(s *memgate.Store) { edit(s, "bob") }, 1, 1},
		{"its author has written anew", func(s *memgate.Store) { r.must(s.Delete(r.ctx, "draft")); edit(s, "ann") }, 1, 2},
	} {
		s := r.summarised("ann")
		c.change(s)
		r.changes("Quarantine of a source that "+c.what, c.byFilter)(s.Quarantine(r.ctx, memgate.ByOrigin("edited")))
		r.changes("Release of a source that "+c.what, c.byFilter)(s.Release(r.ctx, memgate.ByOrigin("edited")))
		r.changes("Quarantine of the id of a source that "+c.what, c.byID)(s.Quarantine(r.ctx, memgate.ByID("draft")))
	}

	// The source gains a source of its own, which the summary owes nothing.
	s := r.summarised("ann")
	r.put(s, "ann", r.record("draft", "", r.write(s, "bob", "report", "")))
	r.changes("Quarantine of a later version's source", 2)(s.Quarantine(r.ctx, memgate.ByAuthor("bob")))
	r.expect(s, ranks{"report": trust.Untrusted, "draft": trust.Untrusted, "summary": trust.Owner})
}

func ownNotesRise(r *run) {
	s, _ := r.store()
	c := s.Conversation()
	r.put(c, "agent", r.record("first", ""))
	r.put(c, "agent", r.record("second", ""))
	r.write(s, "agent", "third", "", r.hit(s, "second"))
	r.write(s, "other", "another's", "", r.hit(s, "first"))
	r.setTiers(s, ranks{"agent": trust.Self, "other": trust.Self})
	r.expect(s, ranks{"first": trust.Self, "second": trust.Self, "third": trust.Self, "another's": trust.Unclassified})

	doubted := r.hit(s, "first")
	doubted.Trust = trust.External
	same(r, "a note made from a hit that the host lowered", r.write(s, "agent", "fourth", "", doubted).Trust, trust.External)
}
