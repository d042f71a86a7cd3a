package qdrant

import (
	"context"
	"errors"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// ordering sends writes through one live replica, so that all apply them in one order.
func (s *shape) ordering() *pb.WriteOrdering {
	if s.replicated {
		return &pb.WriteOrdering{Type: pb.WriteOrderingType_Medium}
	}
	return nil
}

// consistency keeps a replica that missed a write from answering alone. Majority
// outvotes it, but fails while any replica is down. Quorum then asks two of
// three. Both leave out, with no error, a point on which too few agree.
func (s *shape) consistency() *pb.ReadConsistency {
	if s.degraded {
		return pb.NewReadConsistencyType(pb.ReadConsistencyType_Quorum)
	}
	if s.replicated {
		return pb.NewReadConsistencyType(pb.ReadConsistencyType_Majority)
	}
	return nil
}

func (c *collection) replicated() bool {
	s := c.known.Load()
	return s != nil && s.replicated
}

// settle is get for a replicated collection. A point that the replicas leave
// out and that one of them holds is in dispute, and must not pass for missing:
// a revoked author would read as unclassified, and a record as free to replace.
// A write on its way to the last replica ends the dispute within moments.
func (c *collection) settle(ctx context.Context, s *shape, q driver.Query) (rows []driver.Row, err error) {
	err = backend.Retry(ctx, backend.Briefly, func() (bool, error) {
		more, err := c.get(ctx, s, q)
		rows = append(rows, more...)
		agreed := make(map[string]bool, len(more))
		for _, row := range more {
			agreed[row.ID] = true
		}
		q.IDs = slices.DeleteFunc(slices.Clone(q.IDs), func(id string) bool { return agreed[id] })
		if err != nil || len(q.IDs) == 0 {
			return false, err
		}
		held, err := c.points.Get(ctx, &pb.GetPoints{CollectionName: c.name, Ids: encodeIDs(q.IDs), WithPayload: pb.NewWithPayload(false)})
		if err != nil || len(held.GetResult()) == 0 {
			return false, err
		}
		return true, errors.New("the replicas disagree about a point")
	})
	return rows, err
}
