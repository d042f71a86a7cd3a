package sqlite

import (
	"fmt"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

func TestAHintLeavesOutNoMatch(t *testing.T) {
	c, _, err := New(":memory:").Open(t.Context(), "memories")
	must.Succeed(t, err)
	values := []string{"ann", "key:app/ann", `o'neil "<b>" 100% \ ?`, "é\u2028\x00x", "", "'); DROP TABLE memgate_rows; --"}
	var rows []driver.Row
	for i, v := range values {
		rows = append(rows, driver.Row{ID: fmt.Sprint(i), Fields: map[string]any{
			"who": v, textField: v, "memgate_flag": int64(i % 2), "nested": map[string]any{"memgate_flag": int64(1 - i%2)},
		}})
	}
	must.Succeed(t, c.Put(t.Context(), rows))
	finds := func(where filter.Expr, want int) {
		t.Helper()
		if page, err := c.Scan(t.Context(), driver.Query{Filter: where, Limit: 100}); err != nil || len(page.Rows) != want {
			t.Errorf("%v found %d rows, and should find %d: %v", where, len(page.Rows), want, err)
		}
	}
	for _, v := range values {
		finds(filter.Eq("who", v), 1)
		finds(filter.Eq(textField, v), 1)
		finds(filter.Not(filter.Eq("who", v)), len(values)-1)
	}
	finds(filter.Or(filter.Eq("memgate_flag", 1), filter.Eq("who", "ann")), 4)
	if hints(filter.Eq("who", "ann")) == "" {
		t.Error("a test of one text has no hint")
	}
}
