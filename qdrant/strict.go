package qdrant

import (
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
)

func (s *shape) allowsExact() bool {
	return s.strict == nil || s.strict.SearchAllowExact == nil || s.strict.GetSearchAllowExact()
}

// allowsList reports whether strict mode lets one reply have n points, and one condition name them.
func (s *shape) allowsList(n uint64) bool {
	return s.strict == nil ||
		(s.strict.MaxQueryLimit == nil || n <= uint64(s.strict.GetMaxQueryLimit())) &&
			(s.strict.ConditionMaxSize == nil || n <= s.strict.GetConditionMaxSize())
}

// and returns native with one more condition, or as it is and false if strict mode allows no more.
func (s *shape) and(native *pb.Filter, condition *pb.Condition) (*pb.Filter, bool) {
	must := append(slices.Clone(native.GetMust()), condition)
	if s.strict != nil && s.strict.FilterMaxConditions != nil && count(all(must...)) > s.strict.GetFilterMaxConditions() {
		return native, false
	}
	return &pb.Filter{Must: must}, true
}
