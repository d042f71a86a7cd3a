package trust_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/memgate/memgate/trust"
)

func TestOrderAndWeights(t *testing.T) {
	table := map[trust.Level]struct {
		rank   int
		weight float64
	}{
		"system": {8, 1}, "repo-trusted": {7, 0.875}, "owner": {6, 0.75}, "self": {5, 0.625}, "peer-trusted": {4, 0.5},
		"internal-authored": {3, 0.375}, "trusted": {2, 0.375}, "external": {1, 0.25}, "unclassified": {1, 0.25}, "untrusted": {0, 0.125},
	}
	if len(trust.Levels()) != len(table) {
		t.Fatalf("there are %d levels", len(trust.Levels()))
	}
	for _, a := range trust.Levels() {
		if a.Weight() != table[a].weight {
			t.Errorf("%s weighs %v", a, a.Weight())
		}
		for _, b := range trust.Levels() {
			order := cmp.Compare(table[a].rank, table[b].rank)
			if a.Compare(b) != order || a.AtLeast(b) != (order >= 0) || table[a.Min(b)].rank != min(table[a].rank, table[b].rank) {
				t.Errorf("%s and %s are ordered wrongly", a, b)
			}
		}
	}
}

func TestUnknownLevelsFailClosed(t *testing.T) {
	for _, l := range []trust.Level{"", "System", " system", "by-author"} {
		if l.Valid() || l.AtLeast(trust.External) || trust.System.AtLeast(l) || trust.System.Min(l) != trust.Untrusted {
			t.Errorf("%q passes for a level", l)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", " ", "trustd", "peer_trusted", "not trusted", "by-author"} {
		if l, err := trust.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %q", text, l)
		}
	}
}

func ExampleParse() {
	level, err := trust.Parse(" Owner ")
	fmt.Println(level, err, level.AtLeast(trust.Trusted))
	// Output: owner <nil> true
}
