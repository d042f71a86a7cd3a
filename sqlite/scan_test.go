package sqlite

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
)

func TestAfterASearchAScanOfFewRowsIsOnePageAndSeesOtherWriters(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "memory.db")
	open := func() *backend.Collection {
		c, err := backend.Open(ctx, New(path), "memories")
		must.Succeed(t, err)
		t.Cleanup(func() { must.Succeed(t, c.Close()) })
		return c
	}
	row := func(id, number int) driver.Row {
		return driver.Row{ID: fmt.Sprintf("%03d", id), Vector: []float32{1}, Fields: map[string]any{"number": int64(number)}}
	}
	reader, writer := open(), open()
	for i := range 50 {
		must.Succeed(t, writer.Put(ctx, []driver.Row{row(49-i, 49-i)}))
	}
	scans := func(where filter.Expr, wantPages int, want ...string) {
		t.Helper()
		var ids []string
		pages := 0
		for rows, err := range reader.Pages(ctx, driver.Query{Filter: where, Limit: 3}) {
			must.Succeed(t, err)
			pages++
			for _, r := range rows {
				ids = append(ids, r.ID)
			}
		}
		if pages != wantPages || !slices.Equal(ids, want) {
			t.Errorf("%v gave %q in %d pages, and should give %q in %d", where, ids, pages, want, wantPages)
		}
	}
	scans(filter.Ge("number", 48), 17, "048", "049")
	_, err := reader.Search(ctx, driver.Query{Vector: []float32{1}, Limit: 1})
	must.Succeed(t, err)
	scans(filter.Ge("number", 47), 1, "047", "048", "049")
	scans(filter.Ge("number", 46), 17, "046", "047", "048", "049")
	scans(filter.Ge("number", 50), 1)
	must.Succeed(t, writer.Put(ctx, []driver.Row{row(7, 99), row(49, 0)}))
	scans(filter.Ge("number", 48), 1, "007", "048")
}
