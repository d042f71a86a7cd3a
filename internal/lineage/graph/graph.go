// Package graph holds which rows were made from which. Edits can give it cycles.
package graph

import (
	"cmp"
	"maps"
	"slices"
)

// Graph holds each id once, and four bytes for each link. The zero value is empty.
type Graph struct {
	index    map[string]int32
	ids      []string // by node; "" for a junction, which only passes links on
	children [][]int32
}

func (g *Graph) add(id string) int32 {
	g.ids = append(g.ids, id)
	g.children = append(g.children, nil)
	return int32(len(g.ids) - 1) //nolint:gosec // memory runs out first
}

func (g *Graph) node(id string) int32 {
	n, known := g.index[id]
	if !known {
		if g.index == nil {
			g.index = map[string]int32{}
		}
		n = g.add(id)
		g.index[id] = n
	}
	return n
}

func (g *Graph) link(parent, child int32) { g.children[parent] = append(g.children[parent], child) }

// Link records that child was made from parent.
func (g *Graph) Link(parent, child string) { g.link(g.node(parent), g.node(child)) }

// Chain records that the ids of each group were made from those of the group before.
func (g *Graph) Chain(groups [][]string) {
	for i := 1; i < len(groups); i++ {
		junction := g.add("")
		for _, id := range groups[i-1] {
			g.link(g.node(id), junction)
		}
		for _, id := range groups[i] {
			g.link(junction, g.node(id))
		}
	}
}

// Has reports whether id is at either end of a link.
func (g *Graph) Has(id string) bool {
	_, known := g.index[id]
	return known
}

// walk visits what was made from ids, nearest first, and goes no further where
// visit returns false. visit must do so when it meets a node again.
func (g *Graph) walk(ids []string, visit func(n int32) bool) {
	var queue []int32
	for _, id := range ids {
		if n, known := g.index[id]; known {
			queue = append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, n := range g.children[queue[0]] {
			if visit(n) {
				queue = append(queue, n)
			}
		}
	}
}

// Children returns what was linked to id directly.
func (g *Graph) Children(id string) (children []string) {
	g.walk([]string{id}, func(n int32) bool {
		if g.ids[n] != "" {
			children = append(children, g.ids[n])
		}
		return g.ids[n] == ""
	})
	return children
}

// Below returns what was made from any of ids through one step or more.
func (g *Graph) Below(ids []string) map[string]bool {
	below, seen := map[string]bool{}, map[int32]bool{}
	g.walk(ids, func(n int32) bool {
		first := !seen[n]
		seen[n], below[g.ids[n]] = true, true
		return first
	})
	delete(below, "")
	return below
}

// Descendants is Below as a sorted list, less ids.
func (g *Graph) Descendants(ids []string) []string {
	below := g.Below(ids)
	for _, id := range ids {
		delete(below, id)
	}
	return slices.Sorted(maps.Keys(below))
}

// Spread hands the labels of each id in seeds to all that was made from it, and
// returns what each has been handed. None gets more than most, so it takes time
// in proportion to the graph however many seeds there are.
func (g *Graph) Spread(seeds map[string][]string, most int) map[string][]string {
	handed := map[int32][]string{}
	// In the labels' order, the result does not depend on how a backend names its rows.
	byLabels := func(a, b string) int { return cmp.Or(slices.Compare(seeds[a], seeds[b]), cmp.Compare(a, b)) }
	for _, id := range slices.SortedFunc(maps.Keys(seeds), byLabels) {
		for _, label := range seeds[id] {
			g.walk([]string{id}, func(n int32) bool {
				// Whatever is below a node that is full is full too.
				if len(handed[n]) == most || slices.Contains(handed[n], label) {
					return false
				}
				handed[n] = append(handed[n], label)
				return true
			})
		}
	}
	byID := make(map[string][]string, len(handed))
	for n, labels := range handed {
		byID[g.ids[n]] = labels
	}
	delete(byID, "")
	return byID
}
