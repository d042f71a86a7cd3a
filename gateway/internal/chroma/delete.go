package chroma

import (
	"context"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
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
	where, err := c.selection(col, r.selector)
	if emptyIDs := r.IDs != nil && len(r.IDs) == 0; err != nil || emptyIDs || where.IsZero() {
		return deleteReply{}, err
	}
	defer col.Bookmarks.deleted()
	if r.Limit != nil {
		return deleteFirst(ctx, col, where, int(*r.Limit))
	}
	deleted, err := col.View.DeleteWhere(ctx, where)
	if err != nil {
		return deleteReply{}, err
	}
	return deleteReply{deleted}, col.DeleteHidden(ctx, where)
}

// deleteFirst deletes the matches that a get with this limit would return.
func deleteFirst(ctx context.Context, col Collection, where filter.Expr, limit int) (deleteReply, error) {
	var ids []string
	_, err := col.walk(intent.Peeking(ctx), memgate.Selection{Where: where}, bookmark{}, limit, func(hits []memgate.Hit) error {
		ids = append(ids, column(true, hits, idOf)...)
		return nil
	})
	if err != nil || len(ids) == 0 {
		return deleteReply{}, err
	}
	deleted, err := col.View.DeleteWhere(ctx, filter.And(memgate.ByID(ids...), where))
	return deleteReply{deleted}, err
}
