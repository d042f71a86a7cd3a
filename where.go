package memgate

import (
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
)

// How much of a caller's filter is sent natively. It keeps clear of every
// backend's bounds on clauses, values and nesting; the rest is judged here.
const (
	maxNativeLeaves = 32
	maxNativeValues = 2000
)

// nativeWhere rewrites callers' filters as one on stored fields that selects
// at least as much.
func (c *core) nativeWhere(wheres ...filter.Expr) filter.Expr {
	leaves, values := 0, 0
	t := filter.Translator[filter.Expr]{And: filter.And, Or: filter.Or}
	t.Leaf = func(l filter.Leaf) (filter.Expr, filter.Extent) {
		if leaves == maxNativeLeaves || values+len(l.Values) > maxNativeValues {
			return filter.Expr{}, filter.All
		}
		leaves, values = leaves+1, values+len(l.Values)
		return c.nativeLeaf(l), filter.Some
	}
	var parts []filter.Expr
	for _, where := range wheres {
		switch part, extent := filter.Translate(where, t); extent {
		case filter.None:
			return filter.Or()
		case filter.Some:
			parts = append(parts, part)
		case filter.All:
		}
	}
	return filter.And(parts...)
}

func (c *core) nativeLeaf(l filter.Leaf) filter.Expr {
	layout := c.codec.Layout
	switch {
	case strings.HasPrefix(l.Key, driver.Prefix):
		return c.nativeFact(l)
	case l.Key == layout.Trust, l.Key == layout.Origin, l.Key == layout.Author:
		return l.Expr()
	case c.codec.Shadowed(l.Key):
		return filter.Expr{}
	}
	// A spilled value looks absent to the backend. That hides it from the
	// tests that an absent key fails.
	spilled := func(kind int64) filter.Expr { return filter.Or(l.Expr(), filter.Ge(stamp.KeySpill, kind)) }
	mayBeSpilled := func(v any) bool {
		_, exact := c.codec.Fit(l.Key, v)
		_, isText := v.(string)
		// A number also equals one of the other type, which may not have fitted.
		return !exact || !isText && c.rows.Info.Fit != nil
	}
	switch failsIfAbsent := l.Not == (l.Op == filter.OpMissing); {
	case !failsIfAbsent:
		return l.Expr()
	case l.Op == filter.OpMissing, l.Op == filter.OpContains:
		if c.rows.Info.Fit != nil {
			return spilled(stamp.SpillComposites)
		}
	case slices.ContainsFunc(l.Values, mayBeSpilled):
		return spilled(stamp.SpillScalars)
	}
	return l.Expr()
}

// nativeFact returns what stored fields can say of a filter on provenance.
func (c *core) nativeFact(l filter.Leaf) filter.Expr {
	switch {
	case l.Not || l.Op == filter.OpMissing:
		return filter.Expr{}
	case l.Key == factAuthor:
		l.Key = c.codec.Layout.Author
	case l.Key == factOrigin:
		l.Key = c.codec.Layout.Origin
	case l.Key == factTime:
		l.Key = stamp.KeyTime
	case l.Key == factSources:
		return derivedRows
	default:
		return filter.Expr{}
	}
	return l.Expr()
}

var derivedRows = filter.Eq(stamp.KeyDerived, 1)

// namedRows returns the only rows that where can match, if it names them, and else nil.
func (c *core) namedRows(where filter.Expr) []string {
	ids, _ := filter.Translate(where, filter.Translator[[]string]{
		And: func(sets ...[]string) []string { return sets[0] },
		Or:  slices.Concat[[]string],
		Leaf: func(l filter.Leaf) (ids []string, _ filter.Extent) {
			if l.Key != factID && l.Key != factRow || l.Op != filter.OpIn || l.Not {
				return nil, filter.All
			}
			for _, v := range l.Values {
				if id, _ := v.(string); id != "" {
					ids = append(ids, c.codec.RowID(id))
				}
			}
			return ids, filter.Some
		},
	})
	if ids == nil {
		return nil
	}
	return distinct(ids)
}
