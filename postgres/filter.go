package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// maxContainments is the longest list that is sent as containments. The GIN
// index serves those, but a scan tries them one by one, and hashes a plain list.
const maxContainments = 4

var comparisons = map[filter.Op]string{filter.OpLt: "<", filter.OpLe: "<=", filter.OpGt: ">", filter.OpGe: ">="}

// where returns the condition on the collection's rows that q selects, and adds its values to args.
func (t *table) where(q driver.Query, args pgx.NamedArgs) string {
	return t.whereHiding(q, args, func(filter.Leaf) bool { return false })
}

// isUnindexed reports whether no index is likely to narrow a read by l.
func (t *table) isUnindexed(l filter.Leaf) bool {
	containment := l.Op == filter.OpContains || l.Op == filter.OpIn && len(l.Values) <= maxContainments
	return l.Not || !containment || t.columnOf(l.Key) >= 0 || strings.HasPrefix(l.Key, driver.Prefix)
}

// whereHiding is where for a read in order. The planner guesses that few rows pass a test of JSON, and
// then reads and sorts the whole table for each page. It takes half of them to pass a test that is hidden.
func (t *table) whereHiding(q driver.Query, args pgx.NamedArgs, hidden func(filter.Leaf) bool) string {
	join := func(word string) func(...string) string {
		return func(parts ...string) string { return "(" + strings.Join(parts, word) + ")" }
	}
	test, extent := filter.Translate(q.Filter, filter.Translator[string]{
		And: join(" AND "),
		Or:  join(" OR "),
		Leaf: func(l filter.Leaf) (string, filter.Extent) {
			test, extent := t.leaf(l, q.Under, args)
			if hidden(l) {
				test = "CASE WHEN " + test + " THEN true ELSE false END"
			}
			return test, extent
		},
	})
	shown := t.shows() + t.contains(q, args)
	switch {
	case extent == filter.All:
		return shown
	case extent == filter.None:
		return "false"
	case t.jsonType == "json": // it can hold what jsonb cannot, and one such row would fail every query
		test = "CASE WHEN NOT pg_input_is_valid(t." + quote(t.Metadata) + "::text, 'jsonb') THEN true ELSE " + test + " END"
	}
	return shown + " AND " + test
}

// contains returns what a condition needs for q.Contains.
func (t *table) contains(q driver.Query, args pgx.NamedArgs) (test string) {
	column := t.columnOf(q.TextField)
	for _, list := range q.Contains {
		if column < 0 || slices.ContainsFunc(list, func(text string) bool { return strings.ContainsAny(text, "\x00\uffff") }) {
			continue
		}
		text := "t." + quote(t.columns[column].Name)
		test += " AND (" + text + " IS NULL" // the JSON may have it
		for _, part := range list {
			name := fmt.Sprint("p", len(args))
			args[name] = part
			test += " OR strpos(" + text + `::text COLLATE "C", @` + name + "::text) > 0"
		}
		test += ")"
	}
	return test
}

func (t *table) leaf(l filter.Leaf, under string, args pgx.NamedArgs) (string, filter.Extent) {
	// Another program's U+FFFF is not escaped, so such text can be stored in two ways.
	if strings.ContainsAny(fmt.Sprint(under, l.Key, l.Values), "\x00\uffff") {
		return "", filter.All
	}
	param := func(v any, cast string) string { // pgx leaves out those that no statement uses
		name := fmt.Sprint("p", len(args))
		args[name] = v
		return "@" + name + "::" + cast
	}
	values := func(shape func(any) any) (list []string) {
		for _, v := range l.Values {
			text, _ := json.Marshal(toJSON(shape(v))) // a leaf's values are finite
			list = append(list, string(text))
		}
		return list
	}
	plain := func(v any) any { return v }
	inRow := func(v any) any {
		if l.Op == filter.OpContains {
			v = []any{v}
		}
		v = map[string]any{l.Key: v}
		if under != "" {
			v = map[string]any{under: v}
		}
		return v
	}

	metadata := "t." + quote(t.Metadata) + "::jsonb"
	column := t.columnOf(l.Key)
	value := metadata
	if under != "" {
		value += "->" + param(under, "text")
		column = -1
	}
	key := param(l.Key, "text")
	text := value + "->>" + key
	value += "->" + key
	if column >= 0 {
		value = "coalesce(to_jsonb(t." + quote(t.columns[column].Name) + "), " + value + ")"
	}
	var test string
	if under == "" && column < 0 {
		test = t.listedTest(l, param)
	}
	switch {
	case test != "":
	case l.Op == filter.OpMissing && column < 0 && strings.HasPrefix(l.Key, driver.Prefix):
		test = text + " IS NULL"
	case l.Op == filter.OpMissing:
		test = "coalesce(" + value + ", 'null') IN ('null', '[]')"
	case l.Op == filter.OpContains && column >= 0:
		return "", filter.All
	case l.Op == filter.OpContains, l.Op == filter.OpIn && column < 0 && len(l.Values) <= maxContainments:
		test = metadata + " @> ANY(" + param(values(inRow), "jsonb[]") + ")"
	case l.Op == filter.OpIn && column < 0 && len(words(l.Values)) == len(l.Values): // which compare faster than jsonb
		test = text + " = ANY(" + param(words(l.Values), "text[]") + ")"
	case l.Op == filter.OpIn:
		test = value + " = ANY(" + param(values(plain), "jsonb[]") + ")"
	default: // jsonb also orders values of different types
		test = "jsonb_typeof(" + value + ") = 'number' AND " + value + " " + comparisons[l.Op] + " " + param(values(plain)[0], "jsonb")
	}
	if l.Not {
		return "(" + test + ") IS NOT TRUE", filter.Some
	}
	return "(" + test + ")", filter.Some
}

// words returns the strings that ->> gives for no other value, as it gives "1" for 1.
func words(values []any) (list []string) {
	for _, v := range values {
		if s, ok := v.(string); ok && !json.Valid([]byte(s)) {
			list = append(list, s)
		}
	}
	return list
}

// Explain returns the WHERE clause for q, and then its parameters, one to a line.
func (c *collection) Explain(ctx context.Context, q driver.Query) (string, error) {
	t, err := c.table(ctx)
	if err != nil {
		return "", err
	}
	t = cmp.Or(t, &table{Table: own, unique: true})
	args := c.args()
	text, values, err := args.RewriteQuery(ctx, nil, t.where(q, args), nil)
	for i, v := range values {
		text += fmt.Sprintf("\n$%d = %q", i+1, v)
	}
	return text, err
}
