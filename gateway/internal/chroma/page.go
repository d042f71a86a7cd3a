package chroma

import (
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

// An include names the columns that a reply has besides the ids.
type include []string

// or returns i, or the defaults if the request leaves it out. It refuses a column that the route lacks.
func (i include) or(defaults ...string) (include, error) {
	if i == nil {
		return defaults, nil
	}
	for _, column := range i {
		if !slices.Contains(defaults, column) && column != "embeddings" && column != "uris" {
			return nil, reply.Invalid("include cannot have %.64q here", column)
		}
	}
	return i, nil
}

func (i include) has(column string) bool { return slices.Contains(i, column) }

// A page is records by column. One that was not asked for is null.
type page struct {
	IDs        []string        `json:"ids"`
	Documents  []*string       `json:"documents"`
	Metadatas  []*value.Object `json:"metadatas"`
	Embeddings [][]float32     `json:"embeddings"`
	URIs       []*string       `json:"uris"` // no record has one
	Include    include         `json:"include"`
}

func column[From, To any](wanted bool, rows []From, cell func(From) To) []To {
	if !wanted {
		return nil
	}
	cells := make([]To, len(rows))
	for i, row := range rows {
		cells[i] = cell(row)
	}
	return cells
}

func idOf(h memgate.Hit) string { return h.ID }

func orNull(metadata value.Object) *value.Object {
	if len(metadata) == 0 {
		return nil
	}
	return &metadata
}

func (c *call) pageOf(col Collection, hits []memgate.Hit, i include) page {
	layout := col.View.Layout()
	return page{
		IDs:        column(true, hits, idOf),
		Documents:  column(i.has("documents"), hits, documentOf),
		Metadatas:  column(i.has("metadatas"), hits, func(h memgate.Hit) *value.Object { return orNull(c.metadataOf(layout, h)) }),
		Embeddings: column(i.has("embeddings"), hits, func(h memgate.Hit) []float32 { return h.Vector }),
		URIs:       column(i.has("uris"), hits, func(memgate.Hit) *string { return nil }),
		Include:    i,
	}
}

// maxRead is the most records that one search or page of memgate's gives.
const maxRead = 1000

func sizeOf(hits []memgate.Hit) (size int) {
	for _, h := range hits {
		size += reply.Size(h)
	}
	return size
}
