package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// The graph is asked for several times the rows that are wanted, since it yields them out of order.
// It may yield maxShare times that many rows to find them, and maxDepth in all: deeper in a flood,
// it fills a page and yet misses near rows.
const overfetch, maxShare, maxDepth = 4, 16, 1000

// round is the rows that one walk of the graph yields, with pgvector's default hnsw.ef_search.
const round = 40

// Search returns the nearest rows.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.search(ctx, q, parts{fields: true, vector: q.Vectors, measure: true})
}

// Rank returns the nearest ids.
func (c *collection) Rank(ctx context.Context, q driver.Query, _ filter.Expr) (driver.Page, error) {
	return c.search(ctx, q, parts{measure: true})
}

func (c *collection) search(ctx context.Context, q driver.Query, want parts) (driver.Page, error) {
	var by distance
	rows, err := c.read(ctx, func(t *table, args pgx.NamedArgs) ([]stored, error) {
		if err := t.checkDimension(ctx, c.pool, q.Vector); err != nil {
			return nil, err
		}
		by = distances[t.distance]
		s := t.nearestTo(q, args)
		useGraph, err := c.mayUseGraph(ctx, s, args)
		if err != nil {
			return nil, err
		}
		literal, _ := json.Marshal(q.Vector) // which is pgvector's form too; a query's numbers are finite
		args["query"] = string(literal)
		if useGraph {
			if found, err := t.fetch(ctx, c.pool, want, s.byGraph(), args); err != nil || len(found) > 0 {
				return found, err
			}
		}
		return t.fetch(ctx, c.pool, want, s.exactly(), args)
	})
	return driver.Page{Rows: rows, Done: err == nil && len(rows) < q.Limit, Metric: by.metric}, err
}

func (c *collection) mayUseGraph(ctx context.Context, s nearest, args pgx.NamedArgs) (bool, error) {
	// The planner may prefer IVFFlat to the graph, and that fills a page from too few lists.
	if !s.graph || s.hasLists || s.candidates() > maxDepth {
		return false, nil
	}
	narrow, err := c.breadth.isNarrow(fmt.Sprint(s.where, args), func(most int) (int, error) {
		counts, err := query(ctx, c.pool, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s t WHERE %s LIMIT %d) t", s.relation, s.where, most), args, pgx.RowTo[int])
		if err != nil {
			return 0, err
		}
		return counts[0], nil
	})
	return !narrow, err
}

// nearest writes the FROM clause of a search for @query.
type nearest struct {
	*table
	where, distance string
	limit           int
}

func (t *table) nearestTo(q driver.Query, args pgx.NamedArgs) nearest {
	vector := "t." + quote(t.Vector)
	s := nearest{table: t, where: t.where(q, args), distance: vector + " " + distances[t.distance].operator + " @query::" + t.vectorType, limit: q.Limit}
	if t.anyLength {
		s.where += fmt.Sprintf(" AND vector_dims(%s) = %d", vector, len(q.Vector))
	}
	return s
}

// candidates is in whole rounds, since one more row would cost another walk.
func (s nearest) candidates() int { return round * max((overfetch*s.limit+round/2)/round, 1) }

func (s nearest) order() string {
	return fmt.Sprintf(" ORDER BY memgate_measure, t.%s LIMIT %d", quote(s.ID), s.limit)
}

// measure allows for a zero vector, which has no angle. No index can serve an order by it.
func measure(distance string) string {
	return "coalesce(nullif(" + distance + ", 'NaN'), 1) AS memgate_measure"
}

func (s nearest) exactly() string {
	return fmt.Sprintf("(SELECT t.*, %s FROM %s t WHERE %s AND t.%s IS NOT NULL%s) t%[5]s", measure(s.distance), s.relation, s.where, quote(s.Vector), s.order())
}

// byGraph selects nothing unless the graph yields every candidate that was asked
// for. Nothing tells a scan that gave up from one that reached the end.
func (s nearest) byGraph() string {
	n := s.candidates()
	// The first subquery runs before the scan, and its setting ends with the statement.
	yielded := fmt.Sprintf("SELECT t.*, %s AS memgate_order FROM %s t WHERE (SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)) IS NOT NULL ORDER BY memgate_order LIMIT %d",
		s.distance, s.relation, min(maxShare*n, maxDepth))
	candidates := fmt.Sprintf("SELECT t.*, %s FROM (%s) t WHERE %s AND memgate_order IS NOT NULL ORDER BY memgate_order LIMIT %d", measure("memgate_order"), yielded, s.where, n)
	return fmt.Sprintf("(SELECT * FROM (SELECT *, count(*) OVER () AS memgate_count FROM (%s) t) t WHERE memgate_count = %d%s) t%[3]s", candidates, n, s.order())
}
