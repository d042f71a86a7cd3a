// Package graph holds links in memory, and walks them.
package graph

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Graph is which versions were made from which. Its nodes are the refs that its links have.
type Graph struct {
	links    map[stamp.Key][]stamp.Link // by the version that they are of
	refs     []stamp.Ref                // by node; one with no id only passes links on
	children [][]int
	nodes    map[stamp.Ref]int

	first     map[stamp.Key]int // of each version's nodes
	byID      map[stamp.Key][]int
	byLife    map[stamp.Key][]int
	readAt    map[stamp.Key][]int // those of byID that are a reading of another program's row
	places    map[string]map[int][]int
	unchained map[string]bool // the conversations with new places
}

// New returns a graph with no links.
func New() *Graph {
	return &Graph{
		links: map[stamp.Key][]stamp.Link{}, nodes: map[stamp.Ref]int{}, first: map[stamp.Key]int{},
		byID: map[stamp.Key][]int{}, byLife: map[stamp.Key][]int{}, readAt: map[stamp.Key][]int{},
		places: map[string]map[int][]int{}, unchained: map[string]bool{},
	}
}

// IsReading reports whether ref is another program's row as it was at one time.
// What reaches it does not reach that row at other times.
func IsReading(ref stamp.Ref) bool { return ref.Version.Foreign() && ref.Time != 0 }

func (g *Graph) newNode(ref stamp.Ref) int {
	g.refs = append(g.refs, ref)
	g.children = append(g.children, nil)
	return len(g.refs) - 1
}

func (g *Graph) node(ref stamp.Ref) int {
	if n, known := g.nodes[ref]; known {
		return n
	}
	n := g.newNode(ref)
	g.nodes[ref] = n
	g.byID[ref.At] = append(g.byID[ref.At], n)
	g.byLife[ref.Version.Life()] = append(g.byLife[ref.Version.Life()], n)
	switch first, known := g.first[ref.Version.Key()]; {
	case IsReading(ref):
		g.readAt[ref.At] = append(g.readAt[ref.At], n)
	case known: // one version can be in two collections, or be known with more or less detail
		g.join(first, n)
		g.join(n, first)
	default:
		g.first[ref.Version.Key()] = n
	}
	return n
}

func (g *Graph) join(parent, child int) { g.children[parent] = append(g.children[parent], child) }

// IsEmpty reports whether the graph has no links.
func (g *Graph) IsEmpty() bool { return len(g.links) == 0 }

// Add takes in a link, and reports whether it is new.
func (g *Graph) Add(link stamp.Link) bool {
	if slices.ContainsFunc(g.LinksOf(link.Of.Version), func(known stamp.Link) bool { return reflect.DeepEqual(known, link) }) {
		return false
	}
	key := link.Of.Version.Key()
	g.links[key] = append(g.links[key], link)
	child := g.node(link.Of)
	for _, ref := range link.From {
		g.join(g.node(ref), child)
	}
	for _, p := range link.Places {
		if g.places[p.Conversation] == nil {
			g.places[p.Conversation] = map[int][]int{}
		}
		g.places[p.Conversation][p.N] = append(g.places[p.Conversation][p.N], child)
		g.unchained[p.Conversation] = true
	}
	return true
}

// chain joins each write of an old conversation to those before it.
func (g *Graph) chain() {
	for _, conversation := range slices.Sorted(maps.Keys(g.unchained)) {
		var before []int
		for _, n := range slices.Sorted(maps.Keys(g.places[conversation])) {
			junction := g.newNode(stamp.Ref{})
			for _, parent := range before {
				g.join(parent, junction)
			}
			before = g.places[conversation][n]
			g.children[junction] = slices.Clone(before)
		}
	}
	clear(g.unchained)
}

// LinksOf returns the links of a version.
func (g *Graph) LinksOf(v stamp.Version) []stamp.Link { return g.links[v.Key()] }

// Ceiling returns the highest that a version could rank when it was written, or "".
func (g *Graph) Ceiling(v stamp.Version) trust.Level {
	if links := g.LinksOf(v); len(links) > 0 {
		return links[0].Ceiling
	}
	return ""
}

// Refs yields the records' versions that the links have.
func (g *Graph) Refs() iter.Seq[stamp.Ref] {
	return func(yield func(stamp.Ref) bool) {
		for _, ref := range g.refs {
			if ref.ID != "" && !yield(ref) {
				return
			}
		}
	}
}

// InLife returns the refs that the links have of a life.
func (g *Graph) InLife(life stamp.Key) (refs []stamp.Ref) {
	for _, n := range g.byLife[life] {
		refs = append(refs, g.refs[n])
	}
	return refs
}

// Past returns what the links know of an id.
func (g *Graph) Past(at stamp.Key) (past policy.Past) {
	for _, n := range g.byID[at] {
		ref := g.refs[n]
		past.Versions = append(past.Versions, ref)
		for _, link := range g.LinksOf(ref.Version) {
			if !link.Update || len(link.From) == 0 || link.From[0].Version.Life() == ref.Version.Life() {
				continue
			}
			if past.UpdatedFrom == nil {
				past.UpdatedFrom = map[stamp.Key][]stamp.Version{}
			}
			past.UpdatedFrom[ref.Version.Life()] = append(past.UpdatedFrom[ref.Version.Life()], link.From[0].Version.WholeLife())
		}
	}
	return past
}
