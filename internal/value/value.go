// Package value handles metadata values. A normal value is nil, a bool, a
// string, an int64, a uint64 too large for that, a finite float64, or a []any or
// map[string]any of those.
package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits on one record's metadata.
const (
	MaxBytes = 256 << 10
	MaxDepth = 16
)

var errUTF8 = errors.New("invalid UTF-8")

// Scalar returns the normal form of a string, bool or number of any Go type.
func Scalar(v any) (any, error) {
	if n, ok := v.(json.Number); ok {
		return number(n)
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.String:
		if !utf8.ValidString(r.String()) {
			return nil, errUTF8
		}
		return r.String(), nil
	case r.Kind() == reflect.Bool:
		return r.Bool(), nil
	case r.CanInt():
		return r.Int(), nil
	case r.CanUint():
		u := r.Uint()
		if u > math.MaxInt64 {
			return u, nil
		}
		return int64(u), nil
	case r.CanFloat():
		f := r.Float()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, fmt.Errorf("%v is not a finite number", f)
		}
		if f == 0 {
			f = 0 // databases drop the sign of a negative zero
		}
		return f, nil
	}
	return nil, fmt.Errorf("%T is not a string, bool or number", v)
}

func number(n json.Number) (any, error) {
	if strings.ContainsAny(string(n), ".eE") {
		f, err := n.Float64()
		if err != nil {
			return nil, err
		}
		return Scalar(f)
	}
	if i, ok := integer(n); ok {
		return i, nil
	}
	return nil, fmt.Errorf("%.32s does not fit 64 bits: give it as text", n)
}

func integer(n json.Number) (any, bool) {
	if i, err := n.Int64(); err == nil {
		return i, true
	}
	u, err := strconv.ParseUint(string(n), 10, 64)
	return u, err == nil
}

// Rounded returns v with a float64 for each uint64, which drivers do not take,
// and whether there was one. It never changes v.
func Rounded(v any) (_ any, rounded bool) {
	switch v := v.(type) {
	case uint64:
		return float64(v), true
	case []any:
		for i := range v {
			if item, changed := Rounded(v[i]); changed {
				if !rounded {
					v = slices.Clone(v)
					rounded = true
				}
				v[i] = item
			}
		}
		return v, rounded
	case map[string]any:
		for key := range v {
			if item, changed := Rounded(v[key]); changed {
				if !rounded {
					v = maps.Clone(v)
					rounded = true
				}
				v[key] = item
			}
		}
		return v, rounded
	}
	return v, false
}

// IsScalar reports whether the normal value v is a string, bool or number.
func IsScalar(v any) bool {
	switch v.(type) {
	case string, bool, int64, uint64, float64:
		return true
	}
	return false
}

// IsEmpty reports whether the normal value v counts as missing: nil or an empty list.
func IsEmpty(v any) bool {
	list, ok := v.([]any)
	return v == nil || ok && len(list) == 0
}

// Float returns a normal number as a float64, and whether it is a number that
// every backend compares exactly in that form.
func Float(v any) (f float64, exact bool) {
	switch n := v.(type) {
	case int64:
		f = float64(n)
	case float64:
		f = n
	default:
		return 0, false
	}
	return f, math.Abs(f) < 1<<53
}

// Metadata returns a deep copy of m in normal form, never nil. It stops as
// soon as a limit is passed, so a cyclic or enormous value costs little.
func Metadata(m map[string]any) (map[string]any, error) {
	c := copier{left: MaxBytes}
	return c.object(reflect.ValueOf(m), 1)
}

// A copier counts a string or key as its bytes, at least one, and any other value as eight.
type copier struct{ left int }

func (c *copier) spend(n int) error {
	c.left -= max(n, 1)
	if c.left < 0 {
		return errors.New("past the limit of 256 KiB")
	}
	return nil
}

func (c *copier) value(v any, depth int) (any, error) {
	r := reflect.ValueOf(v)
	size := 8
	if r.Kind() == reflect.String {
		size = r.Len()
	}
	if err := c.spend(size); err != nil || v == nil {
		return nil, err
	}
	isMap := r.Kind() == reflect.Map && r.Type().Key().Kind() == reflect.String
	isList := (r.Kind() == reflect.Slice || r.Kind() == reflect.Array) && r.Type().Elem().Kind() != reflect.Uint8
	switch {
	case !isMap && !isList:
		return Scalar(v)
	case depth == MaxDepth:
		return nil, fmt.Errorf("past the limit of %d levels deep", MaxDepth)
	case isMap:
		return c.object(r, depth+1)
	}
	list := []any{}
	for i := range r.Len() {
		item, err := c.value(r.Index(i).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (c *copier) object(r reflect.Value, depth int) (map[string]any, error) {
	out := map[string]any{}
	for it := r.MapRange(); it.Next(); {
		key := it.Key().String()
		err := c.spend(len(key))
		if err == nil && !utf8.ValidString(key) {
			err = errUTF8
		}
		if err == nil {
			out[key], err = c.value(it.Value().Interface(), depth)
		}
		if err != nil {
			return nil, fmt.Errorf("key %.64q: %w", key, err)
		}
	}
	return out, nil
}
