package conformance

import (
	"bytes"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

func (r *run) export(s *memgate.Store, where filter.Expr) string {
	var out bytes.Buffer
	_, err := s.Export(r.ctx, &out, where)
	r.must(err)
	return out.String()
}

// imports checks what an import does, and its error.
func (r *run) imports(s *memgate.Store, file string, tiers bool, want memgate.ImportResult, wantErr error) {
	got, err := s.Import(r.ctx, strings.NewReader(file), &memgate.ImportOptions{Tiers: tiers})
	r.refused("Import", err, wantErr)
	same(r, "the result of Import", got, want)
}

// elsewhere opens a new collection that has no tiers yet. Stores that are opened later share its identities.
func (r *run) elsewhere(opts memgate.Options) *memgate.Store {
	r.newIdentities()
	return r.open(r.collection(), opts)
}

func exportRoundTrip(r *run) {
	for _, opts := range []memgate.Options{{}, sealedWith(newKey, oldKey)} {
		s := r.elsewhere(opts)
		name := r.made[len(r.made)-1]
		r.setTiers(s, ranks{"ann": trust.Owner, "eve": trust.Untrusted})
		r.tagged(s, "ann", "note", "", object{"n": int64(1), "f": 1.0, "nested": object{"a": []any{"x"}}})
		r.write(s, "ann", "summary", "", r.write(s, "", "held", trust.Owner))
		r.write(s, "eve", "revoked", "")
		r.write(s, "eve", "endorsed", "")
		r.write(s, "", "broken", trust.Owner)
		r.put(r.open(name, memgate.Options{}), "", r.record("unkeyed", trust.Owner))
		r.tamper(name, "broken", reword)
		r.seed(name, r.foreign("legacy", nil), r.foreign("held legacy", nil),
			r.foreign("labelled", object{"trust": "owner"}), r.foreign("unknown", object{"trust": "boss"}))
		r.changes("Quarantine", 3)(s.Quarantine(r.ctx, r.byName("held", "held legacy")))
		r.changes("Endorse", 1)(s.Endorse(r.ctx, r.byName("endorsed"), trust.Self))

		file, copied := r.export(s, filter.Expr{}), r.elsewhere(opts)
		r.imports(copied, file, true, memgate.ImportResult{Imported: 11, Tiers: 2}, nil)
		r.imports(copied, file, true, memgate.ImportResult{Skipped: 11}, nil)
		r.sameRecords(s, copied)
		for _, store := range []*memgate.Store{s, copied} {
			r.changes("Release", 3)(store.Release(r.ctx, r.byName("held", "held legacy")))
		}
		r.sameRecords(s, copied)
	}
}

func (r *run) sameRecords(s, copied *memgate.Store) {
	sorted := func(s *memgate.Store) []memgate.Hit {
		return slices.SortedFunc(slices.Values(r.list(s, memgate.Selection{Vectors: true})), func(a, b memgate.Hit) int { return strings.Compare(a.ID, b.ID) })
	}
	all, copies := sorted(s), sorted(copied)
	same(r, "the ids", r.names(copies), r.names(all))
	for i := range min(len(all), len(copies)) {
		want, got := all[i], copies[i]
		r.check(near(got.Vector, want.Vector), "the vector of %s has changed", want.ID)
		want.Vector, want.Provenance.Collection = got.Vector, got.Provenance.Collection
		if stamp.Version(want.Provenance.Version).Foreign() { // such a version is named after its row
			want.Provenance.Version = got.Provenance.Version
		}
		for i := range want.Provenance.Sources {
			want.Provenance.Sources[i].Collection = got.Provenance.Collection
		}
		same(r, "the copy of "+r.name(want.ID), got, want)
	}
}

func importEdits(r *run) {
	s := r.open(r.collection(), sealedWith(oldKey))
	r.setTiers(s, ranks{"temp": trust.External})
	r.write(s, "", "rule", trust.Owner)
	r.write(s, "", "poison", trust.Untrusted)
	file := r.export(s, filter.Expr{})

	edited := strings.NewReplacer(`"untrusted"`, `"system"`, `"external"`, `"system"`).Replace(file)
	copied := r.elsewhere(sealedWith(oldKey))
	r.imports(copied, edited, true, memgate.ImportResult{Imported: 1, Refused: 2}, memgate.ErrIncomplete)
	r.expect(copied, ranks{"rule": trust.Owner})
	r.imports(r.elsewhere(sealedWith(newKey)), file, true, memgate.ImportResult{Refused: 4}, memgate.ErrIncomplete)

	lines := strings.SplitAfter(file, "\n")
	r.imports(copied, strings.Join(lines[:2], ""), false, memgate.ImportResult{}, memgate.ErrIncomplete)
	r.imports(copied, lines[0]+lines[1]+lines[4], false, memgate.ImportResult{}, memgate.ErrIncomplete)
	r.imports(copied, strings.Join(lines[1:], ""), false, memgate.ImportResult{}, memgate.ErrInvalid)
	r.imports(copied, file, true, memgate.ImportResult{Imported: 1, Skipped: 1, Tiers: 1}, nil)
}

func importRanks(r *run) {
	name := r.collection()
	s := r.open(name, memgate.Options{LegacyTrust: trust.Untrusted})
	r.setTiers(s, ranks{"ann": trust.Owner, "eve": trust.Untrusted})
	r.write(s, "ann", "note", "")
	r.write(s, "eve", "revoked", "")
	r.seed(name, r.foreign("legacy", nil))
	file := r.export(s, filter.Expr{})

	// Without the tiers, and where legacy is trusted, two of them would rise.
	copied := r.elsewhere(memgate.Options{})
	r.imports(copied, file, false, memgate.ImportResult{Imported: 1, Refused: 2}, memgate.ErrIncomplete)
	r.setTiers(copied, ranks{"ann": trust.External})
	r.imports(copied, file, true, memgate.ImportResult{Imported: 1, Skipped: 1, Refused: 1, Tiers: 1}, memgate.ErrIncomplete)
	r.expect(copied, ranks{"note": trust.External, "revoked": trust.Untrusted})

	// An import seals nothing that had no seal.
	sealed := r.elsewhere(sealedWith(oldKey))
	r.imports(sealed, file, true, memgate.ImportResult{Imported: 3, Tiers: 2}, nil)
	r.expect(sealed, ranks{"note": trust.Untrusted, "revoked": trust.Untrusted, "legacy": trust.Untrusted})
}

func importQuarantines(r *run) {
	s, _ := r.store()
	r.write(s, "", "grandchild", trust.Owner, r.write(s, "", "child", trust.Owner, r.write(s, "", "source", trust.Owner)))
	file := r.export(s, filter.Expr{})
	r.must(s.Delete(r.ctx, "child", "grandchild"))
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, r.byName("source")))
	r.imports(s, file, false, memgate.ImportResult{Imported: 2, Skipped: 1}, nil)
	r.expect(s, ranks{"source": trust.Untrusted, "child": trust.Untrusted, "grandchild": trust.Untrusted})
	r.changes("Release", 3)(s.Release(r.ctx, r.byName("source")))
}
