package qdrant

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/value"
)

// maxNumbers is the longest list of numbers to send. Each takes a condition.
const maxNumbers = 64

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// path returns a literal key as a Qdrant path, or "" if it cannot be written as one.
func path(under, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, `"\`):
		return ""
	case !bareKey.MatchString(key):
		key = `"` + key + `"`
	}
	if under == "" {
		return key
	}
	under = path("", under)
	if under == "" {
		return ""
	}
	return under + "." + key
}

func all(parts ...*pb.Condition) *pb.Condition {
	return pb.NewFilterAsCondition(&pb.Filter{Must: parts})
}
func not(part *pb.Condition) *pb.Condition {
	return pb.NewFilterAsCondition(&pb.Filter{MustNot: []*pb.Condition{part}})
}

func either(parts ...*pb.Condition) *pb.Condition {
	if len(parts) == 1 {
		return parts[0]
	}
	return pb.NewFilterAsCondition(&pb.Filter{Should: parts})
}

// translate returns nil for everything, and false for nothing.
func (s *shape) translate(q driver.Query) (*pb.Filter, bool) {
	left := s.strict.GetFilterMaxConditions()
	limited := s.strict != nil && s.strict.FilterMaxConditions != nil
	within := func(c *pb.Condition) (*pb.Condition, filter.Extent) {
		if c == nil || limited && count(c) > left {
			return nil, filter.All
		}
		left -= count(c)
		return c, filter.Some
	}
	native, extent := filter.Translate(q.Filter, filter.Translator[*pb.Condition]{And: all, Or: either,
		Leaf: func(l filter.Leaf) (*pb.Condition, filter.Extent) { return within(s.leaf(path(q.Under, l.Key), l)) },
		Deep: func(l filter.Leaf) (*pb.Condition, filter.Extent) { return within(s.deep(q.Under, l)) },
	})
	if extent == filter.None {
		return nil, false
	}
	var must []*pb.Condition
	if extent == filter.Some {
		must = append(must, native)
	}
	for _, list := range q.Contains {
		if test, extent := within(s.contains(path("", q.TextField), list)); extent == filter.Some {
			must = append(must, test)
		}
	}
	if len(must) == 0 {
		return nil, true
	}
	return &pb.Filter{Must: must}, true
}

// contains returns nil to decline. A match on text is one on substrings only where the key has no index.
func (s *shape) contains(key string, texts []string) *pb.Condition {
	if key == "" || s.indexes[key] != nil || s.needsIndexes() {
		return nil
	}
	parts := make([]*pb.Condition, len(texts))
	for i, text := range texts {
		parts[i] = pb.NewMatchText(key, text)
	}
	return either(parts...)
}

func count(c *pb.Condition) (n uint64) {
	f := c.GetFilter()
	for _, part := range slices.Concat(f.GetMust(), f.GetShould(), f.GetMustNot()) {
		n += count(part)
	}
	return max(n, 1)
}

// leaf returns nil to decline.
func (s *shape) leaf(key string, l filter.Leaf) *pb.Condition {
	if key == "" || s.indexes[key] == nil && s.needsIndexes() {
		return nil
	}
	own := strings.HasPrefix(l.Key, driver.Prefix)
	test := pb.NewIsEmpty(key)
	if l.Op != filter.OpMissing {
		test = s.values(key, l, own)
	}
	switch {
	case test == nil || !l.Not:
		return test
	case own || l.Op == filter.OpMissing:
		return not(test)
	case l.Op == filter.OpContains || s.needsIndexes() && s.indexes[key+"[]"] == nil:
		return nil
	}
	// A match on a list's element is no match, so lists must not be excluded.
	return not(all(test, pb.NewIsEmpty(key+"[]")))
}

// deep is leaf, which looks inside lists as it is, for the key and for the path that its dots spell.
func (s *shape) deep(under string, l filter.Leaf) *pb.Condition {
	literal := s.leaf(path(under, l.Key), l)
	steps := strings.Split(l.Key, ".")
	if literal == nil || len(steps) == 1 {
		return literal
	}
	steps[0] = path(under, steps[0])
	for i := 1; i < len(steps); i++ {
		steps[i] = path("", steps[i])
	}
	if nested := s.leaf(strings.Join(steps, "."), l); nested != nil && !slices.Contains(steps, "") {
		return either(literal, nested)
	}
	return nil
}

func (s *shape) needsIndexes() bool {
	return s.strict != nil && s.strict.UnindexedFilteringRetrieve != nil && !s.strict.GetUnindexedFilteringRetrieve()
}

// values tests a value or a list's elements, ignoring l.Not.
func (s *shape) values(key string, l filter.Leaf, own bool) *pb.Condition {
	index := s.indexes[key]
	// An index answers only for the values of its own type.
	serves := func(t pb.PayloadSchemaType) bool { return index == nil || index.GetDataType() == t }
	integers := index.GetDataType() == pb.PayloadSchemaType_Integer
	if p := index.GetParams().GetIntegerIndexParams(); p != nil && p.Range != nil && !p.GetRange() {
		integers = false
	}
	var parts []*pb.Condition
	var texts []string
	for _, v := range l.Values {
		text, isText := v.(string)
		flag, isFlag := v.(bool)
		n, isNumber := value.Float(v)
		switch {
		case isText && (serves(pb.PayloadSchemaType_Keyword) || !l.Not && serves(pb.PayloadSchemaType_Uuid) && len(text) == 36 && validID(text)):
			texts = append(texts, text)
		case isFlag && serves(pb.PayloadSchemaType_Bool):
			parts = append(parts, pb.NewMatchBool(key, flag))
		case isNumber && (serves(pb.PayloadSchemaType_Float) || integers && own):
			parts = append(parts, pb.NewRange(key, bounds(l.Op, n)))
		case isNumber && integers && !l.Not:
			parts = append(parts, overIntegerIndex(key, bounds(l.Op, n)))
		default:
			return nil
		}
	}
	if limit := s.strict.GetConditionMaxSize(); len(parts) > maxNumbers || limit > 0 && uint64(len(texts)) > limit {
		return nil
	}
	if len(texts) > 0 {
		parts = append(parts, pb.NewMatchKeywords(key, texts...))
	}
	return either(parts...)
}

// bounds says equality as a range too, since a match tells 1 from 1.0.
func bounds(op filter.Op, n float64) *pb.Range {
	switch op {
	case filter.OpLt:
		return &pb.Range{Lt: &n}
	case filter.OpLe:
		return &pb.Range{Lte: &n}
	case filter.OpGt:
		return &pb.Range{Gt: &n}
	case filter.OpGe:
		return &pb.Range{Gte: &n}
	default:
		return &pb.Range{Gte: &n, Lte: &n}
	}
}

// overIntegerIndex rounds r outward, and adds the values that the index left out.
func overIntegerIndex(key string, r *pb.Range) *pb.Condition {
	whole := &pb.Range{}
	if r.Lt != nil || r.Lte != nil {
		whole.Lte = new(math.Ceil(r.GetLt() + r.GetLte()))
	}
	if r.Gt != nil || r.Gte != nil {
		whole.Gte = new(math.Floor(r.GetGt() + r.GetGte()))
	}
	anyInteger := pb.NewRange(key, &pb.Range{Gte: new(float64(math.MinInt64))})
	return either(pb.NewRange(key, whole), not(either(anyInteger, pb.NewIsEmpty(key))))
}

// Explain returns the Qdrant filter that q's filter becomes, as protobuf text.
func (c *collection) Explain(ctx context.Context, q driver.Query) (string, error) {
	s, err := c.shape(ctx)
	if s == nil {
		s = &shape{}
	}
	switch native, some := s.translate(q); {
	case !some:
		return "nothing", err
	case native == nil:
		return "everything", err
	default:
		return prototext.MarshalOptions{}.Format(native), err
	}
}
