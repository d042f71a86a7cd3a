// Package family is the graph of which rows were made from which. Edits can
// give it cycles.
package family

const (
	up = iota
	down
)

// Tree holds each id once, and four bytes for each end of a link. The zero value is empty.
type Tree struct {
	index map[string]int32
	ids   []string
	links [][2][]int32 // by node, then by direction
}

// Link records that child was made from parent.
func (t *Tree) Link(parent, child string) {
	p, c := t.node(parent), t.node(child)
	t.links[p][down] = append(t.links[p][down], c)
	t.links[c][up] = append(t.links[c][up], p)
}

func (t *Tree) node(id string) int32 {
	n, known := t.index[id]
	if !known {
		if t.index == nil {
			t.index = map[string]int32{}
		}
		n = int32(len(t.ids)) //nolint:gosec // memory runs out first
		t.index[id], t.ids, t.links = n, append(t.ids, id), append(t.links, [2][]int32{})
	}
	return n
}

// Has reports whether id is at either end of a link.
func (t *Tree) Has(id string) bool {
	_, known := t.index[id]
	return known
}

// Descendants returns what was made from ids through any number of steps, less ids.
func (t *Tree) Descendants(ids ...string) []string { return t.walk(down, ids) }

// Ancestors returns what id was made from through any number of steps, less id.
func (t *Tree) Ancestors(id string) []string { return t.walk(up, []string{id}) }

func (t *Tree) walk(direction int, from []string) (reached []string) {
	seen := map[int32]bool{}
	var queue []int32
	for _, id := range from {
		if n, known := t.index[id]; known {
			seen[n], queue = true, append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, n := range t.links[queue[0]][direction] {
			if !seen[n] {
				seen[n], queue, reached = true, append(queue, n), append(reached, t.ids[n])
			}
		}
	}
	return reached
}
