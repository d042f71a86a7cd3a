package chroma

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/memgate/memgate/gateway/internal/reply"
)

const (
	maxDepth = 64
	// maxValues bounds the memory of a decoded request, in which an empty object takes 20 times its text.
	maxValues = 500_000
)

func readBody[T any](c *call) (request T, _ error) {
	limit := int64(c.limits.Body)
	if c.r.ContentLength <= limit {
		data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
		if err == nil {
			return decode[T](data)
		}
		if !errors.As(err, new(*http.MaxBytesError)) {
			return request, reply.Invalid("the body did not arrive whole within %v", c.limits.Time)
		}
	}
	c.w.Header().Set("Connection", "close")
	return request, reply.TooLarge("the body is past the limit of %d bytes: send smaller batches", limit)
}

// decode refuses a field that T lacks, since to ignore one could widen a read or a delete.
func decode[T any](data []byte) (request T, _ error) {
	if !utf8.Valid(data) {
		return request, reply.Invalid("the body is not UTF-8")
	}
	if err := checkShape(data); err != nil {
		return request, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	var mistyped *json.UnmarshalTypeError
	err := dec.Decode(&request)
	switch {
	case errors.As(err, &mistyped):
		return request, reply.Invalid("the field %q cannot take this %.64s", mistyped.Field, mistyped.Value)
	case err != nil:
		return request, reply.Invalid("the gateway does not understand the body: %.200v", err)
	case len(bytes.TrimSpace(data[dec.InputOffset():])) > 0:
		return request, reply.Invalid("the body has more after its JSON object")
	}
	return request, nil
}

// checkShape bounds the nesting and the number of values before any is built.
// The numbers in vectors are small once decoded, and do not count.
func checkShape(data []byte) error {
	var depth, values int
	inVectors := false
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			start := i
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			if depth == 1 && i < len(data) {
				inVectors = bytes.HasSuffix(data[start:i], []byte("embeddings"))
			}
		case '[', '{':
			depth++
			values++
		case ']', '}':
			depth--
		case ',':
			if !inVectors || depth != 3 {
				values++
			}
		}
		if depth > maxDepth {
			return reply.Invalid("the body nests deeper than %d", maxDepth)
		}
		if values > maxValues {
			return reply.TooLarge("the body has more than %d values: send smaller batches", maxValues)
		}
	}
	return nil
}

// A vector arrives as numbers, or as little-endian float32 in base64.
type vector []float32

func (v *vector) UnmarshalJSON(data []byte) error {
	if data[0] == '[' && bytes.Contains(data, []byte("null")) { // which would read as 0, and is how clients send NaN
		return errors.New("a vector holds null, NaN or an infinity")
	}
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]float32)(v))
	}
	var packed []byte
	err := json.Unmarshal(data, &packed)
	if err != nil || len(packed)%4 != 0 {
		return errors.New("a vector is not float32 in base64")
	}
	*v = make(vector, len(packed)/4)
	_, err = binary.Decode(packed, binary.LittleEndian, []float32(*v))
	return err
}

func (c *call) checkBatch(what string, n int) error {
	if n > c.limits.Batch {
		return reply.Invalid("there are %d %s, past the limit of %d: send smaller batches", n, what, c.limits.Batch)
	}
	return nil
}
