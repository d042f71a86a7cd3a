package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
)

// selectedIDs returns, sorted, the ids that a search with e finds.
func selectedIDs(t *testing.T, c *collection, e filter.Expr) (ids []string) {
	t.Helper()
	page, err := c.Rank(t.Context(), driver.Query{Vector: []float32{1}, Filter: e, Limit: 1000}, filter.Expr{})
	must.Succeed(t, err)
	for _, row := range page.Rows {
		ids = append(ids, row.ID)
	}
	slices.Sort(ids)
	return ids
}

func rowWith(id string, fields map[string]any) driver.Row {
	return driver.Row{ID: id, Fields: fields, Vector: []float32{1}}
}

func TestFiltersOnNewKeysLeaveTheVectorsAndTheGateInMemory(t *testing.T) {
	c, _ := filled(t, inMemory)
	fields := map[string]any{"trust": "owner", "memgate_rank": int64(5)}
	for i := range 2 * maxColumns {
		fields[fmt.Sprint("key", i)] = true
	}
	must.Succeed(t, c.Put(t.Context(), []driver.Row{rowWith("b", fields)}))
	selectedIDs(t, c, filter.And(filter.Eq("trust", "owner"), filter.Ge("memgate_rank", 1)))
	x := &c.index
	vector, label, rank := &x.vectors[0][0], x.columns[path{"", "trust"}], x.columns[path{"", "memgate_rank"}]

	if got := selectedIDs(t, c, filter.Missing("unused")); len(got) != 2 || len(x.columns) != 2 {
		t.Errorf("a key that no row has found %q, and left %d columns", got, len(x.columns))
	}
	for i := range 2 * maxColumns {
		if got := selectedIDs(t, c, filter.Eq(fmt.Sprint("key", i), true)); !slices.Equal(got, []string{"b"}) {
			t.Fatalf("key %d found %q", i, got)
		}
	}
	if vector != &x.vectors[0][0] || label != x.columns[path{"", "trust"}] || rank != x.columns[path{"", "memgate_rank"}] {
		t.Error("the vectors or the gate's columns were read again")
	}
	if len(x.columns) > maxColumns+3 {
		t.Errorf("there are %d columns", len(x.columns))
	}
}

func TestALoadOfColumnsHoldsUpNoSearchThatHasItsOwn(t *testing.T) {
	c, _ := filled(t, inMemory)
	selectedIDs(t, c, filter.Expr{})
	c.index.start(t.Context(), &c.index.columnLoad, func(ctx context.Context) error { <-ctx.Done(); return nil })

	rows := make([]driver.Row, 2*maxCatchUp) // which takes a load of rows
	for i := range rows {
		rows[i] = rowWith(fmt.Sprint(i), nil)
	}
	must.Succeed(t, c.Put(t.Context(), rows))
	if got := selectedIDs(t, c, filter.Expr{}); len(got) != len(rows)+1 {
		t.Errorf("found %d", len(got))
	}
}

func TestOnePassReadsEveryColumnThatIsWaitedFor(t *testing.T) {
	c, _ := filled(t, inMemory)
	selectedIDs(t, c, filter.Expr{})
	fields := map[string]any{}
	for i := range 2 * maxColumns {
		key := fmt.Sprint("key", i)
		fields[key] = true
		defer c.index.demand.hold(newSelection(filter.Missing(key), "").tests)()
	}
	must.Succeed(t, c.Put(t.Context(), []driver.Row{rowWith("b", fields)}))
	selectedIDs(t, c, filter.Missing("key0"))
	if len(c.index.columns) != len(fields) {
		t.Errorf("it read %d columns of %d", len(c.index.columns), len(fields))
	}
}

func TestANewColumnHasTheRowsThatChangedWhileItWasRead(t *testing.T) {
	c, _ := filled(t, inMemory)
	with := func(id, v string) driver.Row { return rowWith(id, map[string]any{"k": v}) }
	before := []driver.Row{with("kept", "old"), with("changed", "old"), with("gone", "old")}
	must.Succeed(t, c.Put(t.Context(), before))
	selectedIDs(t, c, filter.Expr{})

	defer c.index.demand.hold(newSelection(filter.Missing("k"), "").tests)()
	fresh := c.index.beginColumns()
	for _, row := range before {
		fresh.add(row.ID, row.Fields)
	}
	must.Succeed(t, c.Delete(t.Context(), []string{"gone"}))
	must.Succeed(t, c.Put(t.Context(), []driver.Row{with("changed", "new"), with("added", "new")}))
	selectedIDs(t, c, filter.Expr{})
	c.index.adopt(fresh)
	c.index.endColumns()

	for v, want := range map[string][]string{"old": {"kept"}, "new": {"added", "changed"}} {
		if got := selectedIDs(t, c, filter.Eq("k", v)); !slices.Equal(got, want) {
			t.Errorf("%s found %q, want %q", v, got, want)
		}
	}
}

func TestColumnsFollowRowsThatComeAndGo(t *testing.T) {
	c, _ := filled(t, inMemory)
	rng := rand.New(rand.NewPCG(1, 1))
	stored := map[string]map[string]any{"a": nil}
	for round := range 12 {
		var rows []driver.Row
		var gone []string
		for i, n := range rng.Perm(5 * blockSize)[:100] {
			id, fields := fmt.Sprint(n), map[string]any{fmt.Sprint("key", rng.IntN(6)): int64(rng.IntN(3))}
			if i < 30 {
				gone = append(gone, id)
				delete(stored, id)
			} else {
				rows, stored[id] = append(rows, rowWith(id, fields)), fields
			}
		}
		must.Succeed(t, errors.Join(c.Put(t.Context(), rows), c.Delete(t.Context(), gone)))
		e := filter.Or(filter.Ge(fmt.Sprint("key", round%6), 1), filter.Eq("key0", 0))
		var want []string
		for id, fields := range stored {
			if e.Match(fields) {
				want = append(want, id)
			}
		}
		slices.Sort(want)
		if got := selectedIDs(t, c, e); !slices.Equal(got, want) {
			t.Fatalf("round %d found %q, want %q", round, got, want)
		}
	}
}

func TestAFilterIsJudgedBeforeTheIndexIsLockedForIt(t *testing.T) {
	c, _ := filled(t, inMemory)
	e := filter.Ge(textField, 1)
	selectedIDs(t, c, e)
	tests := newSelection(e, "").tests
	must.Succeed(t, c.withIndex(t.Context(), needs{tests: tests}, func(x *contents) error {
		if got, want := len(tests[0].verdicts), len(x.column(tests[0].path).values); got != want {
			t.Errorf("%d values of %d have been judged", got, want)
		}
		return nil
	}, func(context.Context, *sql.Tx) error { return nil }))
}

func TestReadsForASubstringLeaveConnectionsToTheOthers(t *testing.T) {
	c, _ := filled(t, filepath.Join(t.TempDir(), "memory.db"))
	q := driver.Query{Contains: [][]string{{"x"}}, TextField: textField, Limit: 1}
	var group sync.WaitGroup
	reading, finish := make(chan struct{}), make(chan struct{})
	for range maxReaders / 2 {
		group.Go(func() {
			must.Succeed(t, c.readFor(t.Context(), q, func(context.Context, *sql.Tx) error { reading <- struct{}{}; <-finish; return nil }))
		})
		<-reading
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := c.Scan(ctx, q); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("one more did not wait: %v", err)
	}
	if got := selectedIDs(t, c, filter.Expr{}); len(got) != 1 {
		t.Errorf("a plain search found %q", got)
	}
	close(finish)
	group.Wait()
}
