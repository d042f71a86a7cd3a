package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// The graph is asked for several times the rows that are wanted, and at least minCandidates,
// since it yields them out of order. It may yield maxShare times that many rows to find them,
// and maxDepth in all: deeper in a flood, it fills a page and yet misses near rows.
const overfetch, minCandidates, maxShare, maxDepth = 4, 40, 16, 1000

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

// Search returns the nearest rows.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.search(ctx, q, parts{fields: true, vector: q.Vectors, measure: true})
}

// Rank returns the nearest ids.
func (c *collection) Rank(ctx context.Context, q driver.Query, _ filter.Expr) (driver.Page, error) {
	return c.search(ctx, q, parts{measure: true})
}

// search believes the graph only if it yields every candidate that was asked
// for. Nothing tells a scan that gave up from one that reached the end.
func (c *collection) search(ctx context.Context, q driver.Query, want parts) (driver.Page, error) {
	var by distance
	rows, err := c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		if err := t.checkDimension(ctx, c.pool, q.Vector); err != nil {
			return nil, err
		}
		by = distances[t.distance]
		vector := "t." + quote(t.Vector)
		where := t.where(q, args) + " AND " + vector + " IS NOT NULL"
		distance := vector + " " + by.operator + " @query::" + t.vectorType
		literal, _ := json.Marshal(q.Vector) // which is pgvector's form too; a query's numbers are finite
		args["query"] = string(literal)
		if t.anyLength {
			where += fmt.Sprintf(" AND vector_dims(%s) = %d", vector, len(q.Vector))
		}
		// A zero vector has no angle. No index can serve an order by this expression, so it is exact.
		measured := fmt.Sprintf("SELECT t.*, coalesce(nullif(%s, 'NaN'), 1) AS memgate_measure FROM", distance)
		nearest := fmt.Sprintf(" ORDER BY memgate_measure, t.%s LIMIT %d", quote(t.ID), q.Limit)

		// The planner may prefer IVFFlat to the graph, and that fills a page from too few lists.
		if n := max(overfetch*q.Limit, minCandidates); t.graph && !t.hasLists && n <= maxDepth {
			// The first subquery runs before the scan, and its setting ends with the statement.
			yielded := fmt.Sprintf("SELECT t.*, %s AS memgate_order FROM %s t WHERE (SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)) IS NOT NULL ORDER BY memgate_order LIMIT %d",
				distance, t.relation, min(maxShare*n, maxDepth))
			candidates := fmt.Sprintf("%s (%s) t WHERE %s ORDER BY memgate_order LIMIT %d", measured, yielded, where, n)
			from := fmt.Sprintf("(SELECT * FROM (SELECT *, count(*) OVER () AS memgate_count FROM (%s) t) t WHERE memgate_count = %d%s) t", candidates, n, nearest)
			if found, err := t.fetch(ctx, c.pool, want, from+nearest, args); err != nil || len(found) > 0 {
				return found, err
			}
		}
		return t.fetch(ctx, c.pool, want, "("+measured+" "+t.relation+" t WHERE "+where+nearest+") t"+nearest, args)
	})
	return driver.Page{Rows: rows, Done: err == nil && len(rows) < q.Limit, Metric: by.metric}, err
}
