package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// A table of memgate's own has a B-tree on each field that searches test against a list. Unlike
// the GIN index, it serves a long list and a missing key, and gives the planner their shares.

func (t *table) takesListedIndexes() bool { return t.Table == own && t.jsonType == "jsonb" }

// start is what such an index has of a value, since a whole one could be too long for it and fail
// a write. The cast keeps the whole characters in the first 63 bytes, and is cheaper than left().
func (t *table) start(key string) string { return "(" + t.text(key) + `::name COLLATE "C")` }

// keptBytes is the least that start keeps of a longer value.
const keptBytes = 60

// listedKeys returns the keys that have such an index.
func (t *table) listedKeys(ctx context.Context, db querier) ([]string, error) {
	if !t.takesListedIndexes() {
		return nil, nil
	}
	const pattern = `^\(\(metadata ->> '(\w+)'::text\)\)::name$`
	return query(ctx, db, `SELECT key FROM pg_index, substring(pg_get_expr(indexprs, indrelid) FROM @pattern::text) key
		WHERE indrelid = @table::text::regclass AND indisvalid AND indpred IS NULL AND key IS NOT NULL`, pgx.NamedArgs{"table": t.relation, "pattern": pattern}, pgx.RowTo[string])
}

// listedIndexes returns those that s asks for and t lacks.
func (t *table) listedIndexes(s driver.Schema) (indexes []string) {
	if !t.takesListedIndexes() || s.Under != "" {
		return nil
	}
	for _, f := range s.Fields {
		if f.Listed && plainKeys.MatchString(f.Name) && t.columnOf(f.Name) < 0 && !slices.Contains(t.listed, f.Name) {
			indexes = append(indexes, "("+t.start(f.Name)+")")
		}
	}
	return indexes
}

// listedTest returns l, less any negation, in the form that its key's index serves. It is empty if there is no such form.
func (t *table) listedTest(l filter.Leaf, param func(v any, cast string) string) string {
	if !slices.Contains(t.listed, l.Key) {
		return ""
	}
	start, list := t.start(l.Key), words(l.Values)
	switch {
	case l.Op == filter.OpMissing:
		return fmt.Sprintf("%s IS NULL OR %[1]s = '[]' AND %s->'%s' = '[]'", start, quote(t.Metadata), l.Key)
	case l.Op == filter.OpIn && len(list) == len(l.Values) && !slices.ContainsFunc(list, func(s string) bool { return len(s) >= keptBytes }):
		return start + " = ANY(" + param(list, "name[]") + ")"
	}
	return ""
}
