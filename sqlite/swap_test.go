package sqlite_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
)

type fields = map[string]any

// conditional is all that a collection in a file can do.
type conditional interface {
	driver.Collection
	driver.Swapper
	driver.Patcher
	driver.Describer
	driver.Dropper
	Close() error
}

func openFile(t *testing.T, path string) conditional {
	t.Helper()
	opened, _, err := sqlite.New(path).Open(t.Context(), "memories")
	must.Succeed(t, err)
	c := opened.(conditional)
	t.Cleanup(func() { must.Succeed(t, c.Close()) })
	return c
}

const allRows = `SELECT group_concat(id || ' ' || coalesce(text, '-') || ' ' || fields, '|' ORDER BY id) FROM memgate_rows`

func TestSwapWritesAllOrNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c := openFile(t, path)
	a := driver.Row{ID: "a", Fields: fields{"text": "one", "m": fields{"n": int64(1)}}}
	b, added := driver.Row{ID: "b", Fields: fields{}}, driver.Row{ID: "c", Fields: fields{"text": "new"}}
	if err := c.Swap(t.Context(), []driver.Swap{{Row: a, Delete: true, Was: a.Fields}}); !errors.Is(err, driver.ErrChanged) {
		t.Errorf("with no file: got %v", err)
	}
	must.Succeed(t, c.Swap(t.Context(), []driver.Swap{{Row: a}, {Row: b}}))
	for name, stale := range map[string]driver.Swap{
		"a row has come":        {Row: a},
		"an empty row has come": {Row: b, Delete: true},
		"the row has gone":      {Row: driver.Row{ID: "z"}, Was: fields{}},
		"the text differs":      {Row: a, Was: fields{"text": "two", "m": fields{"n": int64(1)}}},
		"a nested type differs": {Row: a, Delete: true, Was: fields{"text": "one", "m": fields{"n": 1.0}}},
		"a field has come":      {Row: a, Was: fields{"text": "one"}},
	} {
		if err := c.Swap(t.Context(), []driver.Swap{{Row: added}, stale}); !errors.Is(err, driver.ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	wantValue(t, path, allRows, `a one {"m":{"n":1}}|b - {}`)

	added.Fresh = true
	must.Succeed(t, c.Swap(t.Context(), []driver.Swap{{Row: added}, {Row: driver.Row{ID: "a"}, Was: a.Fields}, {Row: b, Delete: true, Was: b.Fields}}))
	wantValue(t, path, allRows, `a - {}|c new {}`)
}

func TestPatchesKeepWhatTheyDoNotName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c := openFile(t, path)
	must.Succeed(t, c.Put(t.Context(), []driver.Row{{ID: "a", Fields: fields{"text": "one"}}, {ID: "b"}, {ID: "c", Fields: fields{"v": true}}}))
	run(t, path, `UPDATE memgate_rows SET fields = '{"big":18446744073709551615,"m":{"gone":1,"huge":1e999}}' WHERE id = 'a'`)
	must.Succeed(t, c.Patch(t.Context(), []driver.Row{{ID: "a", Fields: fields{"text": "two", "x": 1.0}}}))
	read, err := c.Get(t.Context(), driver.Query{IDs: []string{"a"}})
	must.Succeed(t, err)
	set := fields{"k": "v", "gone": nil}
	must.Succeed(t, c.PatchIf(t.Context(), []driver.Patch{
		{ID: "a", Under: "m", Fields: set, Was: read[0].Fields},
		{ID: "b", Under: "m", Fields: set, Was: fields{}},
		{ID: "c", Fields: set, Was: fields{"v": false}},
		{ID: "missing", Fields: set},
	}))
	wantValue(t, path, allRows, `a two {"big":18446744073709551615,"m":{"huge":1e999,"k":"v"},"x":1.0}|b - {"m":{"k":"v"}}|c - {"v":true}`)
	wantValue(t, path, allTerms, "two")
}
