package qdrant

import (
	"context"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate/driver"
)

// recountEvery is the number of searches and written points for which a
// collection's size stands. An old size can slow a search, and loses it nothing.
const recountEvery = 256

// graph is how a collection's vectors are indexed.
type graph struct {
	// whole says that it links all points, and not only those that share an indexed value.
	whole bool
	// fewPoints is the number up to which Qdrant searches exactly.
	fewPoints uint64
}

func graphOf(collection *pb.HnswConfigDiff, vector *pb.VectorParams) graph {
	config := &pb.HnswConfigDiff{}
	proto.Merge(config, collection)
	proto.Merge(config, vector.GetHnswConfig())
	return graph{whole: config.GetM() > 0, fewPoints: config.GetFullScanThreshold() * 1024 / (4 * max(vector.GetSize(), 1))}
}

// nearest returns up to limit points, and whether it measured all that the request's filter selects.
//
// Under a filter Qdrant walks only the points that pass. Those next to a flood are linked
// to the flood alone, so no beam reaches them. So this walks the graph with no filter, and
// filters what it finds. If too little is left, as in a flood, it searches exactly.
func (c *collection) nearest(ctx context.Context, s *shape, request *pb.QueryPoints, limit int) (page driver.Page, exact bool, err error) {
	exact = c.opts.Exact
	if !exact && request.GetFilter() != nil && s.graph.whole && s.allowsExact() {
		page, err = c.fromNeighbours(ctx, s, request, limit)
		if err != nil || len(page.Rows) >= limit {
			return page, false, err
		}
		exact = true
	}
	page, err = c.query(ctx, s, request, limit, exact)
	return page, exact, err
}

// fromNeighbours answers request from the points that are nearest of all. It
// returns none where an exact search is as quick, or strict mode is in the way.
func (c *collection) fromNeighbours(ctx context.Context, s *shape, request *pb.QueryPoints, limit int) (driver.Page, error) {
	n, err := c.neighboursNeeded(ctx, s, request.GetFilter(), limit)
	if n == 0 {
		return driver.Page{}, err
	}
	reply, err := c.points.Query(ctx, &pb.QueryPoints{
		CollectionName: c.name, Query: request.GetQuery(), Using: request.Using, Limit: &n,
		WithPayload: pb.NewWithPayload(false), ReadConsistency: s.consistency(),
	}, large)
	if err != nil {
		return driver.Page{}, err
	}
	ids := make([]*pb.PointId, len(reply.GetResult()))
	for i, p := range reply.GetResult() {
		ids[i] = p.GetId()
	}
	narrowed, allowed := s.and(request.GetFilter(), pb.NewHasID(ids...))
	if !allowed {
		return driver.Page{}, nil
	}
	among := proto.CloneOf(request)
	among.Filter = narrowed
	return c.query(ctx, s, among, limit, true)
}

// neighboursNeeded returns how many points should hold well over limit that native selects, or 0.
func (c *collection) neighboursNeeded(ctx context.Context, s *shape, native *pb.Filter, limit int) (uint64, error) {
	total, err := c.size(ctx, s)
	if total <= s.graph.fewPoints {
		return 0, err
	}
	estimate, err := c.points.Count(ctx, &pb.CountPoints{CollectionName: c.name, Filter: native, Exact: new(false)})
	selected := min(estimate.GetResult().GetCount(), total)
	if selected <= s.graph.fewPoints {
		return 0, err
	}
	n := uint64(2*limit+20) * total / selected //nolint:gosec // limit is positive
	// The graph measures ten points or more for each that it returns.
	if n > selected/10 || !s.allowsList(n) {
		return 0, nil
	}
	return n, nil
}

// size returns about how many points the collection has.
func (c *collection) size(ctx context.Context, s *shape) (uint64, error) {
	if c.uses.Add(1) < recountEvery {
		return s.points, nil
	}
	c.uses.Store(0)
	s, err := c.reload(ctx)
	if s == nil {
		return 0, err
	}
	return s.points, nil
}
