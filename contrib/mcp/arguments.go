package mcp

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A gateway makes a server for each request, so all servers share the schemas, by their types.
var (
	schemas         sync.Map
	resolvedSchemas = sdk.NewSchemaCache()
)

// schemaOf returns T's schema with one type for each value. Some hosts refuse
// the list, such as ["null", "array"], that a pointer or a slice would have.
func schemaOf[T any]() *jsonschema.Schema {
	if known, found := schemas.Load(reflect.TypeFor[T]()); found {
		return known.(*jsonschema.Schema)
	}
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // T is one of this package's
	}
	dropNull(schema)
	schemas.Store(reflect.TypeFor[T](), schema)
	return schema
}

func dropNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	for _, name := range s.Types {
		if name != "null" {
			s.Type = name
			s.Types = nil
		}
	}
	dropNull(s.Items)
	for _, property := range s.Properties {
		dropNull(property)
	}
}

// mendArguments takes arguments as models and hosts send them. Null is one that is not given.
func (s *server) mendArguments(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		var arguments map[string]json.RawMessage
		call, ok := request.(*sdk.CallToolRequest)
		if !ok || s.inputs[call.Params.Name] == nil || json.Unmarshal(call.Params.Arguments, &arguments) != nil {
			return next(ctx, method, request)
		}
		mended := map[string]json.RawMessage{}
		for name, v := range arguments {
			if v = mend(s.inputs[call.Params.Name], name, v); string(v) != "null" {
				mended[name] = v
			}
		}
		call.Params.Arguments, _ = json.Marshal(mended) // it was JSON
		return next(ctx, method, request)
	}
}

// mend returns what a string stands for: nothing if it is empty and optional, or else
// the number, the list or the object that the schema wants and the string spells.
func mend(input *jsonschema.Schema, name string, v json.RawMessage) json.RawMessage {
	var text string
	property := input.Properties[name]
	if property == nil || json.Unmarshal(v, &text) != nil {
		return v
	}
	n, notNumber := strconv.Atoi(text)
	switch {
	case text == "" && !slices.Contains(input.Required, name):
		return json.RawMessage("null")
	case property.Type == "integer" && notNumber == nil:
		return json.RawMessage(strconv.Itoa(n))
	case (property.Type == "array" || property.Type == "object") && json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	return v
}
