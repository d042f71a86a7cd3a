package weaviate_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func TestWithGraphQLOff(t *testing.T) {
	t.Parallel()
	off := own(t, "DISABLE_GRAPHQL=true")
	h := off.byGRPC(t)
	t.Run("conformance", func(t *testing.T) {
		// gRPC carries the reads, with its own encoding of filters and values.
		testserver.RunCases(t, h, testserver.EveryCall(t), testserver.Contract(), testserver.Scale(0), testserver.Rules(3, 8, 18),
			testserver.IfLong(conformance.Cases()))
	})
	t.Run("a read by GraphQL says what to do", func(t *testing.T) {
		name := testserver.Scratch(t, h)
		put(t, testserver.Open(t, h, name, memgate.Options{}), memgate.Record{Vector: near})
		_, err := memgate.Open(t.Context(), off.byGraphQL(t).Driver, name, nil)
		if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "weaviategrpc.New") {
			t.Errorf("got %v", err)
		}
	})
}

func TestATenantAndNamedVectorsByGRPC(t *testing.T) {
	testserver.RunCases(t, shared(t).byGRPC(t, "tenant=a", "vector=meaning"), testserver.EveryCall(t), testserver.IfLong(testserver.Rules(21)))
}

// everyType returns a property of each of Weaviate's types, and a value for each.
func everyType() ([]object, object) {
	const day, id = "2020-01-02T03:04:05.6Z", "0a0a0a0a-0000-4000-8000-000000000001"
	inner := append(properties("a", "text", "n", "int", "absent", "text"), object{"name": "deep", "dataType": []string{"object"}, "nestedProperties": properties("b", "boolean")})
	schema := append(properties("text", "text", "empty", "text", "texts", "text[]", "none", "text[]", "millis", "int", "ints", "int[]", "zero", "number", "numbers", "number[]",
		"flag", "boolean", "flags", "boolean[]", "day", "date", "days", "date[]", "user", "uuid", "users", "uuid[]", "place", "geoCoordinates", "phone", "phoneNumber", "image", "blob"),
		object{"name": "nested", "dataType": []string{"object"}, "nestedProperties": inner}, object{"name": "items", "dataType": []string{"object[]"}, "nestedProperties": inner})
	return schema, object{
		"text": "old", "empty": "", "texts": []string{"", "é"}, "none": []string{}, "millis": -5, "ints": []int{-1, 0}, "zero": 0, "numbers": []float64{0.1, -2},
		"flag": false, "flags": []bool{true, false}, "day": day, "days": []string{day}, "user": id, "users": []string{id},
		"place": object{"latitude": 1.1, "longitude": 0}, "phone": object{"input": "+31 20 1234567"}, "image": "aGk=",
		"nested": object{"a": "x", "n": 3, "deep": object{"b": true}}, "items": []object{{"a": "y"}, {"n": 0}},
	}
}

// A seal covers the metadata, so it holds only if both ways read the same values.
func TestBothWaysReadEveryTypeAlike(t *testing.T) {
	w := shared(t)
	h := w.byGraphQL(t)
	name, id := testserver.Scratch(t, h), uuid.New()
	schema, values := everyType()
	w.call(t, "", http.MethodPost, "/schema", object{"class": name, "vectorizer": "none", "properties": schema})
	w.call(t, "", http.MethodPost, "/objects", object{"class": name, "id": id, "vector": []float32{0.1, 0.7}, "properties": values})
	a, b := testserver.Open(t, h, name, memgate.Options{}), testserver.Open(t, w.byGRPC(t), name, memgate.Options{})
	for _, where := range []filter.Expr{
		{}, filter.In("millis", -5, 1), filter.Lt("millis", -4), filter.In("zero", 0.0, 0.5), filter.Le("zero", 0), filter.In("flag", false, true), filter.Eq("flag", false),
		filter.Eq("day", values["day"]), filter.In[any]("day", values["day"], "2021-01-02T03:04:05Z"), filter.In[any]("user", values["user"], uuid.New()),
		filter.Contains("texts", "é"), filter.Contains("ints", -1), filter.Contains("flags", true), filter.Not(filter.Gt("millis", 0)),
	} {
		q := memgate.Query{Vector: near, Where: where, Vectors: true}
		want, err := a.Search(t.Context(), q)
		must.Succeed(t, err)
		got, err := b.Search(t.Context(), q)
		if err != nil || len(want) != 1 || len(want[0].Metadata) != len(values)-1 || !reflect.DeepEqual(got, want) {
			t.Fatalf("where %v, gRPC gave\n%+v, %v, and GraphQL\n%+v", where, got, err, want)
		}
	}
}

func TestRowsThatOutgrowOneGRPCMessage(t *testing.T) {
	t.Parallel()
	h := own(t, "GRPC_MAX_MESSAGE_SIZE=100000").byGRPC(t)
	s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
	const n = 9
	for i := range n {
		put(t, s, memgate.Record{Text: fmt.Sprint(i, strings.Repeat("x", 30_000)), Vector: []float32{1, float32(i)}, Trust: trust.Owner})
	}
	listed := 0
	for _, err := range s.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		listed++
	}
	if found := len(search(t, s, trust.Owner, filter.Expr{})); listed != n || found != n {
		t.Errorf("listed %d and found %d of %d", listed, found, n)
	}
}
