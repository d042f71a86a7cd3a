package weaviatedb

import (
	"encoding/json"
	"regexp"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// graphQLString is the specification's StringValue.
var graphQLString = regexp.MustCompile(`"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"`)

// FuzzQueryText checks that no key, value, tenant or cursor changes a query's shape.
func FuzzQueryText(f *testing.F) {
	for _, seed := range []string{`"}){id}}#`, `\`, `\"`, "\x00\a\x7f\n", "\U000E0041\u2028", `"""`} {
		f.Add(seed)
	}
	query := func(t *testing.T, text string) string {
		c := &collection{database: &database{opts: Options{Tenant: "t" + text}}}
		class := Class{
			Class: "C", VectorIndexConfig: &vectorIndex{}, Properties: []Property{{Name: "p", DataType: []string{"text"}, Tokenization: "field"}},
		}
		class.MultiTenancyConfig.Enabled = true
		s, err := c.newShape(class, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		where := filter.Or(filter.Eq("p", text), filter.In("p", text, "b"), filter.Eq("k"+text, 1))
		q, _ := s.query(request{Query: driver.Query{Filter: where, IDs: []string{text}}, after: &text})
		return q.GraphQL()
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // the store refuses it first
		}
		got := query(t, text)
		if skeleton := graphQLString.ReplaceAllString(got, "S"); skeleton != graphQLString.ReplaceAllString(query(t, "a"), "S") {
			t.Fatalf("the query's shape is %s", skeleton)
		}
		literals := graphQLString.FindAllString(got, -1)
		last := ""
		if err := json.Unmarshal([]byte(literals[len(literals)-1]), &last); err != nil || last != text {
			t.Errorf("%q was sent as %q", text, last)
		}
	})
}
