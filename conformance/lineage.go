package conformance

import (
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

func summaries(r *run) {
	ticketsName := r.collection()
	s, name := r.store()
	r.setTiers(s, ranks{"outsider": trust.External, "agent": trust.Self, "peer": trust.PeerTrusted})
	tickets := r.open(ticketsName, memgate.Options{})
	first := r.write(s, "agent", "summary", "", r.write(tickets, "outsider", "ticket", ""))
	r.write(s, "", "summary of it", trust.System, first)
	r.write(s, "agent", "digest", "", r.write(s, "agent", "note", "", r.write(s, "peer", "report", "")))
	want := ranks{"summary": trust.External, "summary of it": trust.External,
		"report": trust.PeerTrusted, "note": trust.PeerTrusted, "digest": trust.PeerTrusted}
	r.expect(s, want)

	edit := first.Record()
	edit.Text, edit.Vector, edit.Trust = "reworded", r.vector(), trust.Self
	r.put(s, "agent", edit)
	same(r, "the sources of an edit", r.hit(s, "summary").Provenance.Sources, []memgate.Source{{Collection: ticketsName, ID: "ticket"}})

	before := r.stored(name, "digest")
	r.must(s.Delete(r.ctx, "note"))
	r.setTiers(s, ranks{"peer": trust.Untrusted})
	delete(want, "note")
	want["report"], want["digest"] = trust.Untrusted, trust.Untrusted
	r.expect(s, want)
	same(r, "the row after a demotion", r.stored(name, "digest"), before)
}

func thenAndNow(r *run) {
	s, _ := r.store()
	lowered, raised, held := r.write(s, "", "lowered", ""), r.write(s, "", "raised", trust.External), r.write(s, "", "held", "")
	r.changes("Relabel", 1)(s.Relabel(r.ctx, memgate.ByID("lowered"), trust.External))
	r.changes("Relabel", 1)(s.Relabel(r.ctx, memgate.ByID("raised"), trust.Owner))
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.ByID("held")))
	same(r, "a record made from one since lowered", r.write(s, "", "a", "", lowered).Trust, trust.External)
	same(r, "a record made from one since raised", r.write(s, "", "b", "", raised).Trust, trust.External)
	same(r, "an inherited quarantine", r.write(s, "", "c", "", held).Provenance.QuarantinedBy, []string{"held"})
	lowered.Trust = trust.System
	same(r, "a record made from a hit that was altered", r.write(s, "", "d", trust.System, lowered).Trust, trust.External)
}

func lowering(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("legacy", nil))
	s := r.open(name, memgate.Options{})
	child := r.write(s, "", "child", "", r.hit(s, "legacy"))
	r.write(s, "", "grandchild", "", child)
	r.write(s, "", "already low", trust.Untrusted, child)
	r.write(s, "", "unrelated", "")
	r.changes("Relabel", 3)(s.Relabel(r.ctx, memgate.Legacy(), trust.External))
	want := ranks{"legacy": trust.External, "child": trust.External, "grandchild": trust.External,
		"already low": trust.Untrusted, "unrelated": trust.Trusted}
	r.expect(s, want)
	r.changes("raising the source", 1)(s.Relabel(r.ctx, r.byName("legacy"), trust.Owner))
	want["legacy"] = trust.Owner
	r.expect(s, want)
}

func tooManyAuthors(r *run) {
	s, _ := r.store()
	source := memgate.Hit{Trust: trust.External}
	for i := range 1000 {
		source.Provenance.SourceAuthors = append(source.Provenance.SourceAuthors, fmt.Sprint(i))
	}
	h := r.write(s, "", "1,000 authors", "", source)
	r.check(h.Trust.AtLeast(trust.External), "with 1,000 source authors the record ranks %s", h.Trust)
	source.Provenance.Author = "one more"
	same(r, "the trust with 1,001 source authors", r.write(s, "", "1,001 authors", "", source).Trust, trust.Untrusted)
}

func viewTrust(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"boss": trust.Owner})
	r.put(s, "", r.record("fact", ""))
	gateway := r.view(s, memgate.Scope{MaxTrust: trust.Untrusted, Origin: "chat", Author: "gateway"})
	wider := r.view(gateway, memgate.Scope{MaxTrust: trust.System})
	rec := r.record("message", "")
	rec.Origin = "handbook"
	r.refused("another author in the context", r.try(wider, "boss", rec), memgate.ErrInvalid)
	r.refused("a scope that limits nothing", errOf(s.Restrict(memgate.Scope{Metadata: map[string]string{}})), memgate.ErrInvalid)
	r.refused("As with no name", errOf(s.As("")), memgate.ErrInvalid)
	r.refused("As with another author", errOf(gateway.As("boss")), memgate.ErrProtected)
	r.put(wider, "gateway", rec)
	r.refused("a label above MaxTrust", r.try(wider, "", r.record("x", trust.External)), memgate.ErrProtected)
	r.refused("a replacement above MaxTrust", r.try(wider, "", r.record("fact", "")), memgate.ErrProtected)
	r.refused("a Delete above MaxTrust", wider.Delete(r.ctx, "fact"), memgate.ErrProtected)
	r.refused("a nested view with another author", errOf(gateway.Restrict(memgate.Scope{Author: "boss"})), memgate.ErrProtected)
	h := r.hit(s, "message")
	same(r, "the origin and author", []string{h.Origin, h.Provenance.Author}, []string{"chat", "gateway"})
	r.expect(s, ranks{"fact": trust.Trusted, "message": trust.Untrusted})

	reader := r.view(r.view(s, memgate.Scope{MinTrust: trust.Trusted}), memgate.Scope{MinTrust: trust.Untrusted})
	for _, minimum := range []trust.Level{"", trust.Untrusted} {
		r.expectWhere(reader, memgate.Selection{MinTrust: minimum}, []string{"fact", "message"}, "fact")
	}
	r.expectWhere(reader, memgate.Selection{MinTrust: trust.Owner}, []string{"fact", "message"})
}

func viewMetadata(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("legacy", map[string]any{"user_id": "user-a"}), r.foreign("shared", nil))
	s := r.open(name, memgate.Options{})
	users := []string{"user-a", "user-b", "User-A", "user-a ", "the"}
	all := append([]string{"legacy", "shared"}, users...)
	views := map[string]*memgate.View{}
	for _, user := range users {
		views[user] = r.view(s, memgate.Scope{Metadata: map[string]string{"user_id": user}})
		r.put(views[user], "", r.record(user, ""))
	}
	a := views["user-a"]
	stolen := r.record("planted", "")
	stolen.Metadata = map[string]any{"user_id": "user-b"}
	r.refused("writing as another user", r.try(a, "", stolen), memgate.ErrProtected)
	r.refused("replacing another user's", r.try(a, "", r.record("user-b", "")), memgate.ErrProtected)
	r.refused("deleting another user's", a.Delete(r.ctx, "user-b"), memgate.ErrProtected)
	r.refused("becoming another user", errOf(a.Restrict(memgate.Scope{Metadata: map[string]string{"user_id": "user-b"}})), memgate.ErrProtected)
	r.expectWhere(a, memgate.Selection{}, all, "user-a", "legacy")
	for _, user := range users[1:] {
		r.expectWhere(views[user], memgate.Selection{}, all, user)
	}
}

func conversations(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"agent": trust.Self, "peer": trust.PeerTrusted})
	r.put(s, "", r.record("poison", trust.Untrusted), r.record("fact", ""))
	r.put(s, "peer", r.record("report", ""))
	want := ranks{"poison": trust.Untrusted, "fact": trust.Trusted, "report": trust.PeerTrusted}
	after := func(id string, level trust.Level, step func(*memgate.Conversation)) {
		c := s.Conversation()
		step(c)
		r.put(c, "agent", r.record(id, ""))
		want[id] = level
	}
	search := func(s memgate.TrustAwareStore, minimum trust.Level) {
		r.must(errOf(s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: minimum})))
	}
	after("a gated search", trust.Trusted, func(c *memgate.Conversation) { search(c, trust.Trusted) })
	after("nothing", trust.Self, func(*memgate.Conversation) {})
	after("a search", trust.Untrusted, func(c *memgate.Conversation) { search(c, "") })
	after("a list", trust.Untrusted, func(c *memgate.Conversation) { r.list(c, memgate.Selection{}) })
	after("a view's get", trust.Untrusted, func(c *memgate.Conversation) { r.hit(r.view(c, unlimited), "poison") })
	after("a level", trust.External, func(c *memgate.Conversation) { r.must(c.ObserveLevel(trust.External)) })
	after("a hit", trust.PeerTrusted, func(c *memgate.Conversation) { r.must(c.Observe(r.hit(s, "report"))) })
	after("a write", trust.Untrusted, func(c *memgate.Conversation) {
		r.put(c, "", r.record("message", trust.Untrusted))
		r.refused("a Delete after poison", c.Delete(r.as("agent"), "fact"), memgate.ErrProtected)
	})
	want["message"] = trust.Untrusted
	r.expect(s, want)
	r.setTiers(s, ranks{"peer": trust.Untrusted})
	same(r, "a note made after reading a peer since revoked", r.hit(s, "a hit").Trust, trust.Untrusted)
}
