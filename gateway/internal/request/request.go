// Package request reads the JSON bodies of the gateway's protocols, within its limits and its memory.
package request

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/memgate/memgate/gateway/internal/budget"
	"github.com/memgate/memgate/gateway/internal/reply"
)

// Limits are those of the gateway's that bear on a request's form and a reply's size.
type Limits struct {
	Body, Batch int
	Time        time.Duration
}

const (
	maxDepth = 64
	// maxValues bounds the memory of a decoded request, in which an empty object takes 20 times its text.
	maxValues = 500_000
)

// About how much memory a request takes by the time that it is stored.
const (
	bodyCopies = 6   // times its text
	valueBytes = 200 // and for each value outside its vectors
)

// Read returns the request, once the gateway has the memory to serve it.
func Read[T any](r *http.Request, limits Limits) (request T, _ error) {
	ctx := r.Context()
	data, err := readAll(ctx, r, limits)
	if err != nil {
		return request, err
	}
	values, err := countValues(data)
	if err != nil {
		return request, err
	}
	if err := budget.ForBody(ctx, bodyCopies*int64(len(data))+valueBytes*int64(values)); err != nil {
		return request, err
	}
	return Decode[T](data)
}

// readAll claims memory for the body before it reads it, or as it grows if its length is not stated.
func readAll(ctx context.Context, r *http.Request, limits Limits) ([]byte, error) {
	limit := int64(limits.Body)
	size := r.ContentLength
	if size < 0 {
		size = min(4<<10, limit)
	}
	var data bytes.Buffer
	for ; max(size, int64(data.Len())) <= limit; size = min(2*size+1, limit) {
		if err := budget.ForBody(ctx, bodyCopies*size); err != nil {
			return nil, err
		}
		more := size + 1 - int64(data.Len()) // the last byte shows that it goes on
		data.Grow(int(more) + bytes.MinRead)
		if _, err := io.CopyN(&data, r.Body, more); errors.Is(err, io.EOF) {
			return data.Bytes(), nil
		} else if err != nil {
			return nil, reply.Invalid("the body did not arrive whole within %v", limits.Time)
		}
	}
	return nil, reply.TooLarge("the body is past the limit of %d bytes: send smaller batches", limit)
}

// Decode refuses a field that T lacks, since to ignore one could widen a read or a delete.
func Decode[T any](data []byte) (request T, _ error) {
	if !utf8.Valid(data) {
		return request, reply.Invalid("the body is not UTF-8")
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	var mistyped *json.UnmarshalTypeError
	err := dec.Decode(&request)
	switch {
	case errors.Is(err, io.EOF):
		return request, reply.Invalid("the body is empty: send a JSON object, even if it is only {}")
	case errors.As(err, &mistyped):
		return request, reply.Invalid("the field %q cannot take this %.64s", mistyped.Field, mistyped.Value)
	case err != nil:
		return request, reply.Invalid("the gateway does not understand the body: %.200v", err)
	case len(bytes.TrimSpace(data[dec.InputOffset():])) > 0:
		return request, reply.Invalid("the body has more after its JSON object")
	}
	return request, nil
}

// countValues bounds the nesting and the number of values before any is built.
// The numbers in vectors are small once decoded, and do not count.
func countValues(data []byte) (values int, _ error) {
	depth := 0
	var top, third []byte // the latest strings at those depths, which name the value that follows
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
				top = data[start+1 : i]
			} else if depth == 3 && i < len(data) {
				third = data[start+1 : i]
			}
		case '[', '{':
			depth++
			values++
		case ']', '}':
			depth--
		case ',':
			inVector := depth == 3 && bytes.HasSuffix(top, []byte("embeddings")) || depth == 4 && string(top) == "records" && string(third) == "vector"
			if !inVector {
				values++
			}
		}
		if depth > maxDepth {
			return 0, reply.Invalid("the body nests deeper than %d", maxDepth)
		}
		if values > maxValues {
			return 0, reply.TooLarge("the body has more than %d values: send smaller batches", maxValues)
		}
	}
	return values, nil
}

// A Vector arrives as numbers, or as little-endian float32 in base64.
type Vector []float32

// UnmarshalJSON reads either.
func (v *Vector) UnmarshalJSON(data []byte) error {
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
	*v = make(Vector, len(packed)/4)
	_, err = binary.Decode(packed, binary.LittleEndian, []float32(*v))
	return err
}

// CheckBatch refuses more than Batch of something.
func (l Limits) CheckBatch(what string, n int) error {
	if n > l.Batch {
		return reply.Invalid("there are %d %s, past the limit of %d: send smaller batches", n, what, l.Batch)
	}
	return nil
}

// CheckReply refuses a reply of this size, if it is past Body.
func (l Limits) CheckReply(size int) error {
	if size > l.Body {
		return reply.TooLarge("the records are past the limit of %d bytes in a reply: ask for fewer at a time", l.Body)
	}
	return nil
}
