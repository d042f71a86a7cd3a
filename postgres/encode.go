package postgres

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/memgate/memgate/driver"
)

// PostgreSQL holds no NUL, so the noncharacter U+FFFF stands in for it.
var (
	escape   = strings.NewReplacer("\x00", "\uffff0", "\uffff", "\uffff1")
	unescape = strings.NewReplacer("\uffff0", "\x00", "\uffff1", "\uffff")
)

// unreadable stands for metadata that is not an object. Its prefix makes the
// row read as a broken stamp, where no fields would read as a legacy record.
const unreadable = driver.Prefix + "unreadable"

// A stored row is one as the table has it. A nil text is NULL.
type stored struct {
	id       string
	key      string // in the id column: the id, or its alias
	metadata *string
	values   []*string // of table.columns
	others   []*string // of table.others or, in a row to insert, of restored
	restored []column
	vector   []float32
	measure  float64
}

// toJSON returns a copy of v that marshals as jsonb must have it. jsonb keeps
// 1.0 apart from 1, but turns 1e2 into an integer.
func toJSON(v any) any {
	switch v := v.(type) {
	case string:
		return escape.Replace(v)
	case float64:
		if v == math.Trunc(v) {
			return json.Number(strconv.FormatFloat(v, 'f', 1, 64))
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = toJSON(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[escape.Replace(key)] = toJSON(item)
		}
		return object
	}
	return v
}

// fromJSON undoes toJSON. A number that is too large for a float64 stays as its text.
func fromJSON(v any) any {
	switch v := v.(type) {
	case string:
		return unescaped(v)
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		} else if f, err := v.Float64(); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return f
		}
		return v.String()
	case []any:
		for i, item := range v {
			v[i] = fromJSON(item)
		}
	case map[string]any:
		escaped := false
		for key, item := range v {
			v[key] = fromJSON(item)
			escaped = escaped || isEscaped(key)
		}
		if escaped {
			return withUnescapedKeys(v)
		}
	}
	return v
}

func withUnescapedKeys(v map[string]any) map[string]any {
	object := make(map[string]any, len(v))
	for key, item := range v {
		object[unescaped(key)] = item
	}
	return object
}

func isEscaped(s string) bool { return strings.Contains(s, "\uffff") }

// unescaped spares most texts the copy that a Replacer makes.
func unescaped(s string) string {
	if isEscaped(s) {
		return unescape.Replace(s)
	}
	return s
}

const floatType = "double precision"

func (c column) holdsText() bool { return c.Category == "S" || c.Category == "E" }

func (c column) holdsFields() bool {
	return c.holdsText() || c.Type == "boolean" || c.Type == floatType || integerBits[c.Type] > 0
}

// format returns v as the column's text, or nil if v has another type.
func (c column) format(v any) *string {
	switch v := v.(type) {
	case string:
		if c.holdsText() {
			return new(escape.Replace(v))
		}
	case bool:
		if c.Type == "boolean" {
			return new(strconv.FormatBool(v))
		}
	case int64:
		if integerBits[c.Type] > 0 {
			return new(strconv.FormatInt(v, 10))
		}
	case float64:
		if c.Type == floatType {
			return new(strconv.FormatFloat(v, 'g', -1, 64))
		}
	}
	return nil
}

func (c column) parse(text string) any {
	switch {
	case c.holdsText():
		return unescaped(text)
	case c.Type == "boolean":
		return text == "true"
	}
	v := fromJSON(json.Number(text))
	if n, whole := v.(int64); whole && c.Type == floatType {
		return float64(n)
	}
	return v
}

func (t *table) columnOf(key string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.key == key })
}

// encode puts each field in its own column if it has one of its type, and else in the JSON.
func (t *table) encode(row driver.Row) (stored, error) {
	s := stored{id: row.ID, key: row.ID, vector: row.Vector, values: make([]*string, len(t.columns))}
	rest := map[string]any{}
	maps.Copy(rest, row.Fields)
	for i, c := range t.columns {
		s.values[i] = c.format(rest[c.key])
		if s.values[i] != nil {
			delete(rest, c.key)
		}
	}
	object, _ := toJSON(rest).(map[string]any)
	if err := t.restore(row.Rest, &s, object); err != nil {
		return s, err
	}
	return s, s.setMetadata(object)
}

func (s *stored) setMetadata(object any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return invalid("row %q: %w", s.id, err)
	}
	s.metadata = new(strings.TrimSuffix(text.String(), "\n"))
	return nil
}

func (s stored) json() string { return *cmp.Or(s.metadata, new("null")) }

func (t *table) fields(s stored) map[string]any {
	decoder := json.NewDecoder(strings.NewReader(s.json()))
	decoder.UseNumber()
	var metadata any // which decodes faster than a map does
	err := decoder.Decode(&metadata)
	fields, isObject := fromJSON(metadata).(map[string]any)
	switch {
	case err == nil && metadata == nil:
		fields = map[string]any{}
	case !isObject:
		fields = map[string]any{unreadable: unescaped(s.json())}
	}
	if s.key != s.id {
		delete(fields, aliasOf)
	}
	for i, c := range t.columns {
		if s.values[i] != nil {
			fields[c.key] = c.parse(*s.values[i])
		}
	}
	return fields
}

// apply patches s without decoding the values that p does not name, since that can round them.
func (t *table) apply(p driver.Patch, s *stored) error {
	top, ok := members(s.json())
	if !ok {
		top = map[string]any{unreadable: s.json()}
	}
	target := top
	if under := escape.Replace(p.Under); under != "" {
		raw, _ := top[under].(json.RawMessage)
		target, ok = members(string(raw))
		if !ok && string(raw) != `""` && string(raw) != "[]" {
			return invalid("the field %q of row %q is not an object", p.Under, p.ID)
		}
		top[under] = target
	}
	for key, v := range p.Fields {
		if i := t.columnOf(key); i >= 0 && p.Under == "" {
			s.values[i] = t.columns[i].format(v)
			if s.values[i] != nil {
				v = nil
			}
		}
		delete(target, key)
		if v == nil {
			delete(target, escape.Replace(key))
		} else {
			target[escape.Replace(key)] = toJSON(v)
		}
	}
	return s.setMetadata(top)
}

// members returns those of a JSON object, each as a json.RawMessage. Null and no text have none.
func members(text string) (_ map[string]any, ok bool) {
	var raw map[string]json.RawMessage
	ok = json.Unmarshal([]byte(text), &raw) == nil || text == ""
	object := make(map[string]any, len(raw))
	for key, v := range raw {
		object[key] = v
	}
	return object, ok
}
