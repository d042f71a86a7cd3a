// Package openai embeds text with any OpenAI-compatible endpoint, such as
// OpenAI's, Ollama's or llama.cpp's, through the official client.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/memgate/memgate"
)

// The API's limits on one request. It counts tokens, and a token is at least a byte.
const (
	maxInputs = 2048
	maxBytes  = 300_000
)

// Options configures an embedder. Every field is optional.
type Options struct {
	// BatchSize is the most texts in one request. The default is 256, and the most 2,048.
	// A request that the endpoint refuses for its size is halved until it fits.
	BatchSize int
	// Dimensions asks a model that can for shorter vectors.
	Dimensions int
}

// New returns an embedder that calls model at the client's endpoint. opts may be nil.
func New(client *openai.Client, model string, opts *Options) memgate.Embedder {
	if opts == nil {
		opts = &Options{}
	}
	e := &embedder{client: client, model: model, dimensions: opts.Dimensions}
	e.batch.Store(int64(min(cmp.Or(max(opts.BatchSize, 0), 256), maxInputs)))
	return e
}

type embedder struct {
	client     *openai.Client
	model      string
	dimensions int
	batch      atomic.Int64 // the most texts that the endpoint is believed to take
}

// Model returns the name that memgate stores beside each vector.
func (e *embedder) Model() string { return e.model }

func (e *embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	vectors, err := e.EmbedDocuments(ctx, []string{text})
	if at, named := errors.AsType[*memgate.RecordError](err); named {
		return nil, at.Err
	} else if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (e *embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	if e.client == nil || e.model == "" {
		return nil, fmt.Errorf("%w: the embedder needs a client and a model", memgate.ErrInvalid)
	}
	for i, text := range texts {
		if text == "" {
			return nil, &memgate.RecordError{Index: i, Err: fmt.Errorf("%w: the text is empty, which the API refuses", memgate.ErrInvalid)}
		}
	}
	vectors := make([][]float32, len(texts))
	batch := int(e.batch.Load())
	for start := 0; start < len(texts); {
		end := start + 1
		for size := len(texts[start]); end < len(texts) && end-start < batch && size+len(texts[end]) <= maxBytes; end++ {
			size += len(texts[end])
		}
		err := e.request(ctx, texts[start:end], vectors[start:end])
		switch refused, _ := errors.AsType[*refusal](err); {
		case err == nil:
			start = end
		case refused == nil || !refused.blamesInput():
			return nil, err
		case end-start == 1:
			return nil, &memgate.RecordError{Index: start, Err: err}
		default:
			batch = (end - start + 1) / 2
		}
	}
	e.batch.Store(int64(batch)) // only now is it known that no single text was at fault
	return vectors, nil
}

func (e *embedder) request(ctx context.Context, texts []string, vectors [][]float32) error {
	// Floats are the default encoding, and Voyage refuses a request that names them.
	params := openai.EmbeddingNewParams{Model: e.model, Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts}}
	if e.dimensions > 0 {
		params.Dimensions = openai.Int(int64(e.dimensions))
	}
	var response *http.Response
	reply, err := e.client.Embeddings.New(ctx, params, option.WithResponseInto(&response))
	if err != nil && response != nil && response.StatusCode >= http.StatusBadRequest {
		return newRefusal(response, err)
	} else if err != nil {
		return err
	}
	if len(reply.Data) != len(texts) {
		return fmt.Errorf("%d vectors came back for %d texts", len(reply.Data), len(texts))
	}
	for _, item := range reply.Data {
		if item.Index < 0 || item.Index >= int64(len(texts)) || vectors[item.Index] != nil || len(item.Embedding) == 0 {
			return fmt.Errorf("the reply has a wrong, repeated or empty item %d", item.Index)
		}
		v := make([]float32, len(item.Embedding))
		for i, x := range item.Embedding {
			v[i] = float32(x)
		}
		vectors[item.Index] = v
	}
	return nil
}
