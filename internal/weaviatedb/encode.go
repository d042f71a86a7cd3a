package weaviatedb

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/internal/value"
)

var validID = uuid.Canonical

func (c *collection) fit(key string, v any) (native any, exact bool) {
	s := c.known.Load()
	if s == nil {
		return nil, false
	}
	p, exists := s.properties[key]
	if !exists || p.list || p.position >= maxProperties || !holdable(key) {
		return nil, false
	}
	native = p.holds(v)
	// Older rows may have spilled a key for which the class had no ordinary room.
	return native, native != nil && native == v && p.position < ordinaryProperties
}

func (c *collection) mayFitLater(key string) bool {
	s := c.known.Load()
	return holdable(key) && (s == nil || s.properties[key].Property == nil)
}

// holds returns the value of p's type that equals v, or nil if there is none.
func (p property) holds(v any) any {
	text, isText := v.(string)
	_, isFlag := v.(bool)
	_, isFloat := v.(float64)
	n, isNumber := value.Float(v) // Weaviate reads every number as a float64
	switch {
	case p.integers() && isNumber && n == math.Trunc(n):
		return int64(n)
	case p.kind == "text" && isText, p.kind == "boolean" && isFlag, p.kind == "number" && isFloat,
		p.kind == "uuid" && uuid.Canonical(text), p.kind == "date" && canonicalDate(text):
		return v
	case p.kind == "number" && isNumber:
		return n
	}
	return nil
}

func (p property) integers() bool { return p.kind == "int" || p.Description == integersAsNumbers }

// mayLackIntegers reports whether GraphQL may have given null for a large value of an int property.
func (s *shape) mayLackIntegers(row driver.Row) bool {
	return slices.ContainsFunc(s.ints, func(name string) bool {
		list, _ := row.Fields[name].([]any)
		return row.Fields[name] == nil || slices.Contains(list, nil)
	})
}

func canonicalDate(text string) bool {
	t, err := time.Parse(time.RFC3339Nano, text)
	return err == nil && t.Format(time.RFC3339Nano) == text
}

// fields returns an object's properties as a row's, and the width that it was written at.
func (s *shape) fields(properties map[string]any) (fields map[string]any, width int) {
	if n, ok := properties[keyWidth].(float64); ok {
		width = int(n)
	}
	if properties == nil {
		properties = map[string]any{}
	}
	delete(properties, keyWidth)
	for _, name := range s.references { // which no query returns
		delete(properties, name)
	}
	for key, v := range properties {
		if v == nil {
			delete(properties, key)
		} else if p, known := s.properties[key]; known && p.integers() {
			properties[key] = integers(v)
		}
	}
	return properties, width
}

func integers(v any) any {
	switch v := v.(type) {
	case float64:
		if n, exact := value.Float(v); exact && n == math.Trunc(n) {
			return int64(n)
		}
	case []any:
		for i, item := range v {
			v[i] = integers(item)
		}
	}
	return v
}

// ErrMalformed is a reply that does not answer its request.
var ErrMalformed = errors.New("the reply is not a list of objects")

// decode returns a query's objects as rows, and reports whether one has
// properties that s does not know.
func (s *shape) decode(objects []Object) (rows []driver.Row, wider bool, _ error) {
	for _, o := range objects {
		if !validID(o.ID) {
			return nil, false, ErrMalformed
		}
		fields, width := s.fields(o.Properties)
		rows = append(rows, driver.Row{ID: o.ID, Fields: fields, Vector: s.vector(o), Measure: o.Distance})
		wider = wider || width > len(s.properties)
	}
	return rows, wider, nil
}

// vector returns the one of o's vectors that memgate searches.
func (s *shape) vector(o Object) []float32 {
	if s.vectorName == "" {
		return o.Vector
	}
	return Floats(o.Vectors[s.vectorName])
}

// Floats returns a vector that is a []float32 or was decoded from JSON.
func Floats(v any) []float32 {
	vector, _ := v.([]float32)
	numbers, _ := v.([]any)
	for _, x := range numbers {
		f, _ := x.(float64)
		vector = append(vector, float32(f))
	}
	return vector
}
