package weaviategrpc

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/memgate/memgate/internal/weaviatedb"
)

// A message is an encoded protocol buffer. The few that a search needs are written
// and read by field number, since Weaviate's generated package comes with its
// whole server module, and a second copy of it would panic beside the first.
type message []byte

func (m message) bytes(n protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, n, protowire.BytesType), v)
}

func (m message) text(n protowire.Number, v string) message {
	return protowire.AppendString(protowire.AppendTag(m, n, protowire.BytesType), v)
}

func (m message) integer(n protowire.Number, v int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, n, protowire.VarintType), uint64(v)) //nolint:gosec // two's complement is the encoding
}

func (m message) flag(n protowire.Number, v bool) message {
	return protowire.AppendVarint(protowire.AppendTag(m, n, protowire.VarintType), protowire.EncodeBool(v))
}

func (m message) double(n protowire.Number, v float64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, n, protowire.Fixed64Type), math.Float64bits(v))
}

// A field is one field of a message: data if it has a length, and otherwise bits.
type field struct {
	number protowire.Number
	data   []byte
	bits   uint64
}

func (f field) float() float32 { return math.Float32frombits(uint32(f.bits)) } //nolint:gosec // a fixed32

// A reader reads messages, and remembers whether one was malformed.
type reader struct{ err error }

// fields yields the fields of m.
func (r *reader) fields(m []byte) func(yield func(field) bool) {
	return func(yield func(field) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				r.err = weaviatedb.ErrMalformed
				return
			}
			_, _, tagSize := protowire.ConsumeTag(rest)
			f := field{number: number}
			v := rest[tagSize:size]
			switch kind {
			case protowire.BytesType:
				f.data, _ = protowire.ConsumeBytes(v)
			case protowire.VarintType:
				f.bits, _ = protowire.ConsumeVarint(v)
			case protowire.Fixed64Type:
				f.bits = binary.LittleEndian.Uint64(v)
			case protowire.Fixed32Type:
				f.bits = uint64(binary.LittleEndian.Uint32(v))
			}
			rest = rest[size:]
			if !yield(f) {
				return
			}
		}
	}
}

// get returns the field n of m, which is zero if m lacks it.
func (r *reader) get(m []byte, n protowire.Number) (last field) {
	for f := range r.fields(m) {
		if f.number == n {
			last = f
		}
	}
	return last
}

// numbers decodes Weaviate's form for a vector or a list of numbers: little-endian, with nothing between.
func numbers[T float32 | float64 | int64](r *reader, data []byte) []T {
	size := binary.Size(T(0))
	list := make([]T, len(data)/size)
	if _, err := binary.Decode(data, binary.LittleEndian, list); err != nil || len(data)%size != 0 {
		r.err = weaviatedb.ErrMalformed
	}
	return list
}
