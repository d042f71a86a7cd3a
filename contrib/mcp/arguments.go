package mcp

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// schemaOf returns T's schema with one type for each value. Some hosts refuse
// the list, such as ["null", "array"], that a pointer or a slice would have.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // T is one of this package's
	}
	dropNull(schema)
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

// mendArguments takes null for an argument that is not given, and "5" for 5, as models send them.
func (s *server) mendArguments(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		var arguments map[string]json.RawMessage
		call, ok := request.(*sdk.CallToolRequest)
		if !ok || s.inputs[call.Params.Name] == nil || json.Unmarshal(call.Params.Arguments, &arguments) != nil {
			return next(ctx, method, request)
		}
		mended := map[string]json.RawMessage{}
		for name, v := range arguments {
			var text string
			if property := s.inputs[call.Params.Name].Properties[name]; property != nil && property.Type == "integer" && json.Unmarshal(v, &text) == nil {
				if n, err := strconv.Atoi(text); err == nil {
					v = json.RawMessage(strconv.Itoa(n))
				}
			}
			if string(v) != "null" {
				mended[name] = v
			}
		}
		call.Params.Arguments, _ = json.Marshal(mended) // it was JSON
		return next(ctx, method, request)
	}
}
