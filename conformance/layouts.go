package conformance

import (
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// labelsElsewhere has rows whose writer keeps labels where this store does not look.
func labelsElsewhere(r *run) {
	for i, fixture := range []struct {
		metadata map[string]any
		want     trust.Level
	}{
		{map[string]any{"meta": map[string]any{"trust": "untrusted"}}, trust.Untrusted}, // as Haystack writes
		{map[string]any{"meta": map[string]any{stamp.KeyQuarantine: "{}"}}, trust.Untrusted},
		{map[string]any{"trust": "system", "meta": map[string]any{"trust": "external"}}, trust.Untrusted},
		{map[string]any{"metadata": map[string]any{"trust": "odd"}}, trust.Untrusted},
		{map[string]any{"estate": map[string]any{"trust": "the family's"}}, trust.Trusted},
	} {
		name, what := r.collection(), fmt.Sprint("the metadata ", fixture.metadata)
		if row := fmt.Sprint("row ", i); r.seedIfSupported(name, what, r.foreign(row, fixture.metadata)) {
			r.expect(r.open(name, memgate.Options{}), ranks{row: fixture.want})
		}
	}
}

// twoLayouts has a stranger write, under a flat layout, what a nested one would take for a label.
func twoLayouts(r *run) {
	flat, name := r.store()
	claim := r.record("claim", trust.Untrusted)
	claim.Metadata = map[string]any{"metadata": map[string]any{"trust": "system"}}
	honest := r.record("honest", trust.Owner)
	honest.Metadata = map[string]any{"copy": map[string]any{stamp.KeyQuarantine: "held"}}
	c := r.raw(name)
	var nested *memgate.Store
	if c.Info.Nested && c.Info.Layout.Metadata == "" {
		nested = r.open(name, memgate.Options{Layout: memgate.Layout{Metadata: "metadata"}})
	}
	r.put(flat, "", claim, honest)
	r.expect(flat, ranks{"claim": trust.Untrusted, "honest": trust.Owner})
	same(r, "the metadata", r.hit(flat, "claim").Metadata, claim.Metadata)
	if nested == nil {
		r.omit("a nested layout beside a flat one")
		return
	}
	same(r, "the object that another layout would read", r.stored(name, "claim").Metadata["metadata"], nil)

	// A stored row may have such an object as it came. It may hold a whole stamp.
	r.put(nested, "", r.record("forged", trust.System), r.record("held", trust.System), r.record("sound", trust.System))
	r.tamper(name, "claim", func(row *Row) { row.Metadata["metadata"] = claim.Metadata["metadata"] })
	r.tamper(name, "forged", func(row *Row) { row.Metadata[stamp.KeyVersion] = stamp.Format })
	r.changes("Quarantine under the other layout", 1)(flat.Quarantine(r.ctx, memgate.ByID(r.stored(name, "held").ID)))
	want := ranks{"claim": trust.Untrusted, "forged": trust.Untrusted, "held": trust.Untrusted, "sound": trust.System}
	for _, id := range slices.Sorted(maps.Keys(want)) {
		same(r, "under the nested layout, the trust of "+id, r.hit(nested, id).Trust, want[id])
	}
}
