package conformance

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

var longAgo, farAhead = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC)

func (r *run) expiring(id string, label trust.Level, at time.Time, sources ...memgate.Hit) memgate.Record {
	record := r.record(id, label, sources...)
	record.Expires = at
	return record
}

func expiredIsMissing(r *run) {
	s, name := r.store()
	root := r.write(s, "", "root", trust.Owner)
	r.put(s, "", r.expiring("step", trust.Owner, farAhead, root), r.expiring("later", trust.Owner, farAhead),
		r.expiring("gone", trust.System, longAgo), r.expiring("freed", trust.System, longAgo), r.expiring("forged", trust.Owner, farAhead))
	step := r.hit(s, "step")
	r.write(s, "", "summary", trust.Owner, step)
	edit := step.Record()
	same(r, "the expiry of a hit's record", edit.Expires, farAhead)
	edit.Vector, edit.Expires, edit.Trust = r.vector(), longAgo, trust.Owner
	r.put(s, "", edit)
	r.put(s, "stranger", r.record("freed", ""))
	r.tamper(name, "forged", func(row *Row) { row.Metadata[stamp.KeyExpires] = farAhead.UnixMilli() + 1 })
	same(r, "the expiry of a broken stamp", r.hit(s, "forged").Expires, time.Time{})

	want := ranks{"root": trust.Owner, "later": trust.Owner, "summary": trust.Owner, "freed": trust.Unclassified, "forged": trust.Untrusted}
	left := slices.Sorted(maps.Keys(want))
	r.expect(s, want)
	r.expectWhere(s, memgate.Selection{}, append([]string{"gone", "step"}, left...), left...)
	paged, _ := r.pages(s, memgate.Selection{}, memgate.PageOptions{Limit: 2})
	same(r, "the pages", slices.Sorted(slices.Values(paged)), left)
	r.changes("Count", len(want))(s.Count(r.ctx, memgate.Selection{}))
	r.refused("an Update", s.Update(r.ctx, "gone", object{"a": "b"}), memgate.ErrNotFound)

	var export bytes.Buffer
	r.changes("Export", len(want))(s.Export(r.ctx, &export, everything))
	r.check(!strings.Contains(export.String(), "text of gone"), "the export has an expired record")
	copied, _ := r.store()
	r.must(errOf(copied.Import(r.ctx, &export, nil)))
	same(r, "the expiry after an import", r.hit(copied, "later").Expires, farAhead)

	r.changes("Sweep", 2)(s.Sweep(r.ctx))
	r.changes("a second Sweep", 0)(s.Sweep(r.ctx))
	r.changes("Quarantine through a swept step", 2)(s.Quarantine(r.ctx, memgate.ByID("root")))
	r.must(errOf(s.Endorse(r.ctx, memgate.ByID("later", "forged"), trust.Trusted)))
	same(r, "the expiries after Endorse", []time.Time{r.hit(s, "later").Expires, r.hit(s, "forged").Expires}, []time.Time{farAhead, {}})
}

func maxAge(r *run) {
	s, _ := r.store()
	chat := r.view(r.view(s, memgate.Scope{MaxAge: time.Hour}), memgate.Scope{MaxAge: 2 * time.Hour})
	soon := time.Now().Add(30 * time.Minute).Truncate(time.Millisecond).UTC()
	r.put(s, "", r.record("updated", ""), r.record("retagged", ""), r.record("reworded", ""))
	r.put(chat, "", r.record("plain", ""), r.expiring("long", "", farAhead), r.expiring("short", "", soon))
	r.must(chat.Update(r.ctx, "updated", object{"seen": true}))
	r.must(chat.Update(r.ctx, "short", object{"seen": true}))
	retagged, reworded := r.hit(s, "retagged").Record(), r.hit(s, "reworded").Record()
	retagged.Vector, reworded.Vector, reworded.Text = r.vector(), r.vector(), "another text"
	r.put(chat, "", retagged, reworded)
	for _, name := range []string{"plain", "long", "reworded"} {
		h := r.hit(s, name)
		same(r, "how long "+name+" lasts", h.Expires.Sub(h.Provenance.Time), time.Hour)
	}
	same(r, "the expiries that stay", []time.Time{r.hit(s, "short").Expires, r.hit(s, "updated").Expires, r.hit(s, "retagged").Expires}, []time.Time{soon, {}, {}})
	r.refused("a negative MaxAge", errOf(s.Restrict(memgate.Scope{MaxAge: -1})), memgate.ErrInvalid)
}

// floodOfExpired is past the most rows that a search drops.
func floodOfExpired(r *run) {
	s, name := r.store()
	r.put(s, "", r.record("lasting", ""), r.expiring("expiring", "", farAhead))
	r.flood(name, 20_000, func(int) stamp.Stamp {
		return stamp.Stamp{Label: string(trust.Trusted), Time: 1, Lineage: stamp.Lineage{Version: stamp.NewVersion(1), Expires: longAgo.UnixMilli()}}
	})
	for _, minimum := range []trust.Level{"", trust.Trusted} {
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, MinTrust: minimum})
		r.must(err)
		same(r, "the hits at MinTrust "+string(minimum), r.names(hits), []string{"lasting", "expiring"})
	}
}
