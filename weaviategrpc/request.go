package weaviategrpc

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/weaviatedb"
)

func (s *server) Query(ctx context.Context, q weaviatedb.Query) ([]weaviatedb.Object, error) {
	if s.key != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+s.key)
	}
	// An Empty carries any message, as fields that it does not know.
	var request, reply emptypb.Empty
	request.ProtoReflect().SetUnknown([]byte(searchRequest(q)))
	switch err := s.conn.Invoke(ctx, "/weaviate.v1.Weaviate/Search", &request, &reply, grpc.MaxCallRecvMsgSize(math.MaxInt32)); status.Code(err) {
	case codes.OK:
		return searchReply(reply.ProtoReflect().GetUnknown(), q)
	case codes.Unauthenticated, codes.PermissionDenied:
		return nil, backend.Denied(err)
	case codes.ResourceExhausted:
		if strings.Contains(err.Error(), "larger than max") {
			err = fmt.Errorf("%w: %w", weaviatedb.ErrTooLarge, err)
		}
		return nil, err
	default:
		return nil, err
	}
}

// searchRequest encodes a SearchRequest. The comments give the fields' names in
// Weaviate's grpc/proto/v1.
func searchRequest(q weaviatedb.Query) message {
	wanted := message{}.flag(1, true).flag(5, q.Near != nil) // uuid, distance
	switch {
	case q.WithVector && q.VectorName != "":
		wanted = wanted.text(10, q.VectorName) // vectors
	case q.WithVector:
		wanted = wanted.flag(2, true) // vector
	}
	m := message{}.text(1, q.Class).text(10, q.Tenant) // collection, tenant
	m = m.bytes(20, properties(nil, q.Columns, 1))     // properties
	m = m.bytes(21, wanted)                            // metadata
	m = m.integer(30, int64(q.Limit))                  // limit
	if q.After != nil {
		m = m.text(33, *q.After) // after
	}
	if q.SortBy != "" {
		m = m.bytes(34, message{}.flag(1, !q.Descending).text(2, q.SortBy)) // sort_by{ascending, path}
	}
	if q.Where != nil {
		m = m.bytes(40, filters(q.Where)) // filters
	}
	if q.Near != nil {
		vector, _ := binary.Append(nil, binary.LittleEndian, q.Near)         // a []float32 always encodes
		near := message{}.bytes(9, message{}.bytes(3, vector).integer(4, 1)) // vectors{vector_bytes, type: SINGLE_FP32}
		if q.VectorName != "" {
			near = near.bytes(6, message{}.text(1, q.VectorName)) // targets{target_vectors}
		}
		m = m.bytes(43, near) // near_vector
	}
	return m.flag(102, true) // uses_127_api
}

// properties adds columns to a PropertiesRequest or an ObjectPropertiesRequest,
// which differ in the number of the field for those that are not objects.
func properties(m message, columns []weaviatedb.Column, plain protowire.Number) message {
	for _, c := range columns {
		if len(c.Nested) == 0 {
			m = m.text(plain, c.Name)
		} else {
			m = m.bytes(3, properties(message{}.text(1, c.Name), c.Nested, 2)) // object_properties{prop_name, primitive_properties}
		}
	}
	return m
}

var operators = map[string]int64{
	"Equal": 1, "GreaterThan": 3, "GreaterThanEqual": 4, "LessThan": 5, "LessThanEqual": 6, "And": 7, "Or": 8, "Like": 10, "ContainsAny": 12, "Not": 15,
}

// filters encodes a Filters.
func filters(w *weaviatedb.Where) message {
	m := message{}.integer(1, operators[w.Operator]) // operator
	for _, operand := range w.Operands {
		m = m.bytes(3, filters(operand)) // filters
	}
	if w.Operands != nil {
		return m
	}
	m = m.bytes(20, message{}.text(1, w.Property)) // target{property}
	items, isList := w.Value.([]any)
	if !isList {
		return scalar(m, valueField(w.Value), w.Value)
	}
	var list message
	for _, item := range items {
		list = scalar(list, 1, item) // values
	}
	return m.bytes(valueField(items[0])+5, list) // value_text_array and the rest, in the same order
}

func valueField(v any) protowire.Number {
	switch v.(type) {
	case int64:
		return 5 // value_int
	case bool:
		return 6 // value_boolean
	case float64:
		return 7 // value_number
	}
	return 4 // value_text
}

func scalar(m message, n protowire.Number, v any) message {
	switch v := v.(type) {
	case int64:
		return m.integer(n, v)
	case bool:
		return m.flag(n, v)
	case float64:
		return m.double(n, v)
	case string:
		return m.text(n, v)
	}
	return m // the server refuses a test with no value
}
