package openai_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/openai"
)

func endpoint(t *testing.T, items func(texts []string) []string) *sdk.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input []string
			Model string
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Model != "m" || r.URL.Path != "/v1/embeddings" {
			t.Errorf("got %s for %q, %v", r.URL, request.Model, err)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items(request.Input), ","))
	}))
	t.Cleanup(server.Close)
	return new(sdk.NewClient(option.WithBaseURL(server.URL+"/v1"), option.WithMaxRetries(0)))
}

func TestBatchesStayWithinTheLimitsAndKeepTheirOrder(t *testing.T) {
	var sizes []int
	client := endpoint(t, func(texts []string) (items []string) {
		sizes = append(sizes, len(texts))
		for i, text := range slices.Backward(texts) {
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d]}`, i, len(text)))
		}
		return items
	})
	texts := append(slices.Repeat([]string{"a", "bb"}, 1025), strings.Repeat("c", 200_000), strings.Repeat("d", 200_001))
	vectors, err := openai.New(client, "m", &openai.Options{BatchSize: 9999}).EmbedDocuments(t.Context(), texts)
	if err != nil || !slices.Equal(sizes, []int{2048, 3, 1}) ||
		!slices.EqualFunc(vectors, texts, func(v []float32, text string) bool { return int(v[0]) == len(text) }) {
		t.Errorf("got batches of %v, and %v", sizes, err)
	}
}

func TestWrongRepliesAreErrors(t *testing.T) {
	const first = `{"index":0,"embedding":[1]}`
	for _, items := range [][]string{{first}, {first, first}, {first, `{"index":2,"embedding":[1]}`}, {first, `{"index":1}`}} {
		e := openai.New(endpoint(t, func([]string) []string { return items }), "m", nil)
		if vectors, err := e.EmbedDocuments(t.Context(), []string{"a", "b"}); err == nil {
			t.Errorf("%s gave %v", items, vectors)
		}
		if _, err := e.EmbedQuery(t.Context(), ""); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("an empty text gave %v", err)
		}
	}
}

func TestEndpointsThatRefuseAnEncodingOrFailOnALongText(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input    []string
			Encoding string `json:"encoding_format"`
		}
		switch err := json.NewDecoder(r.Body).Decode(&request); {
		case err != nil || request.Encoding != "":
			t.Errorf("got the encoding %q, %v", request.Encoding, err)
		case slices.Contains(request.Input, "long"):
			http.Error(w, `{"error":{"message":"input (992 tokens) is too large to process"}}`, http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"data":[{"index":0,"embedding":[1]}]}`)
		}
	}))
	defer server.Close()
	client := sdk.NewClient(option.WithBaseURL(server.URL), option.WithMaxRetries(0))
	_, err := openai.New(&client, "m", nil).EmbedDocuments(t.Context(), []string{"short", "long"})
	if at, named := errors.AsType[*memgate.RecordError](err); !named || at.Index != 1 {
		t.Errorf("got %v", err)
	}
}

func Example() {
	ollama := sdk.NewClient(option.WithBaseURL("http://localhost:11434/v1"), option.WithAPIKey("unused"))
	_ = memgate.Options{Embedder: openai.New(&ollama, "all-minilm", nil)}
}
