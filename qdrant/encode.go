package qdrant

import (
	"strconv"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/uuid"
)

func number(id string) (uint64, bool) {
	n, err := strconv.ParseUint(id, 10, 64)
	return n, err == nil && strconv.FormatUint(n, 10) == id
}

func validID(id string) bool {
	if uuid.Canonical(id) {
		return true
	}
	_, ok := number(id)
	return ok
}

func encodeID(id string) *pb.PointId {
	if n, ok := number(id); ok {
		return pb.NewIDNum(n)
	}
	return pb.NewIDUUID(id)
}

func encodeIDs(ids []string) []*pb.PointId {
	out := make([]*pb.PointId, len(ids))
	for i, id := range ids {
		out[i] = encodeID(id)
	}
	return out
}

func decodeID(id *pb.PointId) string {
	if text := id.GetUuid(); text != "" {
		return text
	}
	return strconv.FormatUint(id.GetNum(), 10)
}

// point is a result of any read.
type point interface {
	GetId() *pb.PointId
	GetPayload() map[string]*pb.Value
	GetVectors() *pb.VectorsOutput
}

func decodeRows[P point](s *shape, points []P) []driver.Row {
	rows := make([]driver.Row, len(points))
	for i, p := range points {
		vector := p.GetVectors().GetVector()
		if vector == nil {
			vector = p.GetVectors().GetVectors().GetVectors()[s.vectorName]
		}
		rows[i] = driver.Row{ID: decodeID(p.GetId()), Fields: decodeFields(p.GetPayload()), Vector: vector.GetDenseVector().GetData()}
	}
	return rows
}

func decodeFields(payload map[string]*pb.Value) map[string]any {
	fields := make(map[string]any, len(payload))
	for key, v := range payload {
		fields[key] = decodeValue(v)
	}
	return fields
}

func decodeValue(v *pb.Value) any {
	switch v := v.GetKind().(type) {
	case *pb.Value_StringValue:
		return v.StringValue
	case *pb.Value_IntegerValue:
		return v.IntegerValue
	case *pb.Value_DoubleValue:
		return v.DoubleValue
	case *pb.Value_BoolValue:
		return v.BoolValue
	case *pb.Value_StructValue:
		return decodeFields(v.StructValue.GetFields())
	case *pb.Value_ListValue:
		list := make([]any, len(v.ListValue.GetValues()))
		for i, item := range v.ListValue.GetValues() {
			list[i] = decodeValue(item)
		}
		return list
	}
	return nil
}
