package qdrant

import (
	"context"
	"errors"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

var _ driver.Orderer = (*collection)(nil)

// ordersBy returns the path of a key that has the index which an order needs, or "".
func (s *shape) ordersBy(under, key string) string {
	key = path(under, key)
	index := s.indexes[key]
	if p := index.GetParams().GetIntegerIndexParams(); index.GetDataType() != pb.PayloadSchemaType_Integer || p != nil && p.Range != nil && !p.GetRange() {
		return ""
	}
	return key
}

// Ordered scrolls by the key's index.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if o.Lacking {
		return backend.ScanAfter(ctx, c, q, o, nil)
	}
	page, indexed := driver.Page{Done: true}, true
	err := c.with(ctx, func(s *shape) error {
		order := &pb.OrderBy{Key: s.ordersBy(q.Under, o.Key), StartFrom: pb.NewStartFromInt(o.From)}
		if o.Descending {
			order.Direction = new(pb.Direction_Desc)
		}
		native, some := s.translate(q)
		indexed = order.GetKey() != ""
		if !some || !indexed {
			return nil
		}
		size := s.pageSize(q.Limit)
		reply, err := c.points.Scroll(ctx, &pb.ScrollPoints{
			CollectionName: c.name, Filter: native, Limit: &size, OrderBy: order,
			WithPayload: pb.NewWithPayload(true), WithVectors: s.vectors(q), ReadConsistency: s.consistency(),
		}, large)
		slack := backend.Slack
		if int(size) < q.Limit { // strict mode leaves no room for as much
			slack = min(slack, int(size)/2)
		}
		page = driver.Page{Done: len(reply.GetResult())+slack < int(size)}
		for i, row := range decodeRows(s, reply.GetResult()) {
			fields := row.Fields
			if q.Under != "" {
				fields, _ = fields[q.Under].(map[string]any)
			}
			// A point can be rewritten after the index has given its place.
			if n, _ := value.Float(fields[o.Key]); n == float64(reply.GetResult()[i].GetOrderValue().GetInt()) {
				page.Rows = append(page.Rows, row)
			}
		}
		return err
	})
	if !indexed {
		return driver.Page{}, errors.ErrUnsupported
	}
	return page, err
}

// Lacks scrolls for one such point.
func (c *collection) Lacks(ctx context.Context, under, key string) (lacks bool, _ error) {
	indexed := true
	err := c.with(ctx, func(s *shape) error {
		key := s.ordersBy(under, key)
		indexed = key != ""
		if !indexed {
			return nil
		}
		reply, err := c.points.Scroll(ctx, &pb.ScrollPoints{
			CollectionName: c.name, Filter: &pb.Filter{Must: []*pb.Condition{pb.NewIsEmpty(key)}}, Limit: new(uint32(1)),
			WithPayload: pb.NewWithPayload(false), ReadConsistency: s.consistency(),
		})
		lacks = len(reply.GetResult()) > 0 || reply.GetNextPageOffset() != nil
		return err
	})
	if !indexed {
		return false, errors.ErrUnsupported
	}
	return lacks, err
}
