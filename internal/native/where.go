package native

import (
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/value"
)

// The facts that filters on provenance test. No metadata can have these keys.
const (
	FactID          = driver.Prefix + "fact_id"
	FactRow         = driver.Prefix + "fact_row"
	FactAuthor      = driver.Prefix + "fact_author"
	FactSources     = driver.Prefix + "fact_source_authors"
	FactDerived     = driver.Prefix + "fact_derived"
	FactOrigin      = driver.Prefix + "fact_origin"
	FactTime        = driver.Prefix + "fact_time"
	FactLegacy      = driver.Prefix + "fact_legacy"
	FactUnstamped   = driver.Prefix + "fact_unstamped"
	FactBroken      = driver.Prefix + "fact_broken"
	FactQuarantined = driver.Prefix + "fact_quarantined"
	FactVersion     = driver.Prefix + "fact_version"
	FactTrust       = driver.Prefix + "fact_trust"
	FactExpires     = driver.Prefix + "fact_expires"
	// FactText lists those of a filter's substrings that the text has.
	FactText = driver.Prefix + "fact_text"
	// FactPattern lists those of a filter's regular expressions that the text matches.
	FactPattern = driver.Prefix + "fact_pattern"
	// FactMadeFrom lists those of a filter's sets of ids, each as a JSON list, that the record was made from.
	FactMadeFrom = driver.Prefix + "fact_made_from"
)

// How much of a caller's filter is sent natively. It keeps clear of every
// backend's bounds on clauses, values and nesting; memgate judges the rest.
const (
	MaxLeaves = 32
	MaxValues = 2000
)

// Where rewrites callers' filters as one on stored fields that selects
// at least as much.
func (b Builder) Where(wheres ...filter.Expr) filter.Expr {
	leaves, values := 0, 0
	t := filter.Translator[filter.Expr]{And: filter.And, Or: filter.Or}
	within := func(rewrite func(filter.Leaf) filter.Expr) func(filter.Leaf) (filter.Expr, filter.Extent) {
		return func(l filter.Leaf) (filter.Expr, filter.Extent) {
			if leaves == MaxLeaves || values+len(l.Values) > MaxValues || slices.ContainsFunc(l.Values, pastInt64) {
				return filter.Expr{}, filter.All
			}
			leaves++
			values += len(l.Values)
			return rewrite(l), filter.Some
		}
	}
	t.Leaf = within(func(l filter.Leaf) filter.Expr { return b.leaf(l, l.Expr()) })
	t.Deep = within(b.deepLeaf)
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

// pastInt64 reports whether v is among the numbers that a backend holds rounded.
func pastInt64(v any) bool {
	rounded, _ := value.Rounded(v)
	f, _ := rounded.(float64)
	return f >= 1<<63
}

// leaf widens test, which is l as a filter, by the rows whose value the backend cannot see.
func (b Builder) leaf(l filter.Leaf, test filter.Expr) filter.Expr {
	layout := b.Codec.Layout
	switch {
	case strings.HasPrefix(l.Key, driver.Prefix):
		return b.fact(l)
	case l.Key == layout.Origin, l.Key == layout.Author:
		return test
	case b.Codec.Shadowed(l.Key):
		return filter.Expr{}
	}
	// A spilled value looks absent to the backend. That hides it from the
	// tests that an absent key fails.
	spilled := func(kind int64) filter.Expr { return filter.Or(test, filter.Ge(stamp.KeySpill, kind)) }
	mayBeSpilled := func(v any) bool {
		_, exact := b.Codec.Fit(l.Key, v)
		_, isText := v.(string)
		// A number also equals one of the other type, which may not have fitted.
		return !exact || !isText && b.Info.Fit != nil
	}
	switch failsIfAbsent := l.Not == (l.Op == filter.OpMissing); {
	case !failsIfAbsent:
		return test
	case l.Op == filter.OpMissing, l.Op == filter.OpContains && (b.Info.Fit != nil || b.Info.MaxKeys > 0):
		return spilled(stamp.SpillComposites)
	case slices.ContainsFunc(l.Values, mayBeSpilled):
		return spilled(stamp.SpillScalars)
	case b.Info.MaxKeys > 0 || b.Info.MayFitLater != nil:
		// A row that has the key natively has not lost it for want of room.
		return filter.Or(test, filter.And(filter.Ge(stamp.KeySpill, stamp.SpillKeys), filter.Missing(l.Key)))
	}
	return test
}

// deepLeaf is leaf for a test that also looks inside lists and objects, which may have been spilled.
func (b Builder) deepLeaf(l filter.Leaf) filter.Expr {
	test := b.leaf(l, filter.Deep(l.Expr()))
	spilled := func(key string) filter.Expr {
		return filter.And(filter.Ge(stamp.KeySpill, stamp.SpillComposites), filter.Missing(key))
	}
	if b.Info.Fit != nil || b.Info.MaxKeys > 0 {
		test = filter.Or(test, spilled(l.Key))
	}
	if parent, _, nested := strings.Cut(l.Key, "."); nested && b.Codec.Shadowed(parent) {
		return filter.Expr{}
	} else if nested {
		test = filter.Or(test, spilled(parent))
	}
	return test
}

// fact returns what stored fields can say of a filter on provenance.
func (b Builder) fact(l filter.Leaf) filter.Expr {
	switch {
	case l.Not || l.Op == filter.OpMissing:
		return filter.Expr{}
	case l.Key == FactAuthor:
		l.Key = b.Codec.Layout.Author
	case l.Key == FactOrigin:
		l.Key = b.Codec.Layout.Origin
	case l.Key == FactTime:
		l.Key = stamp.KeyTime
	case l.Key == FactExpires:
		l.Key = stamp.KeyExpires
	case l.Key == FactSources, l.Key == FactDerived:
		return Derived
	default:
		return filter.Expr{}
	}
	return l.Expr()
}

// Derived selects the rows that were made from something.
var Derived = filter.Eq(stamp.KeyDerived, 1)

// NamedRows returns the only rows that where can match, if it names them, and else nil.
func (b Builder) NamedRows(where filter.Expr) []string {
	ids, _ := filter.Translate(where, filter.Translator[[]string]{
		And: func(sets ...[]string) []string { return sets[0] },
		Or:  slices.Concat[[]string],
		Leaf: func(l filter.Leaf) (ids []string, _ filter.Extent) {
			if l.Key != FactID && l.Key != FactRow || l.Op != filter.OpIn || l.Not {
				return nil, filter.All
			}
			for _, v := range l.Values {
				if id, _ := v.(string); id != "" {
					ids = append(ids, b.Codec.RowID(id))
				}
			}
			return ids, filter.Some
		},
	})
	slices.Sort(ids)
	return slices.Compact(ids)
}

// maxSubstrings is the most that a query is sent.
const maxSubstrings = 8

// Substrings returns what where asks of the text, as a [driver.Query] has it in Contains.
func (b Builder) Substrings(where filter.Expr) (lists [][]string) {
	if b.Codec.Layout.Library == layouts.LlamaIndex && b.Codec.Layout.Text == layouts.NodeContent {
		return nil // the text is inside JSON
	}
	all, _ := filter.Translate(where, filter.Translator[[][]string]{
		And: slices.Concat[[][]string],
		Or: func(alternatives ...[][]string) [][]string {
			var either []string
			for _, a := range alternatives {
				either = append(either, a[0]...)
			}
			return [][]string{either}
		},
		Leaf: func(l filter.Leaf) ([][]string, filter.Extent) {
			if l.Key == FactText && l.Op == filter.OpContains && !l.Not {
				if text, isText := l.Values[0].(string); isText {
					return [][]string{{text}}, filter.Some
				}
			}
			return nil, filter.All
		},
	})
	room := maxSubstrings
	for _, list := range all {
		if len(list) <= room {
			lists, room = append(lists, list), room-len(list)
		}
	}
	return lists
}

// Implied reports whether where matches every record that has these facts, whatever else it has.
func Implied(where filter.Expr, facts map[string]any) bool {
	join := func(...bool) bool { return true }
	leaf := func(l filter.Leaf) (bool, filter.Extent) {
		if _, known := facts[l.Key]; known && l.Expr().Match(facts) {
			return true, filter.All
		}
		return false, filter.None
	}
	_, extent := filter.Translate(where, filter.Translator[bool]{And: join, Or: join, Leaf: leaf, Deep: leaf})
	return extent == filter.All
}

// Values returns the texts that where compares a fact with, sorted.
func Values(where filter.Expr, fact string) []string {
	if where.IsZero() {
		return nil
	}
	values, _ := filter.Translate(where, filter.Translator[[]string]{
		And: slices.Concat[[]string],
		Or:  slices.Concat[[]string],
		Leaf: func(l filter.Leaf) (values []string, _ filter.Extent) {
			for i := 0; l.Key == fact && i < len(l.Values); i++ {
				if text, isText := l.Values[i].(string); isText {
					values = append(values, text)
				}
			}
			return values, filter.Some
		},
	})
	slices.Sort(values)
	return slices.Compact(values)
}

// Scope returns the caller's filter that a view's metadata amounts to.
func Scope(v policy.View) filter.Expr {
	if len(v.Metadata) == 0 {
		return filter.Expr{}
	}
	var all []filter.Expr
	for _, key := range slices.Sorted(maps.Keys(v.Metadata)) {
		all = append(all, filter.In(key, append([]string{v.Metadata[key]}, v.Shared[key]...)...))
	}
	return filter.And(all...)
}

// TestsNothing reports whether where has the same answer for every record, as a
// filter that was built from an empty list does.
func TestsNothing(where filter.Expr) bool { return extentOf(where) != filter.Some }

// MatchesAll reports whether where tests nothing, and so matches every record.
func MatchesAll(where filter.Expr) bool { return extentOf(where) == filter.All }

func extentOf(where filter.Expr) filter.Extent {
	join := func(...bool) bool { return true }
	leaf := func(filter.Leaf) (bool, filter.Extent) { return true, filter.Some }
	_, extent := filter.Translate(where, filter.Translator[bool]{And: join, Or: join, Leaf: leaf})
	return extent
}

// TestsKey reports whether where's answer can depend on key, in any letter case.
func TestsKey(where filter.Expr, key string) bool {
	if where.IsZero() {
		return false
	}
	either := func(parts ...bool) bool { return slices.Contains(parts, true) }
	leaf := func(l filter.Leaf) (bool, filter.Extent) { return strings.EqualFold(l.Key, key), filter.Some }
	tests, _ := filter.Translate(where, filter.Translator[bool]{And: either, Or: either, Leaf: leaf, Deep: leaf})
	return tests
}
