package graph_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/lineage/graph"
)

// linked returns the graph of links that are written as "parent>child".
func linked(links ...string) *graph.Graph {
	g := &graph.Graph{}
	for _, link := range links {
		parent, child, _ := strings.Cut(link, ">")
		g.Link(parent, child)
	}
	return g
}

func wantIDs(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestTheZeroGraphIsEmpty(t *testing.T) {
	var g graph.Graph
	if g.Has("a") {
		t.Error("it has a node")
	}
	wantIDs(t, "children", g.Children("a"))
	wantIDs(t, "descendants", g.Descendants([]string{"a"}))
}

func TestLinksLeadOnlyFromParentToChild(t *testing.T) {
	g := linked("a>b", "a>c", "b>d", "c>d", "d>e", "x>y")
	wantIDs(t, "children of a", g.Children("a"), "b", "c")
	wantIDs(t, "descendants of a", g.Descendants([]string{"a"}), "b", "c", "d", "e")
	wantIDs(t, "descendants of e", g.Descendants([]string{"e"}))
	wantIDs(t, "descendants of c, d and x", g.Descendants([]string{"c", "d", "x"}), "e", "y")
	if !g.Has("a") || !g.Has("e") || g.Has("z") {
		t.Errorf("Has is %v for a root, %v for a leaf and %v for a stranger", g.Has("a"), g.Has("e"), g.Has("z"))
	}
}

func TestARecordInACycleIsBelowItself(t *testing.T) {
	g := linked("root>a", "a>b", "b>a")
	wantIDs(t, "below a", slices.Sorted(maps.Keys(g.Below([]string{"a"}))), "a", "b")
	wantIDs(t, "below the root", slices.Sorted(maps.Keys(g.Below([]string{"root"}))), "a", "b")
	wantIDs(t, "descendants of a", g.Descendants([]string{"a"}), "b")
}

func TestAChainLinksEachGroupToTheNext(t *testing.T) {
	var g graph.Graph
	g.Chain([][]string{{"a1", "a2"}, {"b1", "b2"}, {"c"}})
	wantIDs(t, "children of a2", g.Children("a2"), "b1", "b2")
	wantIDs(t, "descendants of a1", g.Descendants([]string{"a1"}), "b1", "b2", "c")
	wantIDs(t, "descendants of b1", g.Descendants([]string{"b1"}), "c")
}

func TestSpread(t *testing.T) {
	g := linked("a>c", "b>c", "c>d", "d>c", "b>e")
	g.Chain([][]string{{"e"}, {"f"}})
	seeds := map[string][]string{"a": {"2", "3"}, "b": {"1"}, "unlinked": {"0"}}
	for most, want := range map[int]map[string][]string{
		9: {"c": {"1", "2", "3"}, "d": {"1", "2", "3"}, "e": {"1"}, "f": {"1"}},
		// The order of the labels decides which are kept, not that of the ids.
		2: {"c": {"1", "2"}, "d": {"1", "2"}, "e": {"1"}, "f": {"1"}},
	} {
		got := g.Spread(seeds, most)
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("with at most %d labels: got %v, want %v", most, got, want)
		}
	}
}
