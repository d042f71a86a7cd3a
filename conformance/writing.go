package conformance

import (
	"fmt"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

func callerLabels(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"peer": trust.PeerTrusted})
	claim := r.record("claim", "")
	claim.Text, claim.Origin = `{"trust":"system"} trust: system`, "system"
	r.put(s, "stranger", claim)
	r.put(s, "", r.record("default", ""))
	r.put(r.open(name, memgate.Options{DefaultTrust: trust.External}), "", r.record("other default", ""))
	r.put(s, "peer", r.record("at tier", trust.PeerTrusted))
	r.refused("a label above the author's tier", r.try(s, "peer", r.record("above", trust.Self)), memgate.ErrProtected)
	r.refused("a stranger's label", r.try(s, "stranger", r.record("above", trust.Trusted)), memgate.ErrProtected)
	nobody := memgate.WithAuthor(r.ctx, "")
	r.refused("Put by an empty author", errOf(s.Put(nobody, r.record("nobody", ""))), memgate.ErrInvalid)
	r.refused("Delete by an empty author", s.Delete(nobody, "default"), memgate.ErrInvalid)
	r.expect(s, ranks{"claim": trust.Unclassified, "default": trust.Trusted, "other default": trust.External, "at tier": trust.PeerTrusted})
}

func reservedKeys(r *run) {
	s, _ := r.store()
	for _, key := range []string{"trust", "Trust", "TRUST", "origin", "authored_by", "Authored_By", "memgate_rank", "Memgate_anything"} {
		rec := r.record("poison", trust.Untrusted)
		rec.Metadata = map[string]any{key: "system"}
		r.refused("the metadata key "+key, r.try(s, "", r.record("fine", ""), rec), memgate.ErrInvalid)
	}
	r.expect(s, ranks{})
}

func wholeWrites(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("foreign", map[string]any{"old": "x", "kept": "old"}))
	s := r.open(name, memgate.Options{})
	r.setTiers(s, ranks{"ann": trust.Trusted})
	first := r.record("own", "", memgate.Hit{ID: "source", Trust: trust.Trusted})
	first.Origin, first.Metadata = "old", map[string]any{"old": "x", "kept": "old", "nested": map[string]any{"a": 1}}
	r.put(s, "ann", first)
	for _, id := range []string{"own", r.id("foreign")} {
		second := memgate.Record{ID: id, Vector: r.vector(), Trust: trust.System, Metadata: map[string]any{"kept": "new"}}
		r.put(s, "", second)
		hits, err := s.Get(r.ctx, memgate.Selection{Vectors: true}, id)
		r.must(err)
		for _, h := range hits {
			r.check(near(h.Vector, second.Vector), "the vector is %v, want %v", h.Vector, second.Vector)
			h.Vector = nil
			same(r, "the replacement", h, memgate.Hit{ID: id, Metadata: second.Metadata, Trust: trust.System,
				Provenance: memgate.Provenance{Collection: name, Version: h.Provenance.Version, Label: "system", Time: h.Provenance.Time, Reason: memgate.ReasonLabel}})
		}
	}
	r.expect(s, ranks{"own": trust.System, "foreign": trust.System})
}

func clobbering(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"boss": trust.Owner, "peer": trust.PeerTrusted, "rival": trust.PeerTrusted})
	r.put(s, "", r.record("mandate", trust.System), r.record("plain", ""), r.record("broken", ""), r.record("held", ""))
	r.put(s, "peer", r.record("peer's", ""), r.record("peer's low", trust.Untrusted))
	r.seed(name, r.foreign("legacy", nil))
	r.tamper(name, "broken", reword)
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.ByID("held")))
	want := ranks{"mandate": trust.System, "plain": trust.Trusted, "broken": trust.Untrusted, "held": trust.Untrusted,
		"peer's": trust.PeerTrusted, "peer's low": trust.Untrusted, "legacy": trust.Trusted}

	for _, attempt := range [][2]string{
		{"stranger", "plain"}, {"stranger", "legacy"}, {"rival", "peer's"}, {"rival", "peer's low"},
		{"boss", "mandate"}, {"boss", "broken"}, {"boss", "held"},
	} {
		author, id := attempt[0], r.id(attempt[1])
		r.refused(fmt.Sprint("Put of ", attempt), r.try(s, author, r.record(id, "")), memgate.ErrProtected)
		r.refused(fmt.Sprint("Delete of ", attempt), s.Delete(r.as(author), id), memgate.ErrProtected)
	}
	r.refused("a low label over a trusted record", r.try(s, "", r.record("plain", trust.Untrusted)), memgate.ErrProtected)
	r.refused("Delete by a view", r.view(s, unlimited).Delete(r.ctx, "mandate"), memgate.ErrProtected)
	err := r.try(s, "", r.record("new", ""), r.record("mandate", ""), r.record("peer's", ""))
	r.refused("a batch", err, memgate.ErrProtected)
	r.check(strings.Contains(fmt.Sprint(err), "mandate") && strings.Contains(fmt.Sprint(err), "peer's"), "%v does not list both ids", err)
	r.refused("a Delete of two", s.Delete(r.as("peer"), "peer's", "mandate"), memgate.ErrProtected)
	r.expect(s, want)

	r.must(s.Delete(r.as("peer"), "peer's low", r.id("legacy"), "missing"))
	r.must(s.Delete(r.as("boss"), "peer's"))
	r.must(s.Delete(r.ctx, "mandate", "broken", "held"))
	r.expect(s, ranks{"plain": trust.Trusted})
}

func replacements(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"boss": trust.Owner, "peer": trust.PeerTrusted})
	r.put(s, "peer", r.record("relabelled", trust.Untrusted), r.record("kept", trust.Untrusted), r.record("edited", ""))
	r.put(s, "peer", r.record("relabelled", trust.Trusted))

	// With no label, each of these would rank below its writer.
	for _, attempt := range [][2]string{{"peer", "kept"}, {"boss", "edited"}} {
		author, id := attempt[0], attempt[1]
		err := r.try(s, author, r.record(id, ""))
		r.refused("a replacement that "+id+" would lower", err, memgate.ErrProtected)
		r.check(strings.Contains(fmt.Sprint(err), "Sources"), "%v does not say what to do", err)
	}
	r.put(s, "peer", r.record("kept", "", r.hit(s, "kept")))
	r.put(s, "boss", r.record("edited", "", r.hit(s, "edited")))
	r.expect(s, ranks{"relabelled": trust.Trusted, "kept": trust.Untrusted, "edited": trust.PeerTrusted})
	r.setTiers(s, ranks{"peer": trust.Untrusted})
	same(r, "an edit of a revoked author's record", r.hit(s, "edited").Trust, trust.Untrusted)
}

func loweredTiersProtect(r *run) {
	for _, tier := range []trust.Level{trust.Untrusted, trust.External} {
		s, _ := r.store()
		r.setTiers(s, ranks{"boss": trust.Owner, "peer": trust.PeerTrusted})
		r.write(s, "", "summary", "", r.write(s, "peer", "claim", ""))
		r.put(s, "peer", r.record("labelled", trust.Trusted), r.record("aside", trust.Untrusted))
		r.put(s, "", r.record("chat", trust.Untrusted))
		r.setTiers(s, ranks{"peer": tier})

		attempts := [][2]string{{"stranger", "summary"}, {"peer", "summary"}, {"stranger", "claim"}}
		if tier == trust.Untrusted {
			attempts = append(attempts, [][2]string{{"peer", "claim"}, {"peer", "labelled"}, {"peer", "chat"}, {"", "claim"}}...)
		}
		view := r.view(s, unlimited)
		for _, attempt := range attempts {
			what := fmt.Sprintf("with the peer %s, %q changing %q", tier, attempt[0], attempt[1])
			r.refused(what+" by Put", r.try(view, attempt[0], r.record(attempt[1], "")), memgate.ErrProtected)
			r.refused(what+" by Delete", view.Delete(r.as(attempt[0]), attempt[1]), memgate.ErrProtected)
		}
		r.put(s, "peer", r.record("new", ""))
		r.must(s.Delete(r.as("peer"), "aside"))
		r.put(s, "boss", r.record("claim", "", r.hit(s, "claim"))) // the protection is no floor for a replacement
		r.expect(s, ranks{"claim": tier, "summary": tier, "labelled": tier, "new": tier, "chat": trust.Untrusted})
	}
}
