package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// What a read returns of each row, besides its id.
type parts struct{ fields, rest, vector, measure bool }

func (c *collection) args() pgx.NamedArgs { return pgx.NamedArgs{"collection": c.name} }

// fetch selects parts of the rows in from, which names them t and has their measure as memgate_measure.
func (t *table) fetch(ctx context.Context, db querier, want parts, from string, args pgx.NamedArgs) ([]stored, error) {
	list := []string{"t." + quote(t.ID) + "::text AS memgate_id"}
	if t.roundsFloats { // only then, since set_config rules out a parallel plan
		list[0] = "CASE WHEN (SELECT set_config('extra_float_digits', '3', true)) IS NOT NULL THEN t." + quote(t.ID) + "::text END AS memgate_id"
	}
	if want.fields {
		list = append(list, "t."+quote(t.Metadata)+"::text")
		for _, c := range t.columns {
			list = append(list, "t."+quote(c.Name)+"::text")
		}
	}
	for i := 0; want.rest && i < len(t.others); i++ {
		list = append(list, "t."+quote(t.others[i].Name)+"::text")
	}
	if t.shared {
		list = append(list, fmt.Sprintf("CASE WHEN strpos(t.%s::text, '%s') > 0 THEN t.%[1]s::text END", quote(t.Metadata), aliasOf))
	}
	if want.vector {
		list = append(list, "t."+quote(t.Vector)+"::real[]")
	}
	if want.measure {
		list = append(list, "memgate_measure")
	}
	return query(ctx, db, "SELECT "+strings.Join(list, ", ")+" FROM "+from, args, func(row pgx.CollectableRow) (s stored, _ error) {
		targets := []any{&s.key}
		if want.fields {
			targets = append(targets, &s.metadata)
			s.values = make([]*string, len(t.columns))
			for i := range s.values {
				targets = append(targets, &s.values[i])
			}
		}
		if want.rest {
			s.others = make([]*string, len(t.others))
			for i := range s.others {
				targets = append(targets, &s.others[i])
			}
		}
		var aliased *string
		if t.shared {
			targets = append(targets, &aliased)
		}
		if want.vector {
			targets = append(targets, &s.vector)
		}
		if want.measure {
			targets = append(targets, &s.measure)
		}
		err := row.Scan(targets...)
		s.id = t.ownID(s.key, aliased)
		return s, err
	})
}

// read runs f on the collection's table, and decodes its rows. A missing table has none.
func (c *collection) read(ctx context.Context, f func(*table, pgx.NamedArgs) ([]stored, error)) ([]driver.Row, error) {
	t, err := c.table(ctx)
	if t == nil {
		return nil, err
	}
	found, err := f(t, c.args())
	err = c.forget(err)
	if code(err) == undefinedTable {
		return nil, nil
	}
	rows := make([]driver.Row, len(found))
	for i, s := range found {
		rows[i] = driver.Row{ID: s.id, Vector: s.vector, Measure: s.measure}
		if s.values != nil {
			rows[i].Fields = t.fields(s)
		}
		if s.others != nil {
			rows[i].Rest = t.restOf(s)
		}
	}
	return rows, err
}

// Get returns the rows with q's ids that its filter selects.
func (c *collection) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	return c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		return t.fetch(ctx, c.pool, parts{fields: true, rest: q.Rest, vector: q.Vectors}, t.relation+" t WHERE "+t.named(q.IDs, args)+" AND "+t.where(q, args), args)
	})
}

// cursorMark starts a cursor, which then is not empty even if the last id is.
const cursorMark = ">"

// Scan pages in the order of the ids.
func (c *collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	var found []stored
	rows, err := c.read(ctx, func(t *table, args pgx.NamedArgs) (_ []stored, err error) {
		id := "t." + quote(t.ID)
		// Any index is for the first page alone, so that a scan of many takes linear time.
		where := t.whereHiding(q, args, func(l filter.Leaf) bool { return q.Cursor != "" || t.isUnindexed(l) }) + t.lookup(q, args)
		if after, ok := strings.CutPrefix(q.Cursor, cursorMark); ok {
			where += " AND " + id + " > @after::" + t.idType
			args["after"] = after
		}
		found, err = t.fetch(ctx, c.pool, parts{fields: true, vector: q.Vectors}, fmt.Sprintf("%s t WHERE %s ORDER BY %s LIMIT %d", t.relation, where, id, q.Limit), args)
		return found, err
	})
	if err != nil || len(rows) < q.Limit {
		return driver.Page{Rows: rows, Done: err == nil}, err
	}
	return driver.Page{Rows: rows, Cursor: cursorMark + found[len(found)-1].key}, nil
}
