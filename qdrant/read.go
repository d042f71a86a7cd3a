package qdrant

import (
	"context"
	"math"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"

	"github.com/memgate/memgate/driver"
)

// large lifts gRPC's limit of 4 MiB on a reply.
var large = grpc.MaxCallRecvMsgSize(math.MaxInt32)

func (s *shape) vectors(q driver.Query) *pb.WithVectorsSelector {
	if q.Rest && s.otherVectors {
		return pb.NewWithVectors(true)
	}
	if q.Vectors {
		return pb.NewWithVectorsInclude(s.vectorName)
	}
	return nil
}

// pageSize returns the most of n rows that one request may ask for.
func (s *shape) pageSize(n int) uint32 {
	size := uint32(n) //nolint:gosec // at most 10,000
	if limit := s.strict.GetMaxQueryLimit(); limit > 0 {
		return min(size, limit)
	}
	return size
}

// Get leaves the filter to the caller: Qdrant's lookup by id takes none.
func (c *collection) Get(ctx context.Context, q driver.Query) (rows []driver.Row, err error) {
	err = c.with(ctx, func(s *shape) (err error) {
		if s.replicated {
			rows, err = c.settle(ctx, s, q)
		} else {
			rows, err = c.get(ctx, s, q)
		}
		return err
	})
	return rows, err
}

func (c *collection) get(ctx context.Context, s *shape, q driver.Query) ([]driver.Row, error) {
	reply, err := c.points.Get(ctx, &pb.GetPoints{
		CollectionName: c.name, Ids: encodeIDs(q.IDs),
		WithPayload: pb.NewWithPayload(true), WithVectors: s.vectors(q), ReadConsistency: s.consistency(),
	}, large)
	rows := decodeRows(s, reply.GetResult())
	for i := 0; q.Rest && s.otherVectors && i < len(rows); i++ {
		rows[i].Rest = s.restOf(reply.GetResult()[i])
	}
	return rows, err
}

// Scan scrolls through the points that the native filter selects, in order of id.
func (c *collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	page := driver.Page{Done: true}
	err := c.with(ctx, func(s *shape) error {
		native, some := s.translate(q)
		if !some {
			return nil
		}
		request := &pb.ScrollPoints{
			CollectionName: c.name, Filter: native, Limit: new(s.pageSize(q.Limit)),
			WithPayload: pb.NewWithPayload(true), WithVectors: s.vectors(q), ReadConsistency: s.consistency(),
		}
		if q.Cursor != "" {
			request.Offset = encodeID(q.Cursor)
		}
		reply, err := c.points.Scroll(ctx, request, large)
		next := reply.GetNextPageOffset()
		page = driver.Page{Rows: decodeRows(s, reply.GetResult()), Done: next == nil, Cursor: decodeID(next)}
		return err
	})
	return page, err
}
