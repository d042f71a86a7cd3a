package chroma

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

type queryRequest struct {
	selector
	Vectors []vector `json:"query_embeddings"`
	Results *int     `json:"n_results"`
	Include include  `json:"include"`
}

// pages is a page for each query, by column.
type pages struct {
	IDs        [][]string       `json:"ids"`
	Documents  [][]string       `json:"documents"`
	Metadatas  [][]value.Object `json:"metadatas"`
	Embeddings [][][]float32    `json:"embeddings"`
	URIs       [][]*string      `json:"uris"`
	Distances  [][]float32      `json:"distances"`
	Include    include          `json:"include"`
}

const maxResults = 1000 // as in a memgate.Query

func (c *call) query(ctx context.Context, col Collection, r queryRequest) (pages, error) {
	sel, err := c.selection(col, r.selector)
	if err != nil {
		return pages{}, err
	}
	if err := c.checkBatch("queries", len(r.Vectors)); err != nil {
		return pages{}, err
	}
	limit := *cmp.Or(r.Results, new(10))
	switch {
	case len(r.Vectors) == 0 || slices.ContainsFunc(r.Vectors, func(v vector) bool { return len(v) == 0 }):
		return pages{}, reply.Invalid("query_embeddings must be a list of vectors")
	case limit < 1 || limit > maxResults:
		return pages{}, reply.Invalid("n_results must be from 1 to %d", maxResults)
	case sel.testsText:
		return pages{}, reply.Invalid("the gateway supports where_document in get and delete, but not in query: get the ids first, and pass those")
	}
	columns, err := r.Include.or("documents", "metadatas", "distances")
	if err != nil {
		return pages{}, err
	}
	found, err := c.search(ctx, col, memgate.Query{Limit: limit, Where: sel.where, Vectors: columns.has("embeddings")}, r.Vectors)
	if err != nil {
		return pages{}, err
	}
	s, err := col.space(ctx) // after the search, by which time the collection may have been made
	if err != nil {
		return pages{}, err
	}
	return c.pagesOf(col, found, s, columns), nil
}

func (c *call) pagesOf(col Collection, found [][]memgate.Hit, s space, i include) pages {
	all := column(true, found, func(hits []memgate.Hit) page { return c.pageOf(col, hits, i) })
	distance := func(h memgate.Hit) float32 { return float32(min(s.distance(h.Score), math.MaxFloat32)) }
	return pages{
		IDs:        column(true, all, func(p page) []string { return p.IDs }),
		Documents:  column(i.has("documents"), all, func(p page) []string { return p.Documents }),
		Metadatas:  column(i.has("metadatas"), all, func(p page) []value.Object { return p.Metadatas }),
		Embeddings: column(i.has("embeddings"), all, func(p page) [][]float32 { return p.Embeddings }),
		URIs:       column(i.has("uris"), all, func(p page) []*string { return p.URIs }),
		Distances:  column(i.has("distances"), found, func(hits []memgate.Hit) []float32 { return column(true, hits, distance) }),
		Include:    i,
	}
}

func (c *call) search(ctx context.Context, col Collection, q memgate.Query, vectors []vector) (found [][]memgate.Hit, _ error) {
	size := 0
	for _, v := range vectors {
		q.Vector = v
		hits, err := col.View.Search(ctx, q)
		if errors.Is(err, memgate.ErrIncomplete) { // Chroma's API has no form for it
			c.log.WarnContext(ctx, "a search met too many rows that it had to drop, and may lack results", "key", c.key.Name, "collection", col.Name)
		} else if err != nil {
			return nil, err
		}
		for _, h := range hits {
			size += reply.Size(h)
		}
		if err := c.checkReply(size); err != nil {
			return nil, err
		}
		found = append(found, hits)
	}
	return found, nil
}
