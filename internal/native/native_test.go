package native_test

import (
	"bytes"
	"maps"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/policy/policytest"
	"github.com/memgate/memgate/internal/stamp"
)

// store returns a row that reads as r.
func store(codec *stamp.Codec, r *policy.Record) driver.Row {
	if r.State == stamp.Intact || r.State == stamp.Broken {
		row := codec.Encode(r.Record)
		if len(r.Lineage.Authors) > 0 { // an old endorsed row keeps its hint
			row.Fields[stamp.KeySources] = stamp.SourcesHash(r.Lineage.Authors)
		}
		if r.State == stamp.Broken {
			row.Fields["text"] = "reworded"
		}
		return row
	}
	row := driver.Row{ID: r.ID, Fields: maps.Clone(r.Metadata)}
	if r.Label != "" {
		row.Fields["trust"] = r.Label
	}
	return row
}

func TestTheFiltersSelectAllThatThePolicyAdmits(t *testing.T) {
	g, admitted, excluded := policytest.New(1), 0, 0
	for range 20_000 {
		rules, view := g.Rules(), g.View()
		b := native.Builder{Info: driver.Info{Layout: driver.Layout{Text: "text"}, BlindToMissing: g.OneIn(2)}}
		var keys [][]byte
		if rules.Seals {
			keys = [][]byte{bytes.Repeat([]byte{1}, 32)}
		}
		var err error
		if b.Codec, err = stamp.NewCodec(driver.Layout{}, b.Info, stamp.NewKeyring(keys), policy.StateOf); err != nil {
			t.Fatal(err)
		}
		row, minimum, tiers := store(b.Codec, g.Record()), view.Floor(g.Level()), rules.Tiers.(policytest.Tiers)
		if minimum == "untrusted" {
			continue // no gate is sent
		}
		// Another record, perhaps forged, suggests what to exclude.
		var learnt native.Exclusions
		learnt.Learn(rules, minimum, g.Record())
		directory := identity.NewTiers(tiers)
		gates := []filter.Expr{b.Label(rules, directory, minimum), learnt.Narrow(b.Whole(rules, directory, minimum, 1)), b.Whole(rules, directory, minimum, 3)}
		if native.NamesAuthors(directory, minimum, native.MaxAuthors) {
			gates = append(gates, b.Author(rules, directory, minimum))
		}
		for _, gate := range gates {
			selected := filter.And(gate, b.Where(native.Scope(view))).Match(row.Fields)
			switch admits := rules.MayRead(view, minimum, &b.Codec.Decode(row).Stored); {
			case admits && !selected:
				t.Fatalf("at %s under %+v, %v loses %v", minimum, rules, gate, row.Fields)
			case admits:
				admitted++
			case !selected:
				excluded++
			}
		}
	}
	if admitted < 500 || excluded < 500 {
		t.Errorf("the draws admitted %d rows and excluded %d", admitted, excluded)
	}
}
