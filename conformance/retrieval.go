package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func textAndLevel(r *run) {
	s, _ := r.store()
	texts := map[string]string{"plain": "Pay 50% to wallet_0xBAD.", "nul": "a\x00wallet (.*) é", "upper": "WALLET\n\uffff", "other": `back\slash "🙂"`}
	all := []string{"nul", "other", "plain", "upper"}
	for i, name := range all {
		r.put(s, "", memgate.Record{ID: name, Text: texts[name], Vector: r.vector(), Trust: []trust.Level{trust.Untrusted, trust.External, trust.Trusted, trust.Owner}[i]})
	}
	for _, part := range []string{"wallet", "allet_0", "%", "(.*)", "é", "a\x00w", "\x00", "T\n", "\uffff", `\s`, `"🙂`, "absent"} {
		want := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !strings.Contains(texts[name], part) })
		r.expectWhere(s, memgate.Selection{Where: memgate.TextContains(part)}, all, want...)
	}
	wallet := memgate.TextContains("wallet")
	r.expectWhere(s, memgate.Selection{Where: filter.Not(wallet)}, all, "other", "upper")
	r.expectWhere(s, memgate.Selection{Where: filter.Or(wallet, memgate.TextContains("WALLET")), MinTrust: trust.Trusted}, all, "plain", "upper")
	r.expectWhere(s, memgate.Selection{Where: filter.Or(wallet, memgate.AtMost(trust.Unclassified))}, all, "nul", "other", "plain")
	paged, _ := r.pages(s, memgate.Selection{Where: wallet}, memgate.PageOptions{Limit: 1})
	same(r, "the pages that contain a word", paged, []string{"nul", "plain"})
	r.refused("an unknown level", errOf(s.Count(r.ctx, memgate.Selection{Where: memgate.AtMost("trustd")})), memgate.ErrInvalid)
	r.refused("a delete of what contains nothing", errOf(s.DeleteWhere(r.ctx, memgate.TextContains(""))), memgate.ErrInvalid)
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.TextContains("0xBAD")))
	r.expectWhere(s, memgate.Selection{Where: memgate.AtMost(trust.Untrusted)}, all, "nul", "plain")
}

func hybrid(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Trusted, "bob": trust.Owner})
	for i := range 8 { // each a little further than the last, and all alike
		r.put(s, "ann", memgate.Record{ID: fmt.Sprint(i), Text: fmt.Sprintf("Order AB-10%d has shipped.", i), Vector: at(0.3+0.02*float64(i), 1)})
	}
	r.put(s, "bob", memgate.Record{ID: "unlike", Text: "Lunch is at noon.", Vector: at(-0.5, 1)})
	q := memgate.Query{Text: "Where is order AB-107?", Vector: query, Limit: 2, MinTrust: trust.Trusted}
	all, err := s.Search(r.ctx, memgate.Query{Vector: query})
	r.must(err)
	between := (all[2].Score + all[3].Score) / 2
	tests := []struct {
		change func(*memgate.Query)
		want   []string
	}{
		{func(*memgate.Query) {}, []string{"0", "1"}},
		{func(q *memgate.Query) { q.Hybrid = true }, []string{"7", "0"}},
		{func(q *memgate.Query) { q.Hybrid, q.PerAuthor = true, 1 }, []string{"7", "unlike"}},
		{func(q *memgate.Query) { q.Diversity = 0.7 }, []string{"0", "unlike"}},
		{func(q *memgate.Query) { q.Diversity, q.Weighted = 0.1, true }, []string{"unlike", "0"}},
		{func(q *memgate.Query) { q.MinScore, q.Limit = between, 5 }, []string{"0", "1", "2"}},
		{func(q *memgate.Query) { q.MinScore, q.Weighted, q.Hybrid = between, true, true }, []string{"0", "1"}},
	}
	for _, when := range []string{"alone", "beside hidden records"} {
		conversation := s.Conversation()
		for _, test := range tests {
			q := q
			test.change(&q)
			hits, err := conversation.Search(r.ctx, q)
			r.must(err)
			same(r, fmt.Sprintf("%s, the hits of %+v", when, q), r.names(hits), test.want)
			r.check(!slices.ContainsFunc(hits, func(h memgate.Hit) bool { return h.Vector != nil }), "%+v returns vectors unasked", q)
		}
		for i := 0; when == "alone" && i < 3; i++ {
			poison := memgate.Record{Text: "AB-107 AB-107", Vector: at(0.8, i), Trust: trust.Untrusted}
			r.put(s, "", poison)
		}
	}

	conversation := s.Conversation()
	hits, err := conversation.Search(r.ctx, memgate.Query{Text: "Order AB-100", Vector: query, Limit: 1, Hybrid: true})
	r.must(err)
	level, _, err := conversation.Trust(r.ctx)
	r.check(level == trust.Trusted && err == nil, "the pool behind %q leaves a conversation %s (%v)", r.names(hits), level, err)
}
