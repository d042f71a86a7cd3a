package conformance

import (
	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/trust"
)

func (r *run) join(v *memgate.View, name string) *memgate.Conversation {
	c, err := v.Join(r.ctx, name)
	r.must(err)
	return c
}

func namedConversations(r *run) {
	s, name := r.store()
	here, there := r.view(s, unlimited), r.view(r.open(name, memgate.Options{}), unlimited)
	r.write(s, "", "claim", trust.External)
	r.hit(r.join(here, "chat"), "claim")
	r.put(r.join(there, "chat"), "", r.record("first", trust.Owner))
	r.put(r.join(here, "chat"), "", r.record("second", trust.Owner))
	r.put(r.join(there, "other chat"), "", r.record("apart", trust.Owner))
	r.expect(s, ranks{"claim": trust.External, "first": trust.External, "second": trust.External, "apart": trust.Owner})
	r.trusts(r.join(there, "chat"), trust.External, "claim")
	r.trusts(r.join(r.view(s, memgate.Scope{Metadata: map[string]string{"user": "ann"}}), "chat"), trust.System)

	r.changes("Quarantine of what it read", 3)(s.Quarantine(r.ctx, r.byName("claim")))
	r.trusts(r.join(there, "chat"), trust.Untrusted, "claim")

	heads, err := admin.Of(s).ListConversations(r.ctx)
	r.must(err)
	r.check(len(heads) == 2 && heads[0].Name == "chat", "the conversations are %v", heads)
	r.must(admin.Of(s).EndConversations(r.ctx, heads[:1]))
	r.changes("Sweep", 0)(s.Sweep(r.ctx))
	r.trusts(r.join(there, "chat"), trust.System)
	r.trusts(r.join(there, "other chat"), trust.Owner, "apart")
}

func viewsThrough(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"app": trust.Trusted, "ann": trust.Owner})
	ann := r.view(s, memgate.Scope{Author: "ann", Through: "app"})
	r.put(ann, "", r.record("note", ""))
	r.refused("a label above the program's tier", r.try(ann, "", r.record("high", trust.Owner)), memgate.ErrProtected)
	r.expect(s, ranks{"note": trust.Trusted})
	r.setTiers(s, ranks{"app": trust.Untrusted})
	r.expect(s, ranks{"note": trust.Untrusted})
	r.refused("a delete through a revoked program", ann.Delete(r.ctx, r.id("note")), memgate.ErrProtected)
}
