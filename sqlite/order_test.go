package sqlite_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

func TestOrderedGoesOnAmongTiesThatTheFilterDrops(t *testing.T) {
	const key = "memgate_order"
	c := openFile(t, filepath.Join(t.TempDir(), "memory.db"))
	must.Succeed(t, c.Prepare(t.Context(), driver.Schema{Fields: []driver.Field{{Name: key, Ordered: true}}}))
	rows := make([]driver.Row, 60)
	for i := range rows {
		rows[i] = driver.Row{ID: fmt.Sprint(i), Fields: fields{key: int64(i / 20), "wanted": i%13 == 5}}
	}
	must.Succeed(t, c.Put(t.Context(), rows))
	for order, want := range map[driver.Order][]string{
		{Key: key}:                            {"5", "18", "31", "44"},
		{Key: key, From: 2, Descending: true}: {"57", "44", "31", "18"},
	} {
		page, err := c.(driver.Orderer).Ordered(t.Context(), driver.Query{Filter: filter.Eq("wanted", true), Limit: 4}, order)
		var got []string
		for _, row := range page.Rows {
			got = append(got, row.ID)
		}
		if err != nil || page.Done || !slices.Equal(got, want) {
			t.Errorf("%+v gave %q and %v, and Done is %v", order, got, err, page.Done)
		}
	}
}
