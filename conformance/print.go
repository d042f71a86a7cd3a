package conformance

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// withTypes prints v much as %#v does, but names the type of each number that is
// held in an interface. %#v prints both int64(1) and float64(1) as 1.
func withTypes(v any) string { return printValue(reflect.ValueOf(&v).Elem()) }

func printValue(v reflect.Value) string {
	var parts []string
	switch kind := v.Kind(); {
	case kind == reflect.Interface && v.IsNil():
		return "nil"
	case kind == reflect.Interface:
		held := v.Elem()
		if held.CanInt() || held.CanUint() || held.CanFloat() {
			return fmt.Sprintf("%s(%v)", held.Type(), held)
		}
		return printValue(held)
	case kind == reflect.Map && !v.IsNil():
		for key, item := range v.Seq2() {
			parts = append(parts, printValue(key)+":"+printValue(item))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	case kind == reflect.Slice && !v.IsNil():
		for _, item := range v.Seq2() {
			parts = append(parts, printValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case kind == reflect.Struct && !v.Type().Implements(reflect.TypeFor[fmt.GoStringer]()):
		for field, item := range v.Fields() {
			parts = append(parts, field.Name+":"+printValue(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprintf("%#v", v)
}
