package ingest

import (
	"context"
	"slices"

	"github.com/memgate/memgate"
)

// SampleEmbedder wraps the embedder for [Loader.Check], which needs only its dimension.
func SampleEmbedder(opts *memgate.Options) {
	if opts.Embedder != nil {
		opts.Embedder = sampler{opts.Embedder, new([]float32)}
	}
}

// A sampler embeds one text, and gives its vector to every other.
type sampler struct {
	memgate.Embedder
	sample *[]float32
}

func (s sampler) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	if *s.sample == nil {
		vectors, err := s.Embedder.EmbedDocuments(ctx, texts[:1])
		if err != nil || len(vectors) != 1 {
			return vectors, err
		}
		*s.sample = vectors[0]
	}
	return slices.Repeat([][]float32{*s.sample}, len(texts)), nil
}
