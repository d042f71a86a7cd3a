package chroma

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/value"
)

type queryRequest struct {
	selector
	Vectors []request.Vector `json:"query_embeddings"`
	Results *uint32          `json:"n_results"`
	Include include          `json:"include"`
}

// pages is a page for each query, by column.
type pages struct {
	IDs        [][]string        `json:"ids"`
	Documents  [][]*string       `json:"documents"`
	Metadatas  [][]*value.Object `json:"metadatas"`
	Embeddings [][][]float32     `json:"embeddings"`
	URIs       [][]*string       `json:"uris"`
	Distances  [][]float32       `json:"distances"`
	Include    include           `json:"include"`
}

// A result is the records nearest to one vector, with Chroma's distances.
type result struct {
	hits      []memgate.Hit
	distances []float64
}

func (c *call) query(ctx context.Context, col Collection, r queryRequest) (pages, error) {
	where, err := c.selection(col, r.selector)
	if err := cmp.Or(err, c.limits.CheckBatch("queries", len(r.Vectors))); err != nil {
		return pages{}, err
	}
	if len(r.Vectors) == 0 || slices.ContainsFunc(r.Vectors, func(v request.Vector) bool { return len(v) == 0 }) {
		return pages{}, reply.Invalid("query_embeddings must be a list of vectors")
	}
	columns, err := r.Include.or("documents", "metadatas", "distances")
	if err != nil {
		return pages{}, err
	}
	q := memgate.Query{Limit: int(*cmp.Or(r.Results, new(uint32(10)))), Where: where, Vectors: columns.has("embeddings")}
	results := make([]result, len(r.Vectors))
	size := 0
	for i := 0; i < len(results) && q.Limit > 0; i++ {
		q.Vector = r.Vectors[i]
		results[i], err = c.nearest(ctx, col, q, len(r.WhereDocument) > 0, size)
		size += sizeOf(results[i].hits)
		if err != nil {
			return pages{}, err
		}
		if err := c.limits.CheckReply(size); err != nil {
			return pages{}, err
		}
	}
	return c.pagesOf(col, results, columns), nil
}

// nearest answers one query, for a reply that has this size so far.
func (c *call) nearest(ctx context.Context, col Collection, q memgate.Query, testsText bool, size int) (result, error) {
	if q.Limit > maxRead {
		return c.measureAll(ctx, col, q, size)
	}
	hits, err := col.View.Search(ctx, q)
	switch incomplete := errors.Is(err, memgate.ErrIncomplete); {
	case incomplete && testsText: // which not every backend can do in a search
		return c.measureAll(ctx, col, q, size)
	case incomplete: // its message counts hidden rows
		return result{}, reply.Unavailable("the search is incomplete, since too many of the nearest records had to be left out: narrow it, or see the gateway's log").Because(err)
	case err != nil:
		return result{}, err
	}
	s, err := col.space(ctx) // after the search, by which time the collection may have been made
	if err != nil {
		return result{}, err
	}
	return result{hits, column(true, hits, func(h memgate.Hit) float64 { return s.ofScore(h.Score) })}, nil
}

func (c *call) pagesOf(col Collection, results []result, i include) pages {
	all := column(true, results, func(r result) page { return c.pageOf(col, r.hits, i) })
	narrow := func(distance float64) float32 { return float32(min(distance, math.MaxFloat32)) }
	return pages{
		IDs:        column(true, all, func(p page) []string { return p.IDs }),
		Documents:  column(i.has("documents"), all, func(p page) []*string { return p.Documents }),
		Metadatas:  column(i.has("metadatas"), all, func(p page) []*value.Object { return p.Metadatas }),
		Embeddings: column(i.has("embeddings"), all, func(p page) [][]float32 { return p.Embeddings }),
		URIs:       column(i.has("uris"), all, func(p page) []*string { return p.URIs }),
		Distances:  column(i.has("distances"), results, func(r result) []float32 { return column(true, r.distances, narrow) }),
		Include:    i,
	}
}
