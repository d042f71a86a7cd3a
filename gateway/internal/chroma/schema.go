package chroma

import (
	"encoding/json"

	"github.com/memgate/memgate/internal/value"
)

// A schema repeats a collection's configuration. Python's modify fails without one.
type schema struct {
	Defaults vectors            `json:"defaults"`
	Keys     map[string]vectors `json:"keys"`
}

type vectors struct {
	List struct {
		Index struct {
			Enabled bool        `json:"enabled"`
			Config  indexConfig `json:"config"`
		} `json:"vector_index"`
	} `json:"float_list"`
}

type indexConfig struct {
	Space    string          `json:"space"`
	Source   string          `json:"source_key,omitempty"`
	Function json.RawMessage `json:"embedding_function,omitempty"`
	HNSW     *graph          `json:"hnsw,omitempty"`
	SPANN    *value.Object   `json:"spann,omitempty"`
}

func schemaOf(c configuration, has space) *schema {
	var defaults vectors
	config := &defaults.List.Index.Config
	config.Space, config.SPANN = has.name, c.SPANN
	if isSet(c.Function) {
		config.Function = c.Function
	}
	if c.HNSW != nil {
		config.HNSW = new(*c.HNSW)
		config.HNSW.Space = ""
	}
	embedding := defaults
	embedding.List.Index.Enabled, embedding.List.Index.Config.Source = true, "#document"
	return &schema{defaults, map[string]vectors{"#embedding": embedding}}
}
