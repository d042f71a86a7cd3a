package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

var awkward = []string{
	`"quoted"`, `it's`, `back\slash\`, "nul\x00byte", "line\nbreak\r\n", "\x1b[31m\a\x7f", "🙂👩‍👩‍👧\U000E0041", "\u2028\ufeff", "é", "e\u0301",
	"the", "a", " padded ", " ", "???", "*", "null", "true", "42", "007", "-1", "1.0", "18446744073709551616",
	"2026-01-02T03:04:05.120Z", "2026-01-02T03:04:05+02:00",
	"6BA7B810-9DAD-11D1-80B4-00C04FD430C8", "6ba7b810-9dad-11d1-80b4-00c04fd430c8", "6ba7b8109dad11d180b400c04fd430c8",
	`"}) { trust } } #`, `'; DROP TABLE x; --`, `{"$ne":1}`, "a/b?c=%00#d", "none", "by-author",
}

func roundTripText(r *run) {
	s, _ := r.store()
	for _, text := range awkward {
		r.must(s.SetTier(r.ctx, text, trust.Owner))
		r.put(s, text, memgate.Record{ID: text, Text: text, Origin: text, Vector: r.vector(), Metadata: map[string]any{"value": text}})
	}
	s = r.open(r.made[1], memgate.Options{})
	for _, text := range awkward {
		h := r.hit(s, text)
		same(r, "the id, text, origin, author, value and trust", []any{h.ID, h.Text, h.Origin, h.Provenance.Author, h.Metadata["value"], h.Trust},
			[]any{text, text, text, text, text, trust.Owner})
		where := filter.And(filter.Eq("value", text), memgate.ByOrigin(text), memgate.ByAuthor(text))
		r.expectWhere(s, memgate.Selection{MinTrust: trust.Owner, Where: where}, []string{text, "42"}, text)
	}
}

func roundTripMetadata(r *run) {
	values := []any{
		"text", "", int64(0), int64(math.MaxInt64), int64(math.MinInt64), int64(1<<53 + 1), 1.0, 0.1, 27.0 / 200, 1e-20, 1e20,
		math.MaxFloat64, math.SmallestNonzeroFloat64, true, false, nil, []any{}, map[string]any{},
		[]any{"a", "b"}, []any{1.0, 2.0}, []any{int64(1), "a", nil, []any{true}}, map[string]any{"latitude": 1.0, "longitude": int64(2), "trust": nil},
	}
	keys := map[string]any{}
	for i, key := range append([]string{"", "id", "_id", "_additional", "vector", "text", "Text", "content", "page_content", "metadata",
		"#document", "chroma:document", "$and", "a.b", "a[]", "Title", "title", "tiTle", "author", strings.Repeat("k", 300)}, awkward...) {
		keys[key] = fmt.Sprint("value ", i)
	}
	all := []map[string]any{keys}
	for i, v := range values {
		all = append(all, map[string]any{"shared": v, fmt.Sprint("own", i): v})
	}
	// A seal covers the metadata, so any change would also show in the trust.
	s := r.open(r.collection(), sealedWith(oldKey))
	for i, metadata := range all {
		rec := r.record(fmt.Sprint("record ", i), "")
		rec.Metadata = metadata
		r.put(s, "", rec)
	}
	r.changes("Relabel", len(all))(s.Relabel(r.ctx, everything, trust.Owner))
	for i, metadata := range all {
		id := fmt.Sprint("record ", i)
		h := r.hit(s, id)
		same(r, "the text, trust and metadata", []any{h.Text, h.Trust, h.Metadata}, []any{"text of " + id, trust.Owner, metadata})
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 1, Where: filter.Eq(key, keys[key])})
		r.must(err)
		same(r, fmt.Sprintf("a filter on the key %.32q", key), r.names(hits), []string{"record 0"})
	}
}

// refusesEach checks that each change to a record spoils its whole batch, with an error that names it.
func (r *run) refusesEach(s *memgate.Store, changes map[string]func(*memgate.Record)) {
	for _, what := range slices.Sorted(maps.Keys(changes)) {
		bad := r.record("bad", "")
		changes[what](&bad)
		ids, err := s.Put(r.ctx, r.record("fine", ""), bad)
		r.refused(what, err, memgate.ErrInvalid)
		at, found := errors.AsType[*memgate.RecordError](err)
		r.check(len(ids) == 2 && found && at.Index == 1 && at.ID == bad.ID, "%s: got the ids %.32q and the error %v", what, ids, err)
	}
}

func badBatches(r *run) {
	s, name := r.store()
	r.put(s, "", r.record("first", ""))
	r.refusesEach(s, map[string]func(*memgate.Record){
		"a duplicate id":    func(b *memgate.Record) { b.ID = "fine" },
		"a wrong dimension": func(b *memgate.Record) { b.Vector = b.Vector[1:] },
		"NaN":               func(b *memgate.Record) { b.Vector[0] = float32(math.NaN()) },
		"a huge vector":     func(b *memgate.Record) { b.Vector[0] = 1e30 },
		"an invalid id":     func(b *memgate.Record) { b.ID = "\xff" },
		"invalid text":      func(b *memgate.Record) { b.Text = "\xff" },
		"an invalid origin": func(b *memgate.Record) { b.Origin = "\xff" },
		"an invalid key":    func(b *memgate.Record) { b.Metadata = map[string]any{"\xff": 1} },
		"an infinite value": func(b *memgate.Record) { b.Metadata = map[string]any{"n": math.Inf(1)} },
		"a function":        func(b *memgate.Record) { b.Metadata = map[string]any{"f": func() {}} },
	})
	fresh := r.open(name, memgate.Options{})
	r.refused("a wrong dimension in a new store", r.try(fresh, "", memgate.Record{ID: "short", Vector: []float32{1}}), memgate.ErrInvalid)
	for _, v := range [][]float32{nil, {1}, slices.Repeat([]float32{float32(math.NaN())}, dimension)} {
		r.refused(fmt.Sprint("a search for ", v), errOf(fresh.Search(r.ctx, memgate.Query{Vector: v})), memgate.ErrInvalid)
	}
	r.expect(s, ranks{"first": trust.Trusted})
}

func ended(r *run) {
	s, _ := r.store()
	r.put(s, "", r.record("note", ""))
	calls := func(ctx context.Context) map[string]error {
		errs := r.reads(ctx, s, memgate.Selection{})
		errs["Put"], errs["Delete"] = errOf(s.Put(ctx, r.record("other", ""))), s.Delete(ctx, "note")
		errs["Prepare"], errs["SetTier"], errs["Identities"] = s.Prepare(ctx), s.SetTier(ctx, "ann", trust.Owner), errOf(s.Identities(ctx))
		errs["Quarantine"], errs["Relabel"] = errOf(s.Quarantine(ctx, everything)), errOf(s.Relabel(ctx, everything, trust.Owner))
		return errs
	}
	cancelled, cancel := context.WithCancel(r.ctx)
	cancel()
	r.allRefused("a cancelled context", calls(cancelled), context.Canceled)
	late, cancel := context.WithDeadline(r.ctx, time.Unix(0, 0))
	defer cancel()
	r.allRefused("a deadline past", calls(late), context.DeadlineExceeded)
	r.must(s.Close())
	r.allRefused("a closed store", calls(r.ctx), memgate.ErrClosed)
	r.expect(r.open(r.made[1], memgate.Options{}), ranks{"note": trust.Trusted}) // the client is still open
}

func nested(levels int) map[string]any {
	m := map[string]any{"deep": true}
	for range levels - 1 {
		m = map[string]any{"deep": m}
	}
	return m
}

func pastLimits(r *run) {
	s, _ := r.store()
	long := strings.Repeat("x", 1<<10+1)
	r.refusesEach(s, map[string]func(*memgate.Record){
		"long text":      func(b *memgate.Record) { b.Text = strings.Repeat("x", 1<<20+1) },
		"a long id":      func(b *memgate.Record) { b.ID = long },
		"a long origin":  func(b *memgate.Record) { b.Origin = long },
		"large metadata": func(b *memgate.Record) { b.Metadata = map[string]any{"k": strings.Repeat("x", 256<<10)} },
		"deep metadata":  func(b *memgate.Record) { b.Metadata = nested(17) },
		"many sources":   func(b *memgate.Record) { b.Sources = slices.Repeat([]memgate.Hit{{Trust: trust.Owner}}, 1001) },
	})
	r.refused("a long author", r.try(s, long, r.record("x", "")), memgate.ErrInvalid)
	for _, limit := range []int{-1, 1001} {
		r.refused(fmt.Sprint("Limit ", limit), errOf(s.Search(r.ctx, memgate.Query{Vector: query, Limit: limit})), memgate.ErrInvalid)
	}
	large := filter.Or(slices.Repeat([]filter.Expr{filter.Eq("a", 1)}, 1000)...)
	r.allRefused("a filter of 1,001 nodes", r.reads(r.ctx, s, memgate.Selection{Where: large}), memgate.ErrInvalid)
	r.expect(s, ranks{})
}

func atLimits(r *run) {
	s, _ := r.store()
	long := strings.Repeat("é", 512)
	large := memgate.Record{ID: long, Origin: long, Text: strings.Repeat("x", 1<<20), Vector: r.vector(),
		Metadata: map[string]any{"k": strings.Repeat("y", 256<<10-1)}}
	deep := r.record("deep", "")
	deep.Metadata = nested(16)
	for i := range 1000 {
		deep.Sources = append(deep.Sources, memgate.Hit{ID: fmt.Sprint(i), Trust: trust.Owner})
	}
	r.put(s, long, large, deep)
	for _, rec := range []memgate.Record{large, deep} {
		h := r.hit(s, rec.ID)
		same(r, "a record at the limits", []any{h.Text, h.Origin, h.Metadata, len(h.Provenance.Sources), h.Trust},
			[]any{rec.Text, rec.Origin, rec.Metadata, min(len(rec.Sources), 32), trust.Unclassified})
	}
	leaves := []filter.Expr{memgate.ByOrigin(long)}
	for i := range 998 {
		leaves = append(leaves, filter.Eq("k", i))
	}
	r.expectWhere(s, memgate.Selection{Where: filter.Or(leaves...)}, []string{long, "deep"}, long)
	r.expectWhere(s, memgate.Selection{Where: filter.Eq("k", large.Metadata["k"])}, []string{long, "deep"}, long)
}

func longBatches(r *run) {
	s, _ := r.store()
	records := make([]memgate.Record, 2300)
	for i := range records {
		records[i] = memgate.Record{Text: "x", Vector: r.vector()}
	}
	ids, err := s.Put(r.ctx, records...)
	r.must(err)
	hits, err := s.Get(r.ctx, memgate.Selection{MinTrust: trust.Trusted}, ids...)
	r.must(err)
	same(r, "the ids from Get", r.names(hits), ids)
	same(r, "the ids from List", slices.Sorted(slices.Values(r.names(r.list(s, memgate.Selection{MinTrust: trust.Trusted})))), slices.Sorted(slices.Values(ids)))
	hits, err = s.Search(r.ctx, memgate.Query{Vector: query, Limit: 1000, MinTrust: trust.Trusted})
	r.must(err)
	r.check(len(hits) == 1000, "a search for 1,000 returned %d", len(hits))
	r.must(s.Delete(r.ctx, ids[1:]...))
	r.expect(s, ranks{ids[0]: trust.Trusted})
}
