package conformance

import (
	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func forgetting(r *run) {
	s, _ := r.store()
	other, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Trusted, "bob": trust.Trusted})
	hers, deleted, his := r.write(s, "ann", "hers", ""), r.write(s, "ann", "deleted", ""), r.write(s, "bob", "his", "")
	step := r.write(s, "bob", "step", "", hers)
	r.put(s, "bob", r.record("through a deleted step", "", step), r.record("of a deleted record", "", deleted), r.record("of his", "", his))
	r.put(s, "ann", r.expiring("expired", "", longAgo))
	r.put(other, "bob", r.record("elsewhere", "", hers), r.record("unrelated", ""))
	r.must(s.Delete(r.ctx, "step", "deleted"))
	r.put(s, "bob", r.record("step", ""))

	forget := func(in *memgate.Store, where filter.Expr, want ...string) {
		ids, err := in.Forget(r.ctx, where)
		r.must(err)
		same(r, "what Forget deletes where "+where.String(), ids, want)
	}
	r.refused("a filter with no test", errOf(s.Forget(r.ctx, filter.And())), memgate.ErrInvalid)
	r.refused("RemoveIdentity while records name her", s.RemoveIdentity(r.ctx, "ann"), memgate.ErrProtected)
	forget(s, filter.And(memgate.ByAuthor("ann"), filter.Not(memgate.TextContains("text"))))
	forget(s, memgate.ByAuthor("ann"), "expired", "hers", "of a deleted record", "through a deleted step")
	forget(s, memgate.ByAuthor("ann"))
	r.expect(s, ranks{"his": trust.Trusted, "of his": trust.Trusted, "step": trust.Trusted})
	r.refused("RemoveIdentity while a source names her", other.RemoveIdentity(r.ctx, "ann"), memgate.ErrProtected)
	forget(other, memgate.ByAuthor("ann"), "elsewhere")
	forget(s, memgate.ByID("his"), "his", "of his")

	r.must(s.RemoveIdentity(r.ctx, "ann"))
	r.must(s.RemoveIdentity(r.ctx, "ann"))
	fresh, _ := r.store()
	tiers, err := fresh.Identities(r.ctx)
	r.must(err)
	same(r, "the identities", ranks(tiers), ranks{"bob": trust.Trusted})
}
