package chroma

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/value"
)

// maxSettingsBytes bounds a collection's settings, which every process that uses it reads again and again.
const maxSettingsBytes = 32 << 10

// settings is what Chroma keeps about a collection for its clients.
type settings struct {
	// ID is that of the collection in the Chroma beneath, if it had one when these were stored.
	ID            string        `json:"id,omitempty"`
	Metadata      value.Object  `json:"metadata"`
	Configuration configuration `json:"configuration_json"`
}

type configuration struct {
	HNSW  *graph        `json:"hnsw"`
	SPANN *value.Object `json:"spann"`
	// Function names the embedding function, which clients build and run themselves.
	Function json.RawMessage `json:"embedding_function"`
}

// A graph is the settings of Chroma's index. All but the space are only kept and returned.
type graph struct {
	Space          string  `json:"space,omitempty"`
	EfConstruction uint32  `json:"ef_construction,omitempty"`
	EfSearch       uint32  `json:"ef_search,omitempty"`
	MaxNeighbors   uint32  `json:"max_neighbors,omitempty"`
	ResizeFactor   float64 `json:"resize_factor,omitempty"`
	SyncThreshold  uint32  `json:"sync_threshold,omitempty"`
	Threads        uint32  `json:"num_threads,omitempty"`
	BatchSize      uint32  `json:"batch_size,omitempty"`
}

var defaultGraph = graph{Space: "l2", EfConstruction: 100, EfSearch: 100, MaxNeighbors: 16, ResizeFactor: 1.2, SyncThreshold: 1000}

// over returns g, with what it leaves out from base. As in Chroma, the last two are not kept. g may be nil.
func (g *graph) over(base graph) *graph {
	if g == nil {
		return &base
	}
	return &graph{
		Space: cmp.Or(g.Space, base.Space), EfConstruction: cmp.Or(g.EfConstruction, base.EfConstruction), EfSearch: cmp.Or(g.EfSearch, base.EfSearch),
		MaxNeighbors: cmp.Or(g.MaxNeighbors, base.MaxNeighbors), ResizeFactor: cmp.Or(g.ResizeFactor, base.ResizeFactor), SyncThreshold: cmp.Or(g.SyncThreshold, base.SyncThreshold),
	}
}

const graphPrefix = "hnsw:"

// graphKeys has the names that a graph's settings have in metadata, where those differ.
var graphKeys = map[string]string{"construction_ef": "ef_construction", "search_ef": "ef_search", "M": "max_neighbors"}

// graphIn checks a collection's metadata, and returns what it says of the graph.
func graphIn(metadata value.Object) (*graph, error) {
	named := value.Object{}
	for key, v := range metadata {
		if !value.IsScalar(v) {
			return nil, reply.Invalid("the collection's metadata key %.64q must be text, a number or a bool", key)
		}
		if name, ofGraph := strings.CutPrefix(key, graphPrefix); ofGraph {
			named[cmp.Or(graphKeys[name], name)] = v
		}
	}
	data, err := json.Marshal(named)
	if err != nil {
		return nil, err
	}
	g, err := request.Decode[graph](data)
	if err != nil {
		return nil, reply.Invalid("the hnsw: keys in the collection's metadata cannot be read: %v", err)
	}
	return &g, nil
}

// checkFunction refuses what would fail every client that opens the collection.
func checkFunction(function json.RawMessage) error {
	var f struct{ Type, Name string }
	if !isSet(function) || json.Unmarshal(function, &f) == nil && (f.Type == "legacy" || f.Type == "unknown" || f.Type == "known" && f.Name != "") {
		return nil
	}
	return reply.Invalid(`the embedding function must have the type "legacy", or the type "known" and a name`)
}

func isSet(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

// newSettings returns those of a new collection.
func newSettings(metadata value.Object, given configuration) (settings, error) {
	inMetadata, err := graphIn(metadata)
	if err := cmp.Or(err, checkFunction(given.Function)); err != nil {
		return settings{}, err
	}
	if given.SPANN != nil && given.HNSW == nil { // a single Chroma server takes just this of it, too
		space, _ := (*given.SPANN)["space"].(string)
		given.HNSW = &graph{Space: space}
	}
	return settings{Metadata: metadata, Configuration: configuration{HNSW: given.HNSW.over(*inMetadata.over(defaultGraph)), Function: given.Function}}, nil
}

// change replaces the metadata unless that is nil, and the parts of the configuration that are given.
func (s *settings) change(metadata value.Object, given configuration, has space) error {
	inMetadata, err := graphIn(metadata)
	if err := cmp.Or(err, checkFunction(given.Function)); err != nil {
		return err
	}
	if asked := cmp.Or(given.HNSW.over(*inMetadata).Space, has.name); asked != has.name {
		return reply.Invalid("the collection's distance is %s, and changing that is not supported: create another collection", has.name)
	}
	if metadata != nil {
		s.Metadata = metadata
	}
	if s.Configuration.HNSW != nil {
		s.Configuration.HNSW = given.HNSW.over(*s.Configuration.HNSW)
	}
	if isSet(given.Function) {
		s.Configuration.Function = given.Function
	}
	return nil
}

// isAbout reports false if the collection has been made again in Chroma itself. One that memgate makes there has no settings of its own.
func (s settings) isAbout(native settings) bool {
	return s.ID == native.ID || s.ID == "" && len(native.Metadata) == 0 && !isSet(native.Configuration.Function)
}

// settingsOf returns a collection's settings, with the space that it really has.
func settingsOf(d Description) (s settings, _ error) {
	has, err := spaceOf(d)
	if err != nil {
		return s, err
	}
	var native settings
	if err := cmp.Or(json.Unmarshal([]byte(cmp.Or(d.Settings, "{}")), &s), json.Unmarshal([]byte(cmp.Or(d.Native, "{}")), &native)); err != nil {
		return s, reply.Unavailable("the collection's metadata and configuration cannot be read: see the gateway's log").Because(err)
	}
	switch {
	case d.Settings == "" && d.Native == "":
		s.Metadata = value.Object{graphPrefix + "space": has.name}
	case d.Settings == "", d.Native != "" && !s.isAbout(native):
		s = native
	}
	s.ID = native.ID
	if s.Configuration.SPANN == nil {
		s.Configuration.HNSW = s.Configuration.HNSW.over(defaultGraph)
		s.Configuration.HNSW.Space = has.name
	}
	return s, nil
}

func (s settings) text() (string, error) {
	data, err := json.Marshal(s)
	if len(data) > maxSettingsBytes {
		return "", reply.TooLarge("the collection's metadata and configuration are past the limit of %d bytes", maxSettingsBytes)
	}
	return string(data), err
}
