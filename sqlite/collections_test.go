package sqlite_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
)

func wantDescription(t *testing.T, c conditional, want driver.Description) {
	t.Helper()
	got, err := c.Describe(t.Context())
	if err != nil || got != want {
		t.Errorf("described as %+v, %v, want %+v", got, err, want)
	}
}

// wantNearest checks a search for vector. want has the id and the measure of each row.
func wantNearest(t *testing.T, c conditional, vector []float32, metric driver.Metric, want ...driver.Row) {
	t.Helper()
	page, err := c.Search(t.Context(), driver.Query{Vector: vector, Limit: 10})
	must.Succeed(t, err)
	same := func(a, b driver.Row) bool {
		return a.ID == b.ID && math.Abs(a.Measure-b.Measure) <= 1e-6*max(1, b.Measure)
	}
	if page.Metric != metric || !slices.EqualFunc(page.Rows, want, same) {
		t.Errorf("found %+v, want %+v by metric %d", page, want, metric)
	}
}

func TestACollectionKeepsTheDistanceThatItWasCreatedWith(t *testing.T) {
	rows := []driver.Row{{ID: "along", Vector: []float32{7, 0}}, {ID: "near", Vector: []float32{3, 4}}, {ID: "huge", Vector: []float32{3e38, 3e38}}}
	for distance, want := range map[string]struct {
		format string
		metric driver.Metric
		rows   []driver.Row
	}{
		"cosine":    {"2", driver.Similarity, []driver.Row{{ID: "along", Measure: 1}, {ID: "huge", Measure: math.Sqrt2 / 2}, {ID: "near", Measure: 0.6}}},
		"dot":       {"3", driver.Similarity, []driver.Row{{ID: "huge", Measure: 6e38}, {ID: "along", Measure: 14}, {ID: "near", Measure: 6}}},
		"euclidean": {"3", driver.Distance, []driver.Row{{ID: "near", Measure: math.Sqrt(17)}, {ID: "along", Measure: 5}, {ID: "huge", Measure: 3e38 * math.Sqrt2}}},
	} {
		t.Run(distance, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "memory.db")
			must.Succeed(t, openFile(t, path).Prepare(t.Context(), driver.Schema{Distance: distance}))
			names, err := sqlite.New(path).(driver.Lister).Collections(t.Context())
			if err != nil || !slices.Equal(names, []string{"memories"}) {
				t.Errorf("listed %q, %v", names, err)
			}

			c := openFile(t, path)
			must.Succeed(t, c.Prepare(t.Context(), driver.Schema{Distance: "dot"}))
			wantDescription(t, c, driver.Description{Exists: true, Distance: distance})
			must.Succeed(t, c.Put(t.Context(), rows))
			wantNearest(t, c, []float32{2, 0}, want.metric, want.rows...)
			wantValue(t, path, format, want.format)
		})
	}
}

func TestAnExistingCollectionStaysCosine(t *testing.T) {
	c := openFile(t, format1(t))
	must.Succeed(t, c.Prepare(t.Context(), driver.Schema{Distance: "euclidean"}))
	wantDescription(t, c, driver.Description{Exists: true, Dimension: 2, Distance: "cosine"})
	if err := c.Prepare(t.Context(), driver.Schema{Distance: "l2"}); !errors.Is(err, driver.ErrInvalid) {
		t.Errorf("an unknown distance gave %v", err)
	}
}

func TestAnotherHandleFollowsACollectionThatIsMadeAgain(t *testing.T) {
	ctx, path := t.Context(), format1(t)
	c, other := openFile(t, path), openFile(t, path)
	run(t, path, `INSERT INTO memgate_rows (collection, id, text, fields) VALUES ('neighbour', 'kept', 'approvals', '{}')`)
	byKeyword := func() int {
		page, err := other.Search(ctx, driver.Query{Text: "approvals", Limit: 10})
		must.Succeed(t, err)
		return len(page.Rows)
	}
	if byKeyword() == 0 {
		t.Fatal("the fixture has no such word")
	}

	// The other handle sees the drop and the new rows at once.
	must.Succeed(t, c.Drop(ctx))
	wantDescription(t, other, driver.Description{})
	must.Succeed(t, c.Prepare(ctx, driver.Schema{Distance: "euclidean", Dimension: 3}))
	must.Succeed(t, c.Put(ctx, []driver.Row{{ID: "new", Vector: []float32{0, 3, 4}}}))
	wantNearest(t, other, []float32{0, 0, 0}, driver.Distance, driver.Row{ID: "new", Measure: 5})
	if n := byKeyword(); n > 0 {
		t.Errorf("found %d dropped rows", n)
	}

	// It follows even when no row changes.
	must.Succeed(t, c.Delete(ctx, []string{"new"}))
	wantNearest(t, other, []float32{0, 0, 0}, driver.Distance)
	must.Succeed(t, c.Drop(ctx))
	wantNearest(t, other, []float32{1}, driver.Similarity)
	must.Succeed(t, c.Prepare(ctx, driver.Schema{Distance: "euclidean", Dimension: 1}))
	wantNearest(t, other, []float32{1}, driver.Distance)
	wantDescription(t, other, driver.Description{Exists: true, Dimension: 1, Distance: "euclidean"})
	wantValue(t, path, `SELECT group_concat(id) FROM memgate_rows WHERE collection IN ('memories', 'neighbour')`, "kept")
}

func TestDroppingWhatIsMissingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, openFile(t, filepath.Join(dir, "memory.db")).Drop(t.Context()))
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("it created %v", files)
	}
}
