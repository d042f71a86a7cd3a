package native

import (
	"slices"

	"github.com/memgate/memgate/filter"
)

// Parts returns filters that together match at least what where does. Each either names
// its rows, for [Builder.NamedRows], or is short enough to be sent beside scope, as
// far as where can be split. Most filters are their own only part.
func Parts(scope, where filter.Expr) []filter.Expr {
	whole, extent := weigh(where)
	taken, _ := weigh(scope)
	room := size{MaxLeaves, MaxValues}.less(taken.size)
	if extent != filter.Some || !whole.needsSplit(room) {
		return []filter.Expr{where}
	}
	return exprs(whole.split(room))
}

// A size is what a filter takes of the room in a request.
type size struct{ leaves, values int }

func (s size) plus(o size) size { return size{s.leaves + o.leaves, s.values + o.values} }
func (s size) fits(o size) bool { return s.leaves <= o.leaves && s.values <= o.values }

// less leaves at least a quarter, or a filter would have very many parts.
func (s size) less(o size) size {
	return size{max(s.leaves-o.leaves, s.leaves/4, 1), max(s.values-o.values, s.values/4, 1)}
}

// A part is a filter with its negations pushed down to the leaves.
type part struct {
	expr filter.Expr
	size
	// named says that it matches only rows that it names, and names that it has such a test somewhere.
	named, names bool

	list     *filter.Leaf // if it is a test for one of some values
	deep     bool
	children []part
	or       bool
}

func weigh(e filter.Expr) (part, filter.Extent) {
	return filter.Translate(e, filter.Translator[part]{
		Leaf: func(l filter.Leaf) (part, filter.Extent) { return leafPart(l, false), filter.Some },
		Deep: func(l filter.Leaf) (part, filter.Extent) { return leafPart(l, true), filter.Some },
		And:  func(children ...part) part { return join(false, children) },
		Or:   func(children ...part) part { return join(true, children) },
	})
}

func leafPart(l filter.Leaf, deep bool) part {
	p := part{expr: l.Expr(), size: size{1, len(l.Values)}, deep: deep}
	if deep {
		p.expr = filter.Deep(p.expr)
	}
	if l.Op == filter.OpIn && !l.Not {
		p.list = &l
		p.named = l.Key == FactID || l.Key == FactRow
		p.names = p.named
	}
	return p
}

func join(or bool, children []part) part {
	p := part{expr: filter.And(exprs(children)...), children: children, or: or}
	named := 0
	for _, c := range children {
		p.size, p.names = p.plus(c.size), p.names || c.names
		if c.named {
			named++
		}
	}
	p.named = named > 0
	if or {
		p.expr, p.named = filter.Or(exprs(children)...), named == len(children)
	}
	return p
}

func exprs(parts []part) []filter.Expr {
	all := make([]filter.Expr, len(parts))
	for i, p := range parts {
		all[i] = p.expr
	}
	return all
}

func (p part) needsSplit(room size) bool { return !p.named && (p.names || !p.fits(room)) }

func (p part) split(room size) (parts []part) {
	switch {
	case !p.needsSplit(room):
	case p.list != nil:
		for values := range slices.Chunk(p.list.Values, room.values) {
			parts = append(parts, leafPart(filter.Leaf{Op: filter.OpIn, Key: p.list.Key, Values: values}, p.deep))
		}
		return parts
	case p.or:
		for _, c := range p.children {
			parts = append(parts, c.split(room)...)
		}
		return pack(parts, room)
	case len(p.children) > 0:
		return p.splitOneChild(room)
	}
	return []part{p}
}

// pack joins alternatives for as long as they fit, and all of those that name their rows.
func pack(alternatives []part, room size) (parts []part) {
	var named, group []part
	var used size
	for _, a := range alternatives {
		if a.named {
			named = append(named, a)
			continue
		}
		if len(group) > 0 && !used.plus(a.size).fits(room) {
			parts, group, used = append(parts, join(true, group)), nil, size{}
		}
		group, used = append(group, a), used.plus(a.size)
	}
	for _, rest := range [][]part{group, named} {
		if len(rest) > 0 {
			parts = append(parts, join(true, rest))
		}
	}
	return parts
}

// splitOneChild splits the child of an And that gives the most parts. Each comes
// before the other children, since what does not fit in a request is its end.
func (p part) splitOneChild(room size) []part {
	best := []part{p}
	for i, c := range p.children {
		pieces := c.split(room.less(size{p.leaves - c.leaves, p.values - c.values}))
		if len(pieces) <= len(best) {
			continue
		}
		others := slices.Delete(slices.Clone(p.children), i, i+1)
		for n, piece := range pieces {
			pieces[n] = join(false, append([]part{piece}, others...))
		}
		best = pieces
	}
	return best
}
