package chroma

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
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
	Limit   *uint32 `json:"limit"`
	Offset  uint32  `json:"offset"`
	Include include `json:"include"`
}

// fewIDs is how many records a get reads without first measuring them.
const fewIDs = 100

func (c *call) get(ctx context.Context, col Collection, r getRequest) (page, error) {
	sel, err := c.selection(col, r.selector)
	if err != nil {
		return page{}, err
	}
	columns, err := r.Include.or("documents", "metadatas")
	if err != nil {
		return page{}, err
	}
	vectors := columns.has("embeddings")
	ids := r.IDs
	if ids == nil || len(ids) > fewIDs || sel.testsText || r.Limit != nil || r.Offset > 0 {
		ids, err = c.pageIDs(ctx, col, sel, r, vectors)
		if err != nil {
			return page{}, err
		}
	}
	hits, err := col.View.Get(ctx, memgate.Selection{Where: sel.where, Vectors: vectors}, ids...)
	if err != nil {
		return page{}, err
	}
	hits = slices.DeleteFunc(hits, func(h memgate.Hit) bool { return !sel.allowsText(h.Text) })
	slices.SortFunc(hits, func(a, b memgate.Hit) int { return cmp.Compare(a.ID, b.ID) })
	return c.pageOf(col, hits, columns), nil
}

// pageIDs returns the ids of the page that r asks for, unless it is too large to send.
func (c *call) pageIDs(ctx context.Context, col Collection, sel selection, r getRequest, vectors bool) ([]string, error) {
	ids, size, err := c.choose(ctx, col, sel, int(r.Offset), r.Limit)
	if err != nil {
		return nil, err
	}
	if vectors {
		d, err := col.Describe(ctx)
		if err != nil {
			return nil, err
		}
		size += len(ids) * d.Dimension * reply.NumberBytes
	}
	return ids, c.checkReply(size)
}

// choose returns one page of sel in the order of ids, and its size. The backends have
// no order in common, so it reads every match, and keeps only the first ids.
func (c *call) choose(ctx context.Context, col Collection, sel selection, offset int, limit *uint32) (ids []string, size int, _ error) {
	type match struct {
		id   string
		size int
	}
	var first []match
	end := offset + int(*cmp.Or(limit, new(uint32(math.MaxInt32))))
	trim := func() {
		slices.SortFunc(first, func(a, b match) int { return cmp.Compare(a.id, b.id) })
		first = first[:min(len(first), end)]
	}
	for h, err := range col.Peek(ctx, sel.where) {
		if err = cmp.Or(err, ctx.Err(), c.checkReply(len(first)*reply.RecordBytes/4)); err != nil {
			return nil, 0, err
		}
		if sel.allowsText(h.Text) {
			first = append(first, match{h.ID, reply.Size(h)})
		}
		if len(first) > 2*end {
			trim()
		}
	}
	trim()
	for _, m := range first[min(offset, len(first)):] {
		ids = append(ids, m.id)
		size += m.size
	}
	return ids, size, nil
}
