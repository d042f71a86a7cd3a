package qdrant

import (
	"context"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// Search returns the points nearest to q.Vector among those that the native filter selects.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.search(ctx, q, true)
}

// Rank is Search without the points' payloads and vectors.
func (c *collection) Rank(ctx context.Context, q driver.Query, _ filter.Expr) (driver.Page, error) {
	q.Vectors = false
	page, err := c.search(ctx, q, false)
	for i := range page.Rows {
		page.Rows[i].Fields = nil
	}
	return page, err
}

func (c *collection) search(ctx context.Context, q driver.Query, payload bool) (driver.Page, error) {
	var page driver.Page
	err := c.with(ctx, func(s *shape) (err error) {
		native, some := s.translate(q)
		page = driver.Page{Done: !some}
		if !some {
			return nil
		}
		request := &pb.QueryPoints{
			CollectionName: c.name, Query: pb.NewQueryDense(q.Vector), Using: &s.vectorName, Filter: native,
			WithPayload: pb.NewWithPayload(payload), WithVectors: s.vectors(q), ReadConsistency: s.consistency(),
		}
		var exact bool
		page, exact, err = c.nearest(ctx, s, request, q.Limit)
		if err != nil || page.Done || len(page.Rows) >= q.Limit {
			return err
		}
		missed, err := c.missed(ctx, s, native, page.Rows)
		if err != nil {
			return err
		}
		page.Done = !missed
		if missed && !exact && s.allowsExact() {
			page, err = c.query(ctx, s, request, q.Limit, true)
		}
		return err
	})
	page.Done = page.Done || c.known.Load() == nil && len(page.Rows) == 0
	return page, err
}

// query returns up to limit points. Only an exact one can be Done.
func (c *collection) query(ctx context.Context, s *shape, request *pb.QueryPoints, limit int, exact bool) (page driver.Page, _ error) {
	if d := s.vector.GetDistance(); d == pb.Distance_Euclid || d == pb.Distance_Manhattan {
		page.Metric = driver.Distance
	}
	if exact {
		request.Params = &pb.SearchParams{Exact: new(true)}
	}
	// Strict mode may allow only part of the page in one request.
	for len(page.Rows) < limit {
		request.Offset = new(uint64(len(page.Rows)))
		request.Limit = new(uint64(s.pageSize(limit - len(page.Rows))))
		reply, err := c.points.Query(ctx, request, large)
		if err != nil {
			return driver.Page{}, err
		}
		for i, row := range decodeRows(s, reply.GetResult()) {
			row.Measure = float64(reply.GetResult()[i].GetScore())
			page.Rows = append(page.Rows, row)
		}
		if uint64(len(reply.GetResult())) < request.GetLimit() {
			break
		}
	}
	page.Done = exact && len(page.Rows)+backend.Slack < limit
	return page, nil
}

// missed reports whether native selects a point that is not among rows. It
// scrolls, because strict mode can forbid an exact count, and a count cannot
// tell a point that was missed from one that has just been deleted.
func (c *collection) missed(ctx context.Context, s *shape, native *pb.Filter, rows []driver.Row) (bool, error) {
	searchable, _ := s.and(native, pb.NewHasVector(s.vectorName))
	request := &pb.ScrollPoints{
		CollectionName: c.name, Filter: searchable, Limit: new(s.pageSize(len(rows) + backend.Slack)),
		WithPayload: pb.NewWithPayload(false), ReadConsistency: s.consistency(),
	}
	var ids []string
	for {
		reply, err := c.points.Scroll(ctx, request, large)
		if err != nil {
			return false, err
		}
		for _, p := range reply.GetResult() {
			ids = append(ids, decodeID(p.GetId()))
		}
		request.Offset = reply.GetNextPageOffset()
		if request.Offset == nil || len(ids) > len(rows) {
			return len(backend.Missed(rows, ids)) > 0, nil
		}
	}
}
