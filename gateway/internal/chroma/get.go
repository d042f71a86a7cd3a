package chroma

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/intent"
)

func (c *call) count(ctx context.Context) (int, error) {
	col, err := c.collectionInPath(ctx)
	if err != nil {
		return 0, err
	}
	return col.View.Count(ctx, memgate.Selection{}) // which is as fresh as any read_level
}

type getRequest struct {
	selector
	Limit   *uint32   `json:"limit"`
	Offset  uint32    `json:"offset"`
	Include include   `json:"include"`
	Sort    *struct{} `json:"sort"` // which chromadb 1.0 sends as null
}

func (c *call) get(ctx context.Context, col Collection, r getRequest) (page, error) {
	where, err := c.selection(col, r.selector)
	if err != nil {
		return page{}, err
	}
	columns, err := r.Include.or("documents", "metadatas")
	if err != nil {
		return page{}, err
	}
	offset, limit := int(r.Offset), int(*cmp.Or(r.Limit, new(uint32(math.MaxInt32))))
	walk := walkOf(col.Narrowing(), r.selector, limit)
	from := col.Bookmarks.before(walk, offset)
	if from.offset < offset {
		from.cursor, err = col.walk(intent.Peeking(ctx), memgate.Selection{Where: where}, from, offset-from.offset, func([]memgate.Hit) error { return nil })
		if err != nil || from.cursor == "" {
			return c.pageOf(col, nil, columns), err
		}
	}
	var all []memgate.Hit
	size := 0
	next, err := col.walk(ctx, memgate.Selection{Where: where, Vectors: columns.has("embeddings")}, from, limit, func(hits []memgate.Hit) error {
		all = append(all, hits...)
		size += sizeOf(hits)
		return c.limits.CheckReply(size)
	})
	if err != nil {
		return page{}, err
	}
	if next != "" {
		col.Bookmarks.set(walk, from.after(offset, all, next))
	}
	return c.pageOf(col, all, columns), nil
}

// walk calls each with the pages of the first n matches after a bookmark. It returns the next cursor, if there are more.
func (col Collection) walk(ctx context.Context, sel memgate.Selection, from bookmark, n int, each func([]memgate.Hit) error) (next string, _ error) {
	cursor := from.cursor
	for n > 0 {
		hits, next, err := col.View.Page(ctx, sel, memgate.PageOptions{Limit: min(n, maxRead), Cursor: cursor})
		if err == nil {
			hits = slices.DeleteFunc(hits, from.hasServed)
			err = each(hits)
		}
		if err != nil || next == "" {
			return "", err
		}
		cursor, n = next, n-len(hits)
	}
	return cursor, nil
}
