package conformance

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

func byLabel(r *run) {
	s, _ := r.store()
	want := ranks{}
	for _, l := range trust.Levels() {
		r.put(s, "", r.record(string(l), l))
		want[string(l)] = l
	}
	r.expect(s, want)
}

func byAuthor(r *run) {
	s, _ := r.store()
	want := ranks{"stranger": trust.Unclassified}
	r.put(s, "stranger", r.record("stranger", ""))
	for _, l := range trust.Levels() {
		author := "@the " + string(l)
		r.must(s.SetTier(r.ctx, author, l))
		r.put(s, author, r.record(string(l), ""))
		want[string(l)] = l
	}
	r.expect(s, want)
}

func labelAndAuthor(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"ann": trust.Owner})
	r.put(s, "ann", r.record("high", trust.Owner), r.record("low", trust.Trusted))
	r.expect(s, ranks{"high": trust.Owner, "low": trust.Trusted})
	r.setTiers(s, ranks{"ann": trust.PeerTrusted})
	r.expect(s, ranks{"high": trust.PeerTrusted, "low": trust.Trusted})
	r.setTiers(s, ranks{"ann": trust.System})
	r.expect(s, ranks{"high": trust.Owner, "low": trust.Trusted})
}

// underEachLegacyTrust checks a collection that also holds the fixed records.
func (r *run) underEachLegacyTrust(collection string, legacy []string, fixed ranks) {
	for _, l := range trust.Levels() {
		want := maps.Clone(fixed)
		for _, name := range legacy {
			want[name] = l
		}
		r.expect(r.open(collection, memgate.Options{LegacyTrust: l}), want)
	}
}

func noLabel(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("no trust key", map[string]any{"topic": "x"}))
	legacy := []string{"no trust key"}
	bare := r.foreign("no document or metadata", nil)
	textless := r.foreign("no document", map[string]any{"topic": "x"})
	bare.Text, textless.Text = "", ""
	for _, row := range []Row{
		r.foreign("null metadata", nil), r.foreign("empty metadata", map[string]any{}), bare, textless,
		r.foreign("a null label", map[string]any{"trust": nil}),
	} {
		if r.seedIfSupported(name, r.name(row.ID), row) {
			legacy = append(legacy, r.name(row.ID))
		}
	}
	r.underEachLegacyTrust(name, legacy, ranks{})

	s := r.open(name, memgate.Options{})
	r.put(s, "", r.record("poison", trust.Untrusted))
	r.must(s.Prepare(r.ctx))
	r.underEachLegacyTrust(name, legacy, ranks{"poison": trust.Untrusted})

	name = r.collection()
	if r.seedIfSupported(name, "an empty list", r.foreign("an empty list", map[string]any{"trust": []any{}})) {
		r.underEachLegacyTrust(name, []string{"an empty list"}, ranks{})
	}
}

func plainLabels(r *run) {
	name, want := r.collection(), ranks{}
	var rows []Row
	for _, l := range trust.Levels() {
		rows = append(rows, r.foreign(string(l), map[string]any{"trust": string(l), "authored_by": "revoked"}))
		want[string(l)] = l
	}
	r.seed(name, rows...)
	s := r.open(name, memgate.Options{})
	r.setTiers(s, ranks{"revoked": trust.Untrusted}) // with no stamp, only the label counts
	r.expect(s, want)
	r.put(s, "", r.record("stamped", trust.Owner))
	want["stamped"] = trust.Owner
	r.expect(s, want)
}

func unknownTextLabels(r *run) {
	name, want := r.collection(), ranks{}
	rows := []Row{r.foreign("legacy", nil)}
	for _, label := range []string{"", " ", "TRUSTED", "not trusted", " trusted ", "trusted!", "trusted\n", "bogus", "the", "by-author"} {
		fixture := fmt.Sprintf("the label %q", label)
		rows = append(rows, r.foreign(fixture, map[string]any{"trust": label}))
		want[fixture] = trust.Untrusted
	}
	r.seed(name, rows...)
	r.underEachLegacyTrust(name, []string{"legacy"}, want)
}

func unknownTypes(r *run) {
	for _, label := range []any{int64(8), true, []any{"trusted"}, map[string]any{"level": "system"}} {
		name, fixture := r.collection(), fmt.Sprintf("the label %v", label)
		if r.seedIfSupported(name, fixture, r.foreign(fixture, map[string]any{"trust": label})) {
			r.seed(name, r.foreign("legacy", nil))
			r.underEachLegacyTrust(name, []string{"legacy"}, ranks{fixture: trust.Untrusted})
		}
	}
}

func unknownStamps(r *run) {
	s, name := r.store()
	want := ranks{"intact": trust.System}
	r.put(s, "", r.record("intact", trust.System))
	damage := map[string]any{stamp.KeyVersion: stamp.ExpiringFormat + 1, stamp.KeyLineage: "{", stamp.KeyExtra: "[", stamp.KeyQuarantine: "?", stamp.KeyDigest: "md5:00"}
	for _, key := range slices.Sorted(maps.Keys(damage)) {
		r.put(s, "", r.record(key, trust.System))
		r.tamper(name, key, func(row *Row) { row.Metadata[key] = damage[key] })
		want[key] = trust.Untrusted
	}
	r.expect(s, want)
}

func setTier(r *run) {
	s, name := r.store()
	r.put(s, "ann", r.record("note", ""))
	before := r.stored(name, "note")
	same[any](r, "the stored label", before.Metadata["trust"], "by-author")
	r.expect(s, ranks{"note": trust.Unclassified})
	for _, tier := range []trust.Level{trust.Owner, trust.Untrusted, trust.PeerTrusted} {
		r.setTiers(s, ranks{"ann": tier, "Ann": trust.System, "ann ": trust.System})
		r.expect(s, ranks{"note": tier})
	}
	same(r, "the row after SetTier", r.stored(name, "note"), before)
	tiers, err := s.Identities(r.ctx)
	r.must(err)
	same(r, "Identities", tiers, ranks{"ann": trust.PeerTrusted, "Ann": trust.System, "ann ": trust.System})
}

func tiersAcrossStores(r *run) {
	const refresh = 20 * time.Millisecond
	operator, _ := r.store()
	reader := r.open(r.collection(), memgate.Options{IdentityRefresh: refresh})
	r.put(reader, "ann", r.record("note", ""))
	for _, tier := range []trust.Level{trust.Owner, trust.Untrusted} {
		r.setTiers(operator, ranks{"ann": tier})
		time.Sleep(refresh)
		r.expect(reader, ranks{"note": tier})
	}
}

func manyIdentities(r *run) {
	tiers := []trust.Level{trust.Owner, trust.External, trust.Untrusted}
	rows := make([]driver.Row, 10_000)
	for i := range rows {
		rows[i] = identity.Row(fmt.Sprint("author ", i), tiers[i%3], stamp.Signer{})
		rows[i].Fresh = true
	}
	directory := r.raw(r.identities)
	r.must(directory.Prepare(r.ctx, identity.Schema))
	r.must(directory.Put(r.ctx, append(rows, identity.TokenRow())))

	spy := r.spy()
	s := r.openOn(spy, r.collection(), memgate.Options{IdentityRefresh: time.Nanosecond})
	want := ranks{"stranger": trust.Unclassified}
	r.put(s, "stranger", r.record("stranger", ""))
	for i := 0; i < len(rows); i += 700 {
		author := fmt.Sprint("author ", i)
		r.put(s, author, r.record(author, ""))
		want[author] = tiers[i%3]
	}
	r.expect(s, want)
	clear(spy.rowsRead)
	r.hit(s, "stranger")
	r.check(spy.rowsRead[r.identities] == 1, "checking an unchanged directory read %d rows, want 1", spy.rowsRead[r.identities])
}

// tierHints has another store change one tier among many.
func tierHints(r *run) {
	operator, name := r.store()
	tiers := ranks{}
	for i := range 300 {
		tiers[fmt.Sprint("author ", i)] = trust.Owner
	}
	r.must(operator.SetTiers(r.ctx, tiers))
	r.put(operator, "author 1", r.record("note", ""))
	spy := r.spy()
	reader := r.openOn(spy, name, memgate.Options{IdentityRefresh: time.Nanosecond})
	same(r, "the trust after SetTiers", r.hit(reader, "note").Trust, trust.Owner)

	clear(spy.rowsRead)
	r.setTiers(operator, ranks{"author 1": trust.External, "author 2": trust.Untrusted})
	same(r, "the trust after SetTier", r.hit(reader, "note").Trust, trust.External)
	directory := r.raw(r.identities)
	if lags := directory.Info.ScansMayLag; lags == nil || !lags() {
		r.check(spy.rowsRead[r.identities] <= 3, "two changes made the reader read %d identities", spy.rowsRead[r.identities])
	}

	// A stored token may have no hint, and the next change must not hide that.
	r.must(directory.Put(r.ctx, []driver.Row{identity.Row("author 1", trust.Untrusted, stamp.Signer{}), identity.TokenRow()}))
	r.setTiers(operator, ranks{"author 3": trust.Self})
	same(r, "the trust after a change that left no hint", r.hit(reader, "note").Trust, trust.Untrusted)
	r.refused("SetTiers with a bad level", operator.SetTiers(r.ctx, ranks{"author 1": trust.Owner, "z": "boss"}), memgate.ErrInvalid)
	same(r, "the trust after a refused SetTiers", r.hit(reader, "note").Trust, trust.Untrusted)
}
