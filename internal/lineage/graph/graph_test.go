package graph_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/policy/policytest"
	"github.com/memgate/memgate/internal/stamp"
)

func version(id string, time int64) stamp.Ref {
	ref := policytest.Home.Unknown(stamp.Source{ID: id}, time)
	ref.Version = stamp.OldVersion(stamp.KeyOf(id))
	return ref
}

func link(g *graph.Graph, of stamp.Ref, from ...stamp.Ref) { g.Add(stamp.Link{Of: of, From: from}) }

func ids(refs []stamp.Ref) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, ref.ID)
	}
	slices.Sort(ids)
	return ids
}

func wantReach(t *testing.T, g *graph.Graph, from stamp.Ref, want ...string) {
	t.Helper()
	if got := ids(g.Walk([]stamp.Root{policy.RootOnVersion(from)}, 1)[0]); !slices.Equal(got, want) {
		t.Errorf("%s reaches %q, want %q", from.ID, got, want)
	}
}

func TestAWalkEndsOnACycle(t *testing.T) {
	g, a, b := graph.New(), version("a", 1), version("b", 1)
	link(g, a, b)
	link(g, b, a)
	link(g, version("c", 1), b)
	wantReach(t, g, a, "a", "b", "c")
}

func TestAnotherProgramsRowFollowsOnlyTheVersionsBeforeIt(t *testing.T) {
	g, node := graph.New(), version("node", 10)
	link(g, node, version("page", 1))
	link(g, version("before", 6), policytest.Home.Unknown(node.Source, 5))
	link(g, version("after", 21), policytest.Home.Unknown(node.Source, 20))
	wantReach(t, g, version("page", 1), "after", "node", "node", "page")
}

func TestOldPlacesAreChainedAcrossGaps(t *testing.T) {
	g := graph.New()
	for _, n := range []int{7, 1, 4} {
		g.Add(stamp.Link{Of: version(fmt.Sprint(n), 1), Places: []stamp.Place{{Conversation: "c", N: n}}})
	}
	wantReach(t, g, version("4", 1), "4", "7")
	g.Add(stamp.Link{Of: version("2", 1), Places: []stamp.Place{{Conversation: "c", N: 2}}})
	wantReach(t, g, version("1", 1), "1", "2", "4", "7")
}

func TestAChainOfRootsIsListedInLinearSpace(t *testing.T) {
	const length, most = 500, 3
	g, roots := graph.New(), []stamp.Root{}
	for i := range length {
		roots = append(roots, policy.RootOnVersion(version(fmt.Sprint(i), 1)))
		link(g, version(fmt.Sprint(i+1), 1), version(fmt.Sprint(i), 1))
	}
	// The first version has one root, and the second two.
	if got, want := len(slices.Concat(g.Walk(roots, most)...)), most*(length+1)-3; got != want {
		t.Errorf("the walk lists %d versions, want %d", got, want)
	}
}

func TestAnAncestryComesToEachVersionOnce(t *testing.T) {
	g, page, note := graph.New(), version("page", 1), version("note", 2)
	link(g, note, page)
	link(g, version("left", 3), note)
	link(g, version("right", 3), note)
	ancestry := g.Ancestry()
	left, right := ids(ancestry.Of(version("left", 3))), ids(ancestry.Of(version("right", 3)))
	if !slices.Equal(left, []string{"left", "note", "page"}) || !slices.Equal(right, []string{"right"}) {
		t.Errorf("got %q, and then %q", left, right)
	}
}
