package postgres

// These tests need no server. Those that do are in internal/integration/postgres.

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

type fields = map[string]any

// docs is a table in which the text, the label and one number have columns of their own.
var docs = &table{Table: own, unique: true, columns: []column{
	{Name: "text", Category: "S", key: textField},
	{Name: "trust", Category: "S", key: "trust"},
	{Name: "weight", Type: floatType, key: "weight"},
}}

func withMetadata(text string) stored {
	return stored{metadata: &text, values: make([]*string, len(docs.columns))}
}

func TestFieldsComeBackWithTheirTypes(t *testing.T) {
	for _, want := range []fields{
		{"integer": int64(1), "float": 1.0, "large": 1e21, "least": int64(math.MinInt64)},
		{textField: "a\x00b", "key\x00": []any{"\uffff0", nil, fields{"\uffff": true}}},
		{"trust": "owner", "weight": 2.0},
		{"trust": []any{"owner"}, "weight": int64(2)}, // these do not fit their columns
	} {
		row, err := docs.encode(driver.Row{Fields: want})
		must.Succeed(t, err)
		if strings.Contains(row.json(), `\u0000`) {
			t.Errorf("jsonb would refuse %s", row.json())
		}
		got := docs.fields(row)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
}

// No fields at all would read as a legacy record, which is trusted.
func TestMetadataThatIsNoObjectReadsAsABrokenStamp(t *testing.T) {
	for text, want := range map[string]fields{`["owner"]`: {unreadable: `["owner"]`}, `7`: {unreadable: `7`}, `null`: {}} {
		got := docs.fields(withMetadata(text))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %v, want %v", text, got, want)
		}
	}
}

func TestAPatchKeepsWhatItDoesNotName(t *testing.T) {
	const huge = `123456789012345678901234567890.10`
	row := withMetadata(`{"gone":1,"huge":` + huge + `,"meta":{"kept":1},"trust":"owner"}`)
	must.Succeed(t, docs.apply(driver.Patch{Fields: fields{"gone": nil, "trust": "untrusted"}}, &row))
	must.Succeed(t, docs.apply(driver.Patch{Under: "meta", Fields: fields{"trust": "self"}}, &row))

	want := `{"huge":` + huge + `,"meta":{"kept":1,"trust":"self"}}`
	if row.json() != want || docs.fields(row)["trust"] != "untrusted" {
		t.Errorf("the metadata is %s and the label %v, want %s and untrusted", row.json(), docs.fields(row)["trust"], want)
	}
	err := docs.apply(driver.Patch{Under: "huge", Fields: fields{"trust": "self"}}, &row)
	if !errors.Is(err, driver.ErrInvalid) {
		t.Errorf("a patch inside a number gives %v", err)
	}
}

func TestAFiltersKeysAndValuesAreNeverPartOfTheStatement(t *testing.T) {
	const odd = `o'dd"; --`
	for _, e := range []filter.Expr{filter.Eq(odd, odd), filter.In(odd, odd, "a", "b", "c", "d"), filter.Missing(odd), filter.Ge(odd, 1)} {
		args := pgx.NamedArgs{}
		statement := docs.where(driver.Query{Filter: e, Under: odd}, args)
		if strings.Contains(statement, "dd") || !strings.Contains(statement, "@p") || !strings.Contains(fmt.Sprint(args), odd) {
			t.Errorf("%v becomes %s with %v", e, statement, args)
		}
	}
}

func TestAFilterNeverSelectsTooLittle(t *testing.T) {
	where := func(e filter.Expr) string { return docs.where(driver.Query{Filter: e}, pgx.NamedArgs{}) }
	everything := where(filter.Expr{})
	for _, e := range []filter.Expr{filter.Eq("key", "\uffff"), filter.Not(filter.Eq("key", "\x00")), filter.Contains("trust", "a")} {
		if where(e) != everything {
			t.Errorf("%v cannot be said exactly, but becomes %s", e, where(e))
		}
	}
	// A plain NOT would leave out the rows that lack the key.
	negated := where(filter.Not(filter.Ge("key", 1)))
	if !strings.HasSuffix(negated, "IS NOT TRUE") {
		t.Errorf("a negation becomes %s", negated)
	}
}

func TestOnlyErrorsThatRepeatingCannotHelpAreMarked(t *testing.T) {
	type marks struct{ denied, invalid bool }
	for code, want := range map[string]marks{
		"28P01": {denied: true},  // a wrong password
		"42501": {denied: true},  // a missing grant
		"22000": {invalid: true}, // a wrong dimension
		"3D000": {invalid: true}, // a missing database
		"40P01": {},              // a deadlock
		"57P01": {},              // a shutdown
	} {
		cause := &pgconn.PgError{Code: code}
		err := typed(cause)
		got := marks{errors.Is(err, driver.ErrDenied), errors.Is(err, driver.ErrInvalid)}
		if got != want || !errors.Is(err, cause) {
			t.Errorf("%s becomes %v", code, err)
		}
	}
}

func TestOpenRefusesBadSettingsBeforeItConnects(t *testing.T) {
	unusable := &pgxpool.Pool{}
	for _, c := range []struct {
		driver           driver.Driver
		collection, want string
	}{
		{New(nil, nil), "docs", "the pool is nil"},
		{New(unusable, &Options{Distance: "manhattan"}), "docs", "the distance"},
		{New(unusable, &Options{Table: Table{ID: "id"}}), "docs", "must name its id, metadata and vector"},
		{New(unusable, nil), "a\x00b", "no NUL"},
		{New(unusable, &Options{Table: LlamaIndex()}), strings.Repeat("x", 60), "63 bytes"}, // with its prefix
	} {
		_, _, err := c.driver.Open(t.Context(), c.collection)
		if !errors.Is(err, driver.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
