// Package wordvec is an embedder for tests: texts that share words are near.
package wordvec

import (
	"context"
	"hash/crc32"
	"strings"
	"unicode"
)

// Embedder implements memgate's and langchaingo's embedders.
type Embedder struct{}

// EmbedQuery counts text's words into 64 buckets.
func (Embedder) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	v := make([]float32, 64)
	v[0] = 0.01 // never the zero vector
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		v[crc32.ChecksumIEEE([]byte(word))%64]++
	}
	return v, nil
}

// EmbedDocuments is EmbedQuery for each text.
func (e Embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i], _ = e.EmbedQuery(ctx, text)
	}
	return vectors, nil
}
