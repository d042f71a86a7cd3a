package backend_test

import (
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

func TestGatherReadsMoreOnlyAsRowsAreDropped(t *testing.T) {
	for name, test := range map[string]struct {
		passes func(row int) bool
		want   []int
		rows   int
		done   bool
	}{
		"all pass":       {func(int) bool { return true }, []int{10}, 10, false},
		"one is dropped": {func(row int) bool { return row != 3 }, []int{10, 1}, 10, false},
		"none passes":    {func(int) bool { return false }, []int{10, 10, 20, 30, 30}, 0, true},
	} {
		var strides []int
		read := 0
		page, err := backend.Gather(10, 30, func(n int) (rows []driver.Row, done bool, _ error) {
			strides = append(strides, n)
			for end := read + n; read < end; read++ {
				if test.passes(read) {
					rows = append(rows, driver.Row{})
				}
			}
			return rows, read >= 100, nil
		})
		if err != nil || !slices.Equal(strides, test.want) || len(page.Rows) != test.rows || page.Done != test.done {
			t.Errorf("%s: the strides %v gave %d rows and %v, and Done is %v", name, strides, len(page.Rows), err, page.Done)
		}
	}
}
