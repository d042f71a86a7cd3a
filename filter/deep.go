package filter

import (
	"math"
	"reflect"
	"slices"
	"strings"
)

// Deep matches as e does, but its tests look inside values. A test passes on a
// list if it passes on one element. A key with dots, such as doc.lang, also names
// the value of lang in the object doc. So Deep(Not(Eq("tags", "x"))) matches
// where tags neither is x nor holds it.
func Deep(e Expr) Expr {
	if e.n == nil || e.n.err != nil {
		return e
	}
	n := *e.n
	n.deep = true
	n.children = slices.Clone(n.children)
	for i, c := range n.children {
		n.children[i] = Deep(c)
	}
	return Expr{&n}
}

func (n *node) matchDeep(fields map[string]any) bool {
	reached := []any{fields[n.leaf.Key]}
	if strings.Contains(n.leaf.Key, ".") {
		var v any = fields
		for step := range strings.SplitSeq(n.leaf.Key, ".") {
			object, _ := v.(map[string]any)
			v = object[step]
		}
		reached = append(reached, v)
	}
	if n.leaf.Op == OpMissing {
		return !slices.ContainsFunc(reached, func(v any) bool { return !n.matchLeaf(v) })
	}
	return slices.ContainsFunc(reached, func(v any) bool {
		return n.matchLeaf(v) || n.leaf.Op != OpContains && anyElement(v, n.matchLeaf)
	})
}

func isList(r reflect.Value) bool { return r.Kind() == reflect.Slice || r.Kind() == reflect.Array }

func anyElement(list any, passes func(any) bool) bool {
	r := reflect.ValueOf(list)
	for i := 0; isList(r) && i < r.Len(); i++ {
		if passes(r.Index(i).Interface()) {
			return true
		}
	}
	return false
}

// maxContains is the most values that a deep test is spelt out for, one by one.
const maxContains = 16

// deep translates a test that is under [Deep].
func (t Translator[T]) deep(l Leaf) (T, Extent) {
	parent, _, nested := strings.Cut(l.Key, ".")
	wider := []Expr{l.Expr()}
	switch {
	case l.Not != (l.Op == OpMissing):
		// Looking deeper finds more values, so it can only fail more rows.
		return t.Leaf(l)
	case l.Op == OpMissing, l.Op == OpContains:
	case t.Deep != nil:
		return t.Deep(l)
	case l.Op != OpIn:
		wider = append(wider, Not(Or(Missing(l.Key), Ge(l.Key, -math.MaxFloat64))))
	case len(l.Values) > maxContains:
		wider = []Expr{Not(Missing(l.Key))}
	default:
		for _, v := range l.Values {
			wider = append(wider, Contains(l.Key, v))
		}
	}
	if nested {
		wider = append(wider, Not(Missing(parent)))
	}
	return t.translate(Or(wider...).n, false)
}
