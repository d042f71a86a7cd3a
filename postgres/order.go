package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

var plainKeys = regexp.MustCompile(`^\w*$`)

// number returns the expression for a key's number, as its index has it. It is empty if there can be no such index.
func (t *table) number(under, key string) string {
	if t.jsonType != "jsonb" || t.columnOf(key) >= 0 || !plainKeys.MatchString(under+key) {
		return ""
	}
	value := quote(t.Metadata)
	if under != "" {
		value += "->'" + under + "'"
	}
	return fmt.Sprintf("(CASE WHEN jsonb_typeof(%[1]s->'%[2]s') = 'number' THEN (%[1]s->'%[2]s')::numeric END)", value, key)
}

// orderIndexes returns those that s asks for and t lacks.
func (t *table) orderIndexes(ctx context.Context, db querier, s driver.Schema) (indexes []string, _ error) {
	for _, f := range s.Fields {
		columns := t.number(s.Under, f.Name)
		if !f.Ordered || columns == "" {
			continue
		}
		found, err := query(ctx, db, `SELECT true FROM pg_index WHERE indrelid = @table::text::regclass AND indisvalid
			AND strpos(pg_get_expr(indexprs, indrelid), quote_literal(@key::text)) > 0`, pgx.NamedArgs{"table": t.relation, "key": f.Name}, pgx.RowTo[bool])
		if err != nil {
			return nil, err
		}
		if t.shared {
			columns = "collection_id, " + columns
		}
		if len(found) == 0 {
			indexes = append(indexes, "("+columns+")")
		}
	}
	return indexes, nil
}

// Ordered reads rows by the index on the key, or sorts them if there is none.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if o.Lacking {
		q.Filter = filter.And(o.Range(), q.Filter)
		return c.byID(ctx, q, o.Descending)
	}
	rows, err := c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		number, comparison, direction := t.number(q.Under, o.Key), ">=", "ASC"
		if number == "" {
			return nil, errors.ErrUnsupported
		}
		if o.Descending {
			comparison, direction = "<=", "DESC"
		}
		from := fmt.Sprintf("%s t WHERE %s AND %s %s %d ORDER BY %[3]s %[6]s LIMIT %[7]d",
			t.relation, t.whereHiding(q, args, t.isUnindexed), number, comparison, o.From, direction, q.Limit)
		return t.fetch(ctx, c.pool, parts{fields: true, vector: q.Vectors}, from, args)
	})
	return driver.Page{Rows: rows, Done: err == nil && len(rows) < q.Limit}, err
}

// byID reads the rows that follow q.Cursor in the order of the id column. It uses no other index, as a scan's later pages do not.
func (c *collection) byID(ctx context.Context, q driver.Query, descending bool) (driver.Page, error) {
	comparison, direction := ">", "ASC"
	if descending {
		comparison, direction = "<", "DESC"
	}
	var cursors []string
	rows, err := c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		id := "t." + quote(t.ID)
		where := t.whereHiding(q, args, func(filter.Leaf) bool { return true })
		if q.Cursor != "" {
			where += fmt.Sprintf(" AND %s %s @after::%s", id, comparison, t.idType)
			args["after"] = strings.TrimPrefix(q.Cursor, cursorMark)
		}
		from := fmt.Sprintf("%s t WHERE %s ORDER BY %s %s LIMIT %d", t.relation, where, id, direction, q.Limit)
		found, err := t.fetch(ctx, c.pool, parts{fields: true, vector: q.Vectors}, from, args)
		for _, s := range found {
			cursors = append(cursors, cursorMark+s.key)
		}
		return found, err
	})
	return driver.Page{Rows: rows, Cursors: cursors, Done: err == nil && len(rows) < q.Limit}, err
}

// Lacks looks at the end of the key's index, where the nulls are.
func (c *collection) Lacks(ctx context.Context, under, key string) (lacks bool, err error) {
	_, err = c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		number := t.number(under, key)
		if number == "" {
			return nil, errors.ErrUnsupported
		}
		last, err := query(ctx, c.pool, fmt.Sprintf("SELECT %s IS NULL FROM %s t WHERE %s ORDER BY %[1]s DESC LIMIT 1", number, t.relation, t.owns()), args, pgx.RowTo[bool])
		lacks = len(last) > 0 && last[0]
		return nil, err
	})
	return lacks, err
}
