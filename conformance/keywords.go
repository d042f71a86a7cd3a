package conformance

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// keywordStatistics makes one word of a query common among the rows that the search cannot see.
func keywordStatistics(r *run) {
	s, name := r.store()
	c := r.raw(name)
	if !c.Info.Keywords {
		r.skip("Info.Keywords")
	}
	r.needs("driver.Ranker", errOf(c.Rank(r.ctx, driver.Query{Vector: query, Limit: 1}, filter.Expr{})))
	ours, theirs := r.view(s, memgate.Scope{Metadata: map[string]string{"team": "a"}}), r.view(s, memgate.Scope{Metadata: map[string]string{"team": "b"}})
	for i, text := range []string{"Refunds take a week.", "The parking policy is strict.", "The travel policy is new.", "Lunch is at noon."} {
		r.put(ours, "", memgate.Record{ID: fmt.Sprint(i), Text: text})
	}
	search := func() []memgate.Hit {
		hits, err := ours.Search(r.ctx, memgate.Query{Text: "refunds policy", MinTrust: trust.Trusted})
		r.must(err)
		return hits
	}
	want := search()
	r.check(len(want) == 3 && want[0].ID == "0", "with nothing hidden, the hits are %q", r.names(want))

	flood := func(label trust.Level) []memgate.Record {
		return slices.Repeat([]memgate.Record{{Text: "refunds refunds refunds", Trust: label}}, 200)
	}
	elsewhere, _ := r.store()
	for _, hidden := range []struct {
		what, author string
		in           memgate.TrustAwareStore
		label        trust.Level
	}{{"untrusted records", "", ours, trust.Untrusted}, {"a stranger's", "stranger", ours, ""}, {"another view's", "", theirs, ""}, {"another collection's", "", elsewhere, ""}} {
		r.put(hidden.in, hidden.author, flood(hidden.label)...)
		same(r, "the hits beside "+hidden.what, search(), want)
	}

	// No filter can tell these from the records that pass.
	r.setTiers(s, ranks{"ann": trust.Trusted})
	r.put(ours, "ann", memgate.Record{ID: "tip", Text: "A tip."})
	r.put(elsewhere, "", memgate.Record{ID: "page", Text: "A page."})
	for _, source := range []memgate.Hit{r.hit(s, "tip"), r.hit(elsewhere, "page")} {
		r.put(ours, "", slices.Repeat([]memgate.Record{{Text: "refunds refunds", Sources: []memgate.Hit{source}}}, 5)...)
	}
	r.put(ours, "", memgate.Record{ID: "broken", Text: "refunds"})
	r.check(len(search()) > len(want), "the summaries are not found while they pass")
	r.tamper(name, "broken", func(row *Row) { row.Text = "refunds, reworded" })
	r.changes("Quarantine", 1)(elsewhere.Quarantine(r.ctx, memgate.ByID("page")))
	r.setTiers(s, ranks{"ann": trust.Untrusted})
	_, _, err := s.Conversation().Trust(r.ctx) // which takes in the other store's quarantine
	r.must(err)
	same(r, "the hits beside a broken row, and summaries of revoked and held records", search(), want)
}
