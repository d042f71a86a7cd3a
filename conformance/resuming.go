package conformance

import (
	"bytes"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// trusts checks a conversation's level, and the ids of its causes.
func (r *run) trusts(c *memgate.Conversation, want trust.Level, causes ...string) {
	level, because, err := c.Trust(r.ctx)
	r.must(err)
	var ids []string
	for _, s := range because {
		ids = append(ids, s.ID)
	}
	same(r, "the conversation's trust and its causes", []any{level, ids}, []any{want, causes})
}

func conversationTrust(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"peer": trust.PeerTrusted})
	r.write(s, "", "rule", trust.Owner)
	r.write(s, "peer", "tip", "")
	c := s.Conversation()
	r.trusts(c, trust.System)
	r.hit(c, "rule")
	r.trusts(c, trust.Owner, "rule")
	r.hit(c, "tip")
	r.trusts(c, trust.PeerTrusted, "tip")
	r.setTiers(s, ranks{"peer": trust.External})
	r.trusts(c, trust.External, "tip")
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, r.byName("rule")))
	r.trusts(c, trust.Untrusted, "rule")

	fresh := s.Conversation()
	r.must(s.Close())
	level, _, err := fresh.Trust(r.ctx)
	r.refused("Trust after Close", err, memgate.ErrClosed)
	same(r, "the level beside an error", level, trust.Untrusted)
}

func resume(r *run) {
	name := r.collection()
	s, other := r.open(name, sealedWith(oldKey)), r.open(name, sealedWith(oldKey))
	r.write(s, "", "claim", trust.External)
	first := s.Conversation()
	r.hit(first, "claim")
	r.put(first, "", r.record("first", trust.Owner))
	state := first.Save()

	second, err := other.Resume(state)
	r.must(err)
	r.trusts(second, trust.External, "claim")
	r.put(second, "", r.record("second", trust.Owner))
	r.expect(s, ranks{"claim": trust.External, "first": trust.External, "second": trust.External})
	r.changes("Quarantine of the earlier note", 2)(s.Quarantine(r.ctx, r.byName("first")))

	// Resuming a clean state forgets nothing, and a view shares what it resumes.
	again, err := first.Resume(s.Conversation().Save())
	r.must(err)
	r.trusts(again, trust.Untrusted, "first")
	clean, poisoned := s.Conversation(), s.Conversation()
	r.must(poisoned.ObserveLevel(trust.Untrusted))
	_, err = r.view(clean, unlimited).Resume(poisoned.Save())
	r.must(err)
	r.trusts(clean, trust.Untrusted)

	for what, bad := range map[string][]byte{
		"no state": nil, "half a state": state[:len(state)/2], "an edited state": bytes.ReplaceAll(state, []byte("external"), []byte("system")),
		"a state with no seal": r.open(name, memgate.Options{}).Conversation().Save(),
	} {
		_, err := s.Resume(bad)
		r.refused(what, err, memgate.ErrInvalid)
	}
}
