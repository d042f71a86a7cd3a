package weaviatedb

import (
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
)

var _ driver.Orderer = (*collection)(nil)

// Ordered sorts the objects that are in o's range.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if o.Lacking {
		if q.Cursor != "" && !uuid.Canonical(q.Cursor) {
			return driver.Page{}, backend.Invalid("unreadable cursor")
		}
		return backend.ScanAfter(ctx, c, q, o, backend.ByID)
	}
	s, err := c.shape(ctx)
	if s == nil {
		return driver.Page{Done: true}, err
	}
	if p, exists := s.properties[o.Key]; exists && (p.kind != "number" || p.list || p.IndexFilterable != nil && !*p.IndexFilterable) {
		return driver.Page{}, errors.ErrUnsupported
	}
	q.Filter = filter.And(o.Range(), q.Filter)
	rows, s, err := c.query(ctx, request{Query: q, order: o})
	if errors.Is(err, ErrTooLarge) {
		return driver.Page{}, errors.ErrUnsupported // a scan can split its requests
	} else if s == nil || err != nil {
		return driver.Page{Done: true}, err
	}
	page := driver.Page{Done: len(rows)+backend.Slack < q.Limit}
	sorted := make(map[string]any, len(rows))
	for _, row := range rows {
		sorted[row.ID] = row.Fields[o.Key]
	}
	rows, err = c.confirm(ctx, s, rows, q.Vectors)
	page.Rows = slices.DeleteFunc(rows, func(row driver.Row) bool { return row.Fields[o.Key] != sorted[row.ID] })
	return page, err
}

// Lacks asks for several such objects, since one may be deleted while it is read.
func (c *collection) Lacks(ctx context.Context, _, key string) (bool, error) {
	rows, _, err := c.query(ctx, request{Query: driver.Query{Filter: filter.Missing(key), Limit: backend.Slack}, onlyIDs: true})
	return len(rows) > 0, err
}
