package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

func provenance(r *run) {
	s, name := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner})
	source := r.write(s, "stranger", "source", trust.Untrusted)
	rec := r.record("note", "", source)
	rec.Origin = "chat"
	r.put(s, "ann", rec)
	r.expectAt(s, ranks{"source": trust.Untrusted, "note": trust.Untrusted}, "")
	h := r.hit(s, "note")
	r.check(h.Provenance.Time.Year() >= 2026, "the record's time is %v", h.Provenance.Time)
	r.check(h.Provenance.Version != source.Provenance.Version, "two records have the version %q", h.Provenance.Version)
	h.Provenance.Time, h.Provenance.Version = time.Time{}, ""
	same(r, "the hit", h, memgate.Hit{ID: "note", Text: rec.Text, Metadata: map[string]any{}, Trust: trust.Untrusted, Origin: "chat",
		Provenance: memgate.Provenance{
			Collection: name, Label: "untrusted", Author: "ann", AuthorTier: trust.Owner, Reason: memgate.ReasonLabel,
			Sources: []memgate.Source{{Collection: name, ID: "source"}}, SourceAuthors: []string{"stranger"},
		}})
}

// reads returns the errors of a Search, a Get and a List, none of which may return a hit.
func (r *run) reads(ctx context.Context, s memgate.TrustAwareStore, sel memgate.Selection) map[string]error {
	found, searchErr := s.Search(ctx, memgate.Query{Vector: query, MinTrust: sel.MinTrust, Where: sel.Where})
	got, getErr := s.Get(ctx, sel, "note")
	errs := map[string]error{"Search": searchErr, "Get": getErr, "List": nil}
	for h, err := range s.List(ctx, sel) {
		errs["List"] = err
		if err == nil {
			got = append(got, h)
		}
	}
	r.check(len(found)+len(got) == 0, "a read that had to fail returned hits")
	return errs
}

func (r *run) allRefused(what string, errs map[string]error, want error) {
	for call, err := range errs {
		r.refused(call+" with "+what, err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func misspeltLevels(r *run) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{IdentityRefresh: time.Nanosecond})
	r.put(s, "", r.record("note", trust.Untrusted))
	spy.calls = 0
	for _, l := range []trust.Level{"trustd", "Trusted", " trusted", "by-author"} {
		errs := r.reads(r.ctx, s, memgate.Selection{MinTrust: l})
		errs["Put"] = r.try(s, "", r.record("other", l))
		errs["a source"] = r.try(s, "", r.record("other", "", memgate.Hit{Trust: l}))
		errs["SetTier"] = s.SetTier(r.ctx, "ann", l)
		errs["Relabel"] = errOf(s.Relabel(r.ctx, everything, l))
		errs["Endorse"] = errOf(s.Endorse(r.ctx, everything, l))
		errs["MinTrust"] = errOf(s.Restrict(memgate.Scope{MinTrust: l}))
		errs["MaxTrust"] = errOf(s.Restrict(memgate.Scope{MaxTrust: l}))
		errs["ObserveLevel"] = s.Conversation().ObserveLevel(l)
		errs["LegacyTrust"] = errOf(memgate.Open(r.ctx, spy, name, &memgate.Options{LegacyTrust: l}))
		errs["DefaultTrust"] = errOf(memgate.Open(r.ctx, spy, name, &memgate.Options{DefaultTrust: l}))
		r.allRefused(fmt.Sprintf("the level %q", l), errs, memgate.ErrInvalid)
	}
	r.check(spy.calls == 0, "the refused calls reached the driver %d times", spy.calls)
}

var errDown = errors.New("down")

type brokenEmbedder struct{}

func (brokenEmbedder) EmbedDocuments(context.Context, []string) ([][]float32, error) {
	return nil, errDown
}
func (brokenEmbedder) EmbedQuery(context.Context, string) ([]float32, error) { return nil, errDown }

func failures(r *run) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{IdentityRefresh: time.Nanosecond, Embedder: brokenEmbedder{}})
	r.put(s, "", r.record("note", trust.Trusted))
	r.refused("Search with a broken embedder", errOf(s.Search(r.ctx, memgate.Query{Text: "note"})), memgate.ErrUnavailable)
	r.refused("Put with a broken embedder", r.try(s, "", memgate.Record{Text: "x"}), memgate.ErrUnavailable)
	for _, down := range []string{name, r.identities} {
		spy.fail = func(collection string) error { return map[string]error{down: errDown}[collection] }
		errs := r.reads(r.ctx, s, memgate.Selection{MinTrust: trust.Trusted})
		errs["Put"] = r.try(s, "stranger", r.record("note", ""))
		r.allRefused(down+" down", errs, memgate.ErrUnavailable)
	}
	spy.fail = nil
	r.expect(s, ranks{"note": trust.Trusted})
}

// everyKind fills a collection with each level by label, by author and with no stamp.
func (r *run) everyKind(d driver.Driver) (*memgate.Store, ranks) {
	name, want := r.collection(), ranks{"legacy": trust.Trusted, "held": trust.Untrusted, "stranger": trust.Unclassified}
	s := r.openOn(d, name, memgate.Options{})
	r.put(s, "stranger", r.record("stranger", ""), r.record("held", ""))
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, memgate.ByID("held")))
	rows := []Row{r.foreign("legacy", nil)}
	for _, l := range trust.Levels() {
		word := string(l)
		r.setTiers(s, ranks{word: l})
		r.put(s, "", r.record("label "+word, l))
		r.put(s, word, r.record("author "+word, ""))
		rows = append(rows, r.foreign("plain "+word, map[string]any{"trust": word}))
		want["label "+word], want["author "+word], want["plain "+word] = l, l, l
	}
	r.seed(name, rows...)
	return s, want
}

// nativeGate sends the driver the whole gate, which must select exactly the eligible rows.
func nativeGate(r *run) {
	s, want := r.everyKind(r.h.Driver)
	tiers, err := s.Identities(r.ctx)
	r.must(err)
	c := r.raw(r.made[1])
	gates, rules := native.Builder{Codec: r.codec(c.Info), Info: c.Info}, policy.Rules{Legacy: trust.Trusted}
	for _, minimum := range trust.Levels()[:9] {
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 200, MinTrust: minimum})
		r.must(err)
		gate := gates.Whole(rules, identity.NewTiers(tiers), minimum, native.MaxAuthors)
		page, err := c.Search(r.ctx, driver.Query{Vector: query, Limit: 200, Filter: gate, Under: c.Info.Layout.Metadata})
		r.must(err)
		eligible := 0
		for _, l := range want {
			if l.AtLeast(minimum) {
				eligible++
			}
		}
		r.check(len(hits) == eligible && len(page.Rows) == eligible,
			"at %s the driver returned %d rows and the store %d, want %d", minimum, len(page.Rows), len(hits), eligible)
	}
}

func leaksAndRemnants(r *run) {
	spy := r.spy()
	s, want := r.everyKind(spy)
	spy.leak = true
	spy.afterSearch = func(page *driver.Page) { page.Rows = append([]driver.Row{{ID: rowID(0)}}, page.Rows...) }
	r.expectAt(s, want, trust.Owner, trust.Trusted, trust.External)
}

func weighted(r *run) {
	s, _ := r.store()
	rng := random(4)
	var records []memgate.Record
	for i, place := range rng.Perm(80) {
		rec := r.record(fmt.Sprint(i), pick(rng, trust.Levels()))
		rec.Vector = at(0.1+0.025*float64(place), i) // the last quarter point away
		records = append(records, rec)
	}
	r.put(s, "", records...)
	all, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 100})
	r.must(err)
	r.check(len(all) == len(records), "a plain search returned %d of %d records", len(all), len(records))
	weigh := func(h memgate.Hit) float64 { return math.Max(h.Score, 0) * h.Trust.Weight() }
	slices.SortStableFunc(all, func(a, b memgate.Hit) int { return cmp.Compare(weigh(b), weigh(a)) })
	for _, minimum := range []trust.Level{trust.Untrusted, trust.Trusted, trust.Owner} {
		eligible := r.names(slices.DeleteFunc(slices.Clone(all), func(h memgate.Hit) bool { return !h.Trust.AtLeast(minimum) }))
		for _, k := range []int{1, 5, 20, 70} {
			hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: k, MinTrust: minimum, Weighted: true})
			r.must(err)
			same(r, fmt.Sprintf("the top %d at %s", k, minimum), r.names(hits), eligible[:min(k, len(eligible))])
		}
	}
}
