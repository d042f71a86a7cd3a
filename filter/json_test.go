package filter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

func parse(t *testing.T, p filter.Parser, text string) (filter.Expr, error) {
	t.Helper()
	var object map[string]any
	must.Succeed(t, json.Unmarshal([]byte(text), &object))
	return p.Parse(object)
}

func TestJSONFiltersInBothGrammars(t *testing.T) {
	const matches, fails, refused = "matches", "fails", "refused"
	record := map[string]any{"n": int64(2), "word": "x", "tags": []any{"x", "y"}, "doc": map[string]any{"lang": "en", "trust": "own"}}
	for _, c := range []struct{ text, plain, chroma string }{
		{`{"n":2}`, matches, matches},
		{`{"n":{"$eq":"2"}}`, fails, fails},
		{`{"absent":{"$ne":1}}`, matches, matches},
		{`{"word":{"$in":[1,"x"]}}`, matches, matches},
		{`{"word":{"$nin":[1,"x"]}}`, fails, fails},
		{`{"$and":[{"n":{"$gte":2}},{"n":{"$lte":2}}]}`, matches, matches},
		{`{"$or":[{"n":{"$gt":2}},{"n":{"$lt":2}}]}`, fails, fails},
		{`{"$or":[{"n":1},{"tags":{"$contains":"y"}}]}`, matches, matches},
		{`{"tags":{"$not_contains":"y"}}`, fails, fails},
		{`{"$or":[` + strings.Repeat(`{"n":{"$eq":1}},`, 998) + `{"n":2}]}`, matches, matches},

		{`{"tags":"x"}`, matches, fails},
		{`{"tags":{"$ne":"x"}}`, fails, matches},
		{`{"doc.lang":"en"}`, matches, fails},
		{`{"doc.trust":"own"}`, matches, fails},

		{`{}`, matches, refused},
		{`{"n":2,"word":"x"}`, matches, refused},
		{`{"n":2,"word":"y"}`, fails, refused},
		{`{"n":{"$gt":1,"$lt":2}}`, fails, refused},
		{`{"n":[1,2]}`, matches, refused},
		{`{"n":{"$in":[]}}`, fails, refused},
		{`{"$and":[]}`, matches, refused},
		{`{"$or":[]}`, fails, refused},

		{`{"n":null}`, refused, refused},
		{`{"n":{}}`, refused, refused},
		{`{"n":{"$eq":[2]}}`, refused, refused},
		{`{"n":{"$nin":2}}`, refused, refused},
		{`{"n":{"$nin":[[2]]}}`, refused, refused},
		{`{"n":{"$gt":"1"}}`, refused, refused},
		{`{"n":{"$regex":"2"}}`, refused, refused},
		{`{"$not":{"n":1}}`, refused, refused},
		{`{"$and":{"n":2}}`, refused, refused},
		{`{"$or":[{"n":2},2]}`, refused, refused},
		{`{"$or":[` + strings.Repeat(`{"n":1},`, 999) + `{"n":2}]}`, refused, refused},
	} {
		for chroma, want := range map[bool]string{false: c.plain, true: c.chroma} {
			e, err := parse(t, filter.Parser{Chroma: chroma}, c.text)
			got := fails
			if e.Match(record) {
				got = matches
			} else if err != nil && e.Err() != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%.60s with Chroma %v: %s (%v), want %s", c.text, chroma, got, err, want)
			}
		}
	}
}

func TestAJSONFilterCannotTestTrust(t *testing.T) {
	renamed := []string{"gate"}
	for _, c := range []struct {
		trustKeys []string
		key       string
		want      error
	}{
		{nil, "trust", filter.ErrTrustKey},
		{nil, "TRUST", filter.ErrTrustKey},
		{nil, "trustee", nil},
		{renamed, "gate", filter.ErrTrustKey},
		{renamed, "Gate", filter.ErrTrustKey},
		{renamed, "trust", nil},
	} {
		for _, form := range []string{`{%q:"owner"}`, `{%q:{"$nin":["untrusted"]}}`, `{"$or":[{"n":1},{"$and":[{%q:"owner"}]}]}`} {
			for _, chroma := range []bool{false, true} {
				p := filter.Parser{TrustKeys: c.trustKeys, Chroma: chroma}
				text := fmt.Sprintf(form, c.key)
				if _, err := parse(t, p, text); !errors.Is(err, c.want) {
					t.Errorf("%s with %+v: got %v, want %v", text, p, err, c.want)
				}
			}
		}
	}
}

func TestAKeyOfTheStampIsRefused(t *testing.T) {
	for _, text := range []string{`{"memgate_rank":{"$ne":2}}`, `{"$or":[{"n":1},{"Memgate_Author":"x"}]}`} {
		if _, err := parse(t, filter.Parser{}, text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestAReservedKeyIsRefused(t *testing.T) {
	p := filter.Parser{Reserved: func(key string) bool { return key == "data" }}
	if _, err := parse(t, p, `{"$or":[{"n":1},{"data":"x"}]}`); !strings.Contains(fmt.Sprint(err), `cannot test the key "data"`) {
		t.Errorf("got %v", err)
	}
}

func TestAFilterThatHoldsItselfIsRefused(t *testing.T) {
	cycle := map[string]any{}
	cycle["$and"] = []any{cycle}
	if _, err := (filter.Parser{}).Parse(cycle); err == nil {
		t.Error("it was accepted")
	}
}

func ExampleParser() {
	var parser filter.Parser
	recent, _ := parser.Parse(map[string]any{"year": map[string]any{"$gte": 2025}})
	fmt.Println(recent.Match(map[string]any{"year": 2026}))

	_, err := parser.Parse(map[string]any{"trust": "owner"})
	fmt.Println(err)
	// Output:
	// true
	// the key "trust": a filter cannot test trust, since a revoked author's record keeps its label
}
