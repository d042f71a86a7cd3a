package chromadb

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/value"
)

const document = layouts.ChromaDocument

// maxKeys keeps a write, which also names every key of the row that it replaces,
// well under the 5,440 past which Chroma fails every later call on the collection.
const maxKeys = 1024

// validKey also excludes the keys that Chroma hides, one of which overwrites the document.
func validKey(key string) bool {
	return key != "" && key[0] != '#' && key[0] != '$' && !strings.HasPrefix(key, "chroma:")
}

// maxItems keeps a write under the 6,553 items of lists in one row, past which the same happens.
const maxItems = 4096

// fit holds a list natively too, for Chroma's own filters, if the server has lists and its
// items are of one type.
func (c *collection) fit(key string, v any) (native any, exact bool) {
	list, isList := v.([]any)
	if hasLists := c.lists.Load(); !isList || len(list) == 0 || hasLists == nil || !*hasLists {
		return fitScalar(key, v)
	}
	for _, item := range list {
		if held, _ := fitScalar(key, item); held == nil || reflect.TypeOf(item) != reflect.TypeOf(list[0]) {
			return nil, false
		}
	}
	return list, false
}

// fitScalar allows for Chroma's JSON parser, which can be off in a float's last bit.
func fitScalar(key string, v any) (native any, exact bool) {
	if !validKey(key) || !value.IsScalar(v) {
		return nil, false
	}
	f, isFloat := v.(float64)
	if isFloat && math.Abs(f) > 1e300 {
		return nil, false
	}
	return v, !isFloat || f == math.Trunc(f) && math.Abs(f) < 1e15
}

// records is the body of a write.
type records struct {
	IDs        []string       `json:"ids"`
	Embeddings []string       `json:"embeddings,omitempty"`
	Documents  []*string      `json:"documents,omitempty"`
	Metadatas  []value.Object `json:"metadatas,omitempty"`
	URIs       []*string      `json:"uris,omitempty"`
}

// unpacked is records for a server that cannot read base64.
type unpacked struct {
	records
	Embeddings [][]float32 `json:"embeddings"`
}

// withVectors returns the body that stores the rows' vectors too, each nudged.
func (r records) withVectors(rows []driver.Row, packed bool) any {
	var plain [][]float32
	for _, row := range rows {
		if v := nudge(row.Vector); packed {
			r.Embeddings = append(r.Embeddings, encodeVector(v))
		} else {
			plain = append(plain, v)
		}
	}
	if packed {
		return r
	}
	return unpacked{r, plain}
}

// add appends a row. A nil document leaves the stored one, and a nil in the
// metadata removes its key.
func (r *records) add(row driver.Row) value.Object {
	var text *string
	metadata := make(value.Object, len(row.Fields))
	for key, v := range row.Fields {
		if key == document {
			s, _ := v.(string)
			text = &s
		} else {
			metadata[key] = v
		}
	}
	r.IDs = append(r.IDs, row.ID)
	r.Documents = append(r.Documents, text)
	r.Metadatas = append(r.Metadatas, metadata)
	return metadata
}

// maxNudge is the most that a stored vector is moved, as a share of its length.
const maxNudge = 1e-4

// nudge returns v moved a little in a random direction. A few hundred rows with
// one vector link only to each other in Chroma's graph, and a search that
// enters them never leaves, even after they are deleted.
func nudge(v []float32) []float32 {
	moved := make([]float32, len(v))
	var bits uint64
	for i := range moved {
		if i%4 == 0 {
			bits = rand.Uint64() //nolint:gosec // ChaCha8, seeded by the system, so a writer cannot predict it
		}
		moved[i] = float32(bits&0xffff) - 0x7fff - 0.5 // never 0
		bits >>= 16
	}
	// The last hundredth is left for rounding.
	scale := 0.99 * maxNudge * math.Sqrt(backend.Dot(v, v)/backend.Dot(moved, moved))
	for i, x := range v {
		moved[i] = x + float32(scale*float64(moved[i]))
	}
	return moved
}

func encodeVector(v []float32) string {
	b, _ := binary.Append(nil, binary.LittleEndian, v) // floats always encode
	return base64.StdEncoding.EncodeToString(b)
}

// columns is the answer to a get, or to one query.
type columns struct {
	IDs        []string         `json:"ids"`
	Documents  []string         `json:"documents"`
	Metadatas  []map[string]any `json:"metadatas"`
	Embeddings [][]float32      `json:"embeddings"`
	URIs       []string         `json:"uris"`
}

var errRagged = errors.New("the reply lacks part of its rows")

// rows refuses a reply without metadata, whose rows would all pass for legacy.
func (c columns) rows() ([]driver.Row, error) {
	if c.IDs == nil || len(c.Documents) != len(c.IDs) || len(c.Metadatas) != len(c.IDs) {
		return nil, errRagged
	}
	rows := make([]driver.Row, len(c.IDs))
	for i, id := range c.IDs {
		fields := c.Metadatas[i]
		if fields == nil {
			fields = map[string]any{}
		}
		value.Untyped(fields)
		if c.Documents[i] != "" {
			fields[document] = c.Documents[i]
		}
		rows[i] = driver.Row{ID: id, Fields: fields}
		if i < len(c.URIs) && c.URIs[i] != "" {
			rows[i].Rest.OfID = []byte(c.URIs[i])
		}
		if i < len(c.Embeddings) {
			rows[i].Vector = c.Embeddings[i]
		}
	}
	return rows, nil
}
