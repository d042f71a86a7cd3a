package chromadb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/value"
)

// where is a filter in Chroma's JSON.
type where map[string]any

func join(op string, parts []where) where {
	if len(parts) == 1 {
		return parts[0]
	}
	return where{op: parts}
}

// neverKey is one that no row has.
const neverKey = driver.Prefix + "never"

func (c *collection) translate(ctx context.Context, d *description, e filter.Expr) (w where, extent filter.Extent, err error) {
	t := filter.Translator[where]{
		Leaf: d.Schema.leaf,
		And:  func(parts ...where) where { return join("$and", parts) },
		Or:   func(parts ...where) where { return join("$or", parts) },
	}
	if c.db.Cloud {
		t.Leaf = leafForCloud(t.Leaf)
	}
	room := maxContains
	t.Deep = func(l filter.Leaf) (where, filter.Extent) {
		plain, extent := t.Leaf(l)
		lists, failed := c.hasLists(ctx, d)
		err = cmp.Or(err, failed)
		if !lists || extent != filter.Some {
			return plain, extent
		}
		tests := inLists(l)
		room -= len(tests)
		if room < 0 {
			return nil, filter.All
		}
		return join("$or", append(tests, plain)), filter.Some
	}
	w, extent = filter.Translate(e, t)
	if c.db.Cloud && extent == filter.Some {
		// The gate comes first in e, and so stays.
		w, _ = w.within(cloudPredicates)
		if w == nil {
			extent = filter.All
		}
	}
	return w, extent, err
}

// maxPattern is how many characters of a substring are sent.
const maxPattern = 100

// contains returns q.Contains as a where_document. It uses $regex, since $contains stops at a
// text's first NUL. A server that takes base64 is recent enough, and Cloud has quotas on patterns.
func (c *collection) contains(q driver.Query) where {
	if q.TextField != document || len(q.Contains) == 0 || !c.packed || c.db.Cloud {
		return nil
	}
	var all []where
	for _, list := range q.Contains {
		var either []where
		for _, text := range list {
			var pattern strings.Builder
			text, _, _ = strings.Cut(text, "\x00")
			for _, r := range fmt.Sprintf("%.*s", maxPattern, text) {
				fmt.Fprintf(&pattern, `\x{%x}`, r)
			}
			either = append(either, where{"$regex": cmp.Or(pattern.String(), `\x{0}`)})
		}
		all = append(all, join("$or", either))
	}
	return join("$and", all)
}

// besideIDs returns w as a get by id should send it. Given ids and a positive
// test, Chroma tries every id against every row that passes, unless the test
// is under an $or. So w gets an alternative that no row has.
func (c *collection) besideIDs(d *description, w where) where {
	if c.db.Cloud {
		return w // it has another engine, and no predicate to spare
	}
	never, extent := d.Schema.in(filter.Leaf{Key: neverKey, Values: []any{true}})
	if w == nil || extent != filter.Some {
		return nil
	}
	return join("$or", []where{w, never})
}

// leaf declines Missing and negated ranges, which Chroma cannot say, and
// Contains, which only its newest versions can.
func (x indexes) leaf(l filter.Leaf) (where, filter.Extent) {
	switch {
	case !validKey(l.Key):
		return nil, filter.All
	case l.Op == filter.OpIn:
		return x.in(l)
	case l.Not || l.Op == filter.OpMissing || l.Op == filter.OpContains:
		return nil, filter.All
	}
	n, exact := value.Float(l.Values[0])
	if !exact || !x.numeric(l.Key) {
		return nil, filter.All
	}
	// Chroma cuts a bound's fraction off to compare it with integers, so one that
	// is moved outward takes in the next integer. memgate's own numbers need no moving.
	if whole, isInteger := l.Values[0].(int64); isInteger && l.Op == filter.OpGe && strings.HasPrefix(l.Key, driver.Prefix) {
		return where{l.Key: where{"$gte": whole}}, filter.Some
	}
	if l.Op == filter.OpLt || l.Op == filter.OpLe {
		return bound(l.Key, "$lte", n, 1), filter.Some
	}
	return bound(l.Key, "$gte", n, -1), filter.Some
}

// bound moves a bound outward by more than Chroma's parser can move a float.
func bound(key, op string, n, outward float64) where {
	return where{key: where{op: value.Typed(n + outward*(math.Abs(n)*1e-12+1e-300))}}
}

// in makes one clause for each type, since a list cannot mix them.
func (x indexes) in(l filter.Leaf) (where, filter.Extent) {
	var texts, flags, integers []any
	var parts []where
	for _, v := range l.Values {
		_, isText := v.(string)
		_, isFlag := v.(bool)
		n, exact := value.Float(v)
		switch {
		case isText && x.enabled(l.Key, "string"):
			texts = append(texts, v)
		case isFlag && x.enabled(l.Key, "bool"):
			flags = append(flags, v)
		case l.Not && exact && l.Key == driver.Prefix+"version" && x.numeric(l.Key):
			integers = append(integers, v)
		case l.Not:
			// Chroma rounds when it compares integers with floats, so it could exclude a near one.
		case !exact || !x.numeric(l.Key) || len(parts) == maxNumbers:
			return nil, filter.All
		default:
			parts = append(parts, join("$and", []where{bound(l.Key, "$gte", n, -1), bound(l.Key, "$lte", n, 1)}))
		}
	}
	op, across := "$in", "$or"
	if l.Not {
		op, across = "$nin", "$and"
	}
	for _, list := range [][]any{texts, flags, integers} {
		if len(list) > 0 {
			parts = append(parts, where{l.Key: where{op: list}})
		}
	}
	if len(parts) == 0 {
		return nil, filter.All
	}
	return join(across, parts), filter.Some
}

// maxNumbers keeps a filter under Chroma's limit of about 1,000 clauses.
const maxNumbers = 8

// indexes is the part of a collection's schema that can forbid a filter.
type indexes struct {
	Defaults byType            `json:"defaults"`
	Keys     map[string]byType `json:"keys"`
}

// byType holds indexes by the type of value, and then by name.
type byType map[string]map[string]*struct{ Enabled bool }

func (x indexes) enabled(key, kind string) bool {
	for _, types := range []byType{x.Keys[key], x.Defaults} {
		if index := types[kind][kind+"_inverted_index"]; index != nil {
			return index.Enabled
		}
	}
	return true
}

func (x indexes) numeric(key string) bool { return x.enabled(key, "int") && x.enabled(key, "float") }

// Explain returns the where clause that q's filter becomes, as JSON.
func (c *collection) Explain(ctx context.Context, q driver.Query) (string, error) {
	known, err := c.describe(ctx)
	if err != nil {
		return "", err
	}
	if known == nil {
		known = &description{}
	}
	native, extent, err := c.translate(ctx, known, q.Filter)
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(native)
	return [...]string{filter.All: "everything", filter.Some: string(data), filter.None: "nothing"}[extent], err
}
