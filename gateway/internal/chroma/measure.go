package chroma

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/table"
)

// measureAll answers a query that memgate's search cannot, by reading every match. size is the reply's so far.
func (c *call) measureAll(ctx context.Context, col Collection, q memgate.Query, size int) (r result, _ error) {
	d, err := col.Describe(ctx)
	if err != nil {
		return r, err
	}
	s, err := spaceOf(d)
	if err := cmp.Or(err, table.CheckVector(q.Vector, d.Dimension)); err != nil {
		return r, err
	}
	nearest, err := c.rank(intent.Peeking(ctx), col, q, s)
	if err != nil {
		return r, err
	}
	for part := range slices.Chunk(nearest, maxRead) {
		ids := column(true, part, func(m measured) string { return m.id })
		hits, err := col.View.Get(ctx, memgate.Selection{Where: q.Where, Vectors: q.Vectors}, ids...)
		size += sizeOf(hits)
		if err != nil {
			return r, err
		}
		if err := c.limits.CheckReply(size); err != nil {
			return r, err
		}
		for _, m := range part { // of which the hits are those that are still there, in order
			if len(hits) > 0 && hits[0].ID == m.id {
				r.hits, r.distances, hits = append(r.hits, hits[0]), append(r.distances, m.distance), hits[1:]
			}
		}
	}
	return r, nil
}

type measured struct {
	id       string
	distance float64
}

// rank returns the q.Limit matches that are nearest, in order.
func (c *call) rank(ctx context.Context, col Collection, q memgate.Query, s space) (nearest []measured, _ error) {
	trim := func() {
		slices.SortFunc(nearest, func(a, b measured) int { return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.id, b.id)) })
		nearest = nearest[:min(len(nearest), q.Limit)]
	}
	for h, err := range col.View.List(ctx, memgate.Selection{Where: q.Where, Vectors: true}) {
		if err != nil {
			return nil, err
		}
		if err := c.limits.CheckReply(min(len(nearest), q.Limit) * reply.RecordBytes); err != nil {
			return nil, err
		}
		if len(h.Vector) == len(q.Vector) {
			nearest = append(nearest, measured{h.ID, s.between(q.Vector, h.Vector)})
		}
		if len(nearest) > 2*q.Limit {
			trim()
		}
	}
	trim()
	return nearest, nil
}
