package graph

import (
	"iter"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// madeFrom yields the nodes that were made from n directly.
func (g *Graph) madeFrom(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, child := range g.children[n] {
			if !yield(child) {
				return
			}
		}
		ref := g.refs[n]
		if IsReading(ref) {
			return
		}
		for _, reading := range g.readAt[ref.At] {
			if policy.Follows(g.refs[reading], ref.Time) && !yield(reading) {
				return
			}
		}
	}
}

// taken returns, for each root, the nodes that it takes by itself.
func (g *Graph) taken(roots []stamp.Root) [][]int {
	var candidates []int
	for _, root := range roots {
		candidates = append(candidates, g.byID[root.At]...)
		for _, v := range root.Takes {
			candidates = append(candidates, g.byLife[v.Life()]...)
		}
	}
	index := policy.NewRoots(roots)
	taken := make([][]int, len(roots))
	for _, n := range policy.Distinct(candidates) {
		for _, i := range index.Taking(g.refs[n]) {
			taken[i] = append(taken[i], n)
		}
	}
	return taken
}

// Walk returns, for each root, the versions that it takes and those that were made
// from them. It lists a version under its first few roots alone, up to most, so it
// takes time in proportion to the graph however many roots there are.
func (g *Graph) Walk(roots []stamp.Root, most int) [][]stamp.Ref {
	g.chain()
	type visits struct{ count, lastRoot int }
	visited := map[int]visits{}
	reached := make([][]stamp.Ref, len(roots))
	for i, queue := range g.taken(roots) {
		for ; len(queue) > 0; queue = queue[1:] {
			n := queue[0]
			// Whatever is below a node that has had enough visits has had enough too.
			v := visited[n]
			if v.count == most || v.count > 0 && v.lastRoot == i {
				continue
			}
			visited[n] = visits{v.count + 1, i}
			if g.refs[n].ID != "" {
				reached[i] = append(reached[i], g.refs[n])
			}
			queue = slices.AppendSeq(queue, g.madeFrom(n))
		}
	}
	return reached
}

// Groups returns what Walk has found as the groups of a case.
func Groups(roots []stamp.Root, reached [][]stamp.Ref) []stamp.Group {
	groups := make([]stamp.Group, len(roots))
	for i, root := range roots {
		groups[i].Root = root
		for _, ref := range reached[i] {
			if NeedsListing(root, ref) {
				groups[i].Members = append(groups[i].Members, ref.Member())
			}
		}
	}
	return groups
}

// NeedsListing reports whether a case must list a version that root reaches, in order to know it again.
func NeedsListing(root stamp.Root, ref stamp.Ref) bool {
	named := slices.Contains(root.Takes, ref.Version) || slices.Contains(root.Takes, ref.Version.WholeLife())
	return !IsReading(ref) && (!named || ref.At != root.At || ref.Time < root.Since)
}

// Ancestry walks a graph backwards, and comes to each version once. The graph must not change meanwhile.
type Ancestry struct {
	g       *Graph
	parents [][]int
	visited map[int]bool
}

// Ancestry returns a walk that has come to nothing yet.
func (g *Graph) Ancestry() *Ancestry {
	g.chain()
	a := &Ancestry{g: g, parents: make([][]int, len(g.refs)), visited: map[int]bool{}}
	for n := range g.refs {
		for child := range g.madeFrom(n) {
			a.parents[child] = append(a.parents[child], n)
		}
	}
	return a
}

// Of returns the versions that ref was made from, and ref, but for those that it has returned before.
func (a *Ancestry) Of(ref stamp.Ref) (found []stamp.Ref) {
	g := a.g
	var queue []int
	if n, known := g.first[ref.Version.Key()]; known {
		queue = append(queue, n)
	}
	for _, n := range g.byID[ref.At] {
		if !IsReading(g.refs[n]) && policy.Follows(ref, g.refs[n].Time) {
			queue = append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !a.visited[n] {
			a.visited[n] = true
			found = append(found, g.refs[n])
			queue = append(queue, a.parents[n]...)
		}
	}
	return found
}
