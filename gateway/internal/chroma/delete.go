package chroma

import (
	"context"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
)

type deleteRequest struct {
	selector
	Limit *uint32 `json:"limit"`
}

type deleteReply struct {
	Deleted int `json:"deleted"`
}

func (c *call) delete(ctx context.Context, col Collection, r deleteRequest) (deleteReply, error) {
	if c.key.ReadOnly {
		return deleteReply{}, errReadOnly
	}
	sel, err := c.selection(col, r.selector)
	if err != nil {
		return deleteReply{}, err
	}
	emptyIDs := r.IDs != nil && len(r.IDs) == 0
	noTest := sel.where.IsZero() && !sel.testsText
	switch {
	case emptyIDs, noTest:
		return deleteReply{}, nil
	case sel.testsText, r.Limit != nil:
		return c.deleteChosen(ctx, col, sel, r.Limit)
	}
	deleted, err := col.View.DeleteWhere(ctx, sel.where)
	if err != nil {
		return deleteReply{}, err
	}
	return deleteReply{deleted}, col.DeleteHidden(ctx, sel.where)
}

// deleteChosen is for a delete that a filter alone cannot express.
func (c *call) deleteChosen(ctx context.Context, col Collection, sel selection, limit *uint32) (deleteReply, error) {
	ids, _, err := c.choose(ctx, col, sel, 0, limit)
	if err != nil || len(ids) == 0 {
		return deleteReply{}, err
	}
	deleted, err := col.View.DeleteWhere(ctx, filter.And(memgate.ByID(ids...), sel.where))
	return deleteReply{deleted}, err
}
