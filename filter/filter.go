// Package filter is a portable condition on a record's metadata.
//
// Keys are literal top-level keys: a dot is part of the name, except under [Deep].
// Strings compare exactly, and numbers by value, so 1 equals 1.0. [Expr.Match] is
// the meaning of a filter on every backend. A [Parser] reads a filter from JSON.
package filter

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/memgate/memgate/internal/value"
)

const maxNodes = 1000

var errTooLarge = errors.New("filter is past the limit of 1,000 nodes")

// Expr is an immutable condition. The zero Expr matches everything.
//
// A constructor given bad input returns an Expr that matches nothing, even
// under [Not], and that every memgate call refuses. See [Expr.Err].
type Expr struct{ n *node }

type node struct {
	leaf     *Leaf
	set      map[any]bool // the leaf's values, by setKey
	children []Expr
	or, not  bool
	deep     bool // the leaf is under Deep
	size     int
	err      error
}

// Number is any of Go's integer and floating-point types.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Eq matches where key holds the string, bool or number v. A list never equals a scalar.
func Eq(key string, v any) Expr { return newLeaf(OpIn, key, v) }

// In matches where key equals one of values. With none it matches nothing.
func In[T any](key string, values ...T) Expr { return newLeaf(OpIn, key, values...) }

// Lt matches where key holds a number less than n.
func Lt[T Number](key string, n T) Expr { return newLeaf(OpLt, key, n) }

// Le matches where key holds a number less than or equal to n.
func Le[T Number](key string, n T) Expr { return newLeaf(OpLe, key, n) }

// Gt matches where key holds a number greater than n.
func Gt[T Number](key string, n T) Expr { return newLeaf(OpGt, key, n) }

// Ge matches where key holds a number greater than or equal to n.
func Ge[T Number](key string, n T) Expr { return newLeaf(OpGe, key, n) }

// Contains matches where key holds a list with the scalar v in it. It does not
// look for substrings.
func Contains(key string, v any) Expr { return newLeaf(OpContains, key, v) }

// Missing matches where key is absent, null or an empty list.
func Missing(key string) Expr { return newLeaf[string](OpMissing, key) }

// And matches where all of exprs do. With none it matches everything.
func And(exprs ...Expr) Expr { return join(&node{}, exprs) }

// Or matches where any of exprs does. With none it matches nothing.
func Or(exprs ...Expr) Expr { return join(&node{or: true}, exprs) }

// Not matches exactly where e does not, so Not(Eq(k, v)) matches where k is missing.
func Not(e Expr) Expr { return join(&node{not: true}, []Expr{e}) }

// IsZero reports whether e is the zero Expr.
func (e Expr) IsZero() bool { return e.n == nil }

// Err reports what is wrong with e: a value that is not a finite scalar,
// invalid UTF-8, or more than 1,000 nodes.
func (e Expr) Err() error {
	if e.n == nil {
		return nil
	}
	return e.n.err
}

func invalid(err error) Expr { return Expr{&node{err: err}} }

func newLeaf[T any](op Op, key string, values ...T) Expr {
	if !utf8.ValidString(key) {
		return invalid(fmt.Errorf("filter key %.64q: invalid UTF-8", key))
	}
	n := &node{leaf: &Leaf{Op: op, Key: key}, set: make(map[any]bool, len(values)), size: 1}
	for _, raw := range values {
		v, err := value.Scalar(raw)
		if err != nil {
			return invalid(fmt.Errorf("filter on %.64q: %w", key, err))
		}
		n.leaf.Values = append(n.leaf.Values, v)
		n.set[setKey(v)] = true
	}
	return Expr{n}
}

func join(n *node, children []Expr) Expr {
	n.size = 1
	for _, c := range children {
		if c.Err() != nil {
			return c
		}
		if c.IsZero() {
			n.size++
		} else {
			n.size += c.n.size
		}
		if n.size > maxNodes {
			return invalid(errTooLarge)
		}
	}
	n.children = slices.Clone(children)
	return Expr{n}
}
