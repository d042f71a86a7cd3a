package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// faults breaks the sentences of package driver, in their order, and names a case that must notice.
var faults = map[string]struct {
	driver broken
	fails  string
}{
	"Open writes a row": {broken{open: func(ctx context.Context, c collection, _ *driver.Info) error {
		return c.Put(ctx, rows{{ID: "marker"}})
	}}, "driver/describe"},
	"a missing collection is an error": {broken{get: func(ctx context.Context, c collection, q driver.Query) (rows, error) {
		if d, _ := c.Describe(ctx); !d.Exists {
			return nil, errors.New("no such table")
		}
		return c.Get(ctx, q)
	}}, "driver/missing-reads-as-empty"},
	"has one connection":  {oneConnection(), "driver/concurrent-reads"},
	"sorts the ids":       {broken{delete: given(collection.Delete, func(ids []string) []string { slices.Sort(ids); return ids })}, "driver/arguments-stay"},
	"scales the query":    {broken{query: func(q *driver.Query) { clear(q.Vector[:min(len(q.Vector), 1)]); copy(q.Vector, []float32{1}) }}, "driver/arguments-stay"},
	"returns its own map": {broken{page: sharingFields()}, "driver/reads-see-writes"},
	"deletes later":       {broken{delete: later()}, "driver/reads-see-writes"},
	"Get hides errors":    {broken{get: orNothing(collection.Get, nil)}, "driver/errors"},
	"Scan hides errors":   {broken{scan: orNothing(collection.Scan, driver.Page{Done: true})}, "driver/errors"},
	"Search hides errors": {broken{search: orNothing(collection.Search, driver.Page{Done: true})}, "driver/errors"},
	"Patch hides errors":  {broken{patch: silently(collection.Patch)}, "driver/errors"},
	"Delete hides errors": {broken{delete: silently(collection.Delete)}, "driver/errors"},

	"Prepare needs a dimension": {broken{prepare: func(ctx context.Context, c collection, s driver.Schema) error {
		if s.Dimension == 0 {
			return errors.New("no dimension")
		}
		return c.Prepare(ctx, s)
	}}, "driver/missing-reads-as-empty"},
	"Reindex empties the collection": {broken{prepare: func(ctx context.Context, c collection, s driver.Schema) error {
		if page, _ := c.Scan(ctx, driver.Query{Limit: 1}); s.Reindex && len(page.Rows) > 0 {
			return c.Delete(ctx, []string{page.Rows[0].ID})
		}
		return c.Prepare(ctx, s)
	}}, "driver/reads-see-writes"},
	"merges on write":       {broken{put: merge}, "driver/put-replaces"},
	"deletes and then puts": {broken{put: deleteFirst}, "driver/concurrent-reads"},
	"takes any dimension":   {broken{put: silently(collection.Put)}, "driver/wrong-dimension"},
	"patch replaces":        {broken{patch: func(ctx context.Context, c collection, r rows) error { return c.Put(ctx, r) }}, "driver/patch-keeps-the-rest"},
	"patch removes nothing": {broken{patch: each(collection.Patch, func(row *driver.Row) {
		row.Fields = changed(row.Fields, func(_ string, v any) any { return v })
	})}, "driver/patch-keeps-the-rest"},
	"patches a field at a time":   {broken{patch: fieldByField}, "driver/concurrent-reads"},
	"patch reads and then writes": {broken{patch: readThenWrite}, "driver/patch-undoes-no-delete"},
	"gives all rows one patch": {broken{patch: func(ctx context.Context, c collection, r rows) error {
		return each(collection.Patch, func(row *driver.Row) { row.Fields = r[0].Fields })(ctx, c, r)
	}}, "driver/largest-batches"},
	"Get ignores the ids": {broken{get: func(ctx context.Context, c collection, q driver.Query) (rows, error) {
		page, err := c.Scan(ctx, driver.Query{Limit: 100, Vectors: q.Vectors})
		return page.Rows, err
	}}, "driver/reads-see-writes"},
	"wrong order":             {broken{page: func(p *driver.Page) { slices.Reverse(p.Rows) }}, "driver/nearest-first"},
	"filters after the fetch": {broken{search: filterAfter}, "10-no-starvation/flood-of-low-labels"},
	"ignores the limit":       {broken{query: func(q *driver.Query) { q.Limit = 100 }}, "driver/scan-returns-each-once"},
	"pages by offset":         {broken{scan: byOffset}, "driver/scan-returns-each-once"},
	"a missing row fails Delete": {broken{delete: func(ctx context.Context, c collection, ids []string) error {
		if found, _ := c.Get(ctx, driver.Query{IDs: ids}); len(found) < len(ids) {
			return errors.New("not found")
		}
		return c.Delete(ctx, ids)
	}}, "driver/put-replaces"},

	"integers become floats": {broken{put: storing(func(_ string, v any) any {
		if n, ok := v.(int64); ok {
			return float64(n)
		}
		return v
	})}, "driver/reads-see-writes"},
	"whole floats become integers": {broken{put: storing(func(_ string, v any) any {
		if f, ok := v.(float64); ok && f == float64(int64(f)) {
			return int64(f)
		}
		return v
	})}, "driver/values-keep-their-types"},
	"drops metadata": {broken{put: storing(func(key string, v any) any { return map[bool]any{false: v}[key == "shared"] })}, "18-round-trip/metadata"},
	"trims text": {broken{put: storing(func(_ string, v any) any {
		if text, ok := v.(string); ok {
			return strings.TrimSpace(text)
		}
		return v
	})}, "18-round-trip/text"},
	"only Get has vectors": {broken{query: func(q *driver.Query) { q.Vectors = q.Vectors && q.IDs != nil }}, "driver/reads-see-writes"},

	"ignores the filter": {broken{leaf: func(filter.Leaf) filter.Expr { return filter.And() }}, "09-native-then-judged/native"},
	"deny-list only":     {broken{leaf: func(filter.Leaf) filter.Expr { return filter.Not(filter.Eq("trust", "untrusted")) }}, "10-no-starvation/flood-of-low-labels"},
	"ignores authors":    {broken{leaf: when(func(l filter.Leaf) bool { return l.Key == "memgate_author" }, filter.And())}, "10-no-starvation/flood-of-authors"},
	"hides legacy":       {broken{leaf: when(func(l filter.Leaf) bool { return l.Op == filter.OpMissing }, filter.Or())}, "02-legacy/no-label"},
	"negation needs the key": {broken{leaf: func(l filter.Leaf) filter.Expr {
		return when(func(l filter.Leaf) bool { return l.Not }, filter.And(l.Expr(), filter.Not(filter.Missing(l.Key))))(l)
	}}, "driver/filters-never-select-less"},
	"ignores Under":           {broken{query: func(q *driver.Query) { q.Under = "" }}, "driver/under"},
	"ignores the words":       {broken{query: func(q *driver.Query) { q.Text = "parking" }}, "driver/keywords"},
	"always says it is done":  {broken{page: func(p *driver.Page) { p.Done = true }}, "10-no-starvation/flood-past-the-bound"},
	"has no cursor":           {broken{page: func(p *driver.Page) { p.Cursor = "" }}, "driver/scan-returns-each-once"},
	"wrong metric":            {broken{page: func(p *driver.Page) { p.Metric = driver.OneMinus }}, "driver/nearest-first"},
	"says vectors are absent": {broken{page: func(p *driver.Page) { p.Vectorless = true }}, "driver/reads-see-writes"},
	"panics":                  {broken{page: func(*driver.Page) { panic("oops") }}, "06-opt-in/provenance"},

	"keeps 512 values":  {broken{leaf: func(l filter.Leaf) filter.Expr { l.Values = first512(l.Values); return l.Expr() }}, "driver/longest-lists"},
	"keeps 512 authors": {broken{leaf: first512Authors}, "driver/longest-lists"},
	"patches 512 rows":  {broken{patch: given(collection.Patch, first512)}, "driver/largest-batches"},
	"puts 512 rows":     {broken{put: given(collection.Put, first512)}, "driver/largest-batches"},
	"deletes 512 rows":  {broken{delete: given(collection.Delete, first512)}, "driver/largest-batches"},
	"swaps 512 rows":    {broken{swap: given(collection.Swap, first512)}, "driver/largest-batches"},
	"PatchIf takes 512": {broken{patchIf: given(collection.PatchIf, first512)}, "driver/largest-batches"},
	"sets 512 vectors":  {broken{vectors: given(collection.PatchVectors, first512)}, "driver/largest-batches"},
	"gets 512 rows":     {broken{query: func(q *driver.Query) { q.IDs = first512(q.IDs) }}, "driver/largest-batches"},
	"scans 512 rows":    {broken{scan: short(collection.Scan, 512)}, "driver/largest-batches"},
	"finds 5,000 rows":  {broken{search: short(collection.Search, 5000)}, "10-no-starvation/flood-past-the-bound"},

	"wrong dimension in Info": {broken{open: func(_ context.Context, _ collection, info *driver.Info) error { info.Dimension = 3; return nil }}, "driver/reads-see-writes"},
	"ValidID refuses UUIDs": {broken{open: func(_ context.Context, _ collection, info *driver.Info) error {
		info.ValidID = func(id string) bool { return len(id) < 30 }
		return nil
	}}, "driver/ids"},
	"folds the case of ids": {broken{put: each(collection.Put, func(row *driver.Row) { row.ID = strings.ToLower(row.ID) })}, "driver/ids"},
	"keeps text elsewhere":  {broken{open: func(_ context.Context, _ collection, info *driver.Info) error { info.Layout.Text = "body"; return nil }}, "driver/harness"},

	"explains nothing": {broken{explain: func(context.Context, collection, driver.Query) (string, error) { return "a filter", nil }}, "driver/explain"},
	"always exists":    {broken{described: func(d *driver.Description) { d.Exists = true }}, "driver/describe"},
	"unknown distance": {broken{described: func(d *driver.Description) { d.Distance = strings.ToUpper(d.Distance) }}, "driver/describe"},
	"lists nothing":    {broken{unlisted: true}, "driver/describe"},
	"Rank returns rows": {broken{rank: func(ctx context.Context, c collection, q driver.Query, _ filter.Expr) (driver.Page, error) {
		return c.Search(ctx, q)
	}}, "driver/rank"},
	"Rank ignores the corpus": {broken{rank: func(ctx context.Context, c collection, q driver.Query, _ filter.Expr) (driver.Page, error) {
		return c.Rank(ctx, q, filter.Expr{})
	}}, "10-no-starvation/keyword-statistics"},
	"swaps whatever is there": {broken{swap: func(ctx context.Context, c collection, s []driver.Swap) error {
		return c.Put(ctx, rows{s[len(s)-1].Row})
	}}, "driver/swap"},
	"swaps one at a time": {broken{swap: func(ctx context.Context, c collection, s []driver.Swap) error {
		return errors.Join(c.Swap(ctx, s[:1]), c.Swap(ctx, s[1:]))
	}}, "driver/swap"},
	"skips a swap in silence": {broken{swap: func(ctx context.Context, c collection, s []driver.Swap) error {
		if err := swapEach(ctx, c, s); backend.Skipped(err) == nil {
			return err
		}
		return nil
	}}, "driver/swap"},
	"says it skipped every swap": {broken{swap: func(ctx context.Context, c collection, s []driver.Swap) error {
		if err := swapEach(ctx, c, s); backend.Skipped(err) == nil {
			return err
		}
		return &driver.PartialError{Skipped: []string{s[0].Row.ID, s[1].Row.ID}}
	}}, "driver/swap"},
	"drops a row that is not absent": {broken{put: func(ctx context.Context, c collection, r rows) error {
		taken := func(row driver.Row) bool {
			found, _ := c.Get(ctx, driver.Query{IDs: []string{row.ID}})
			return row.Absent && len(found) > 0
		}
		return c.Put(ctx, slices.DeleteFunc(slices.Clone(r), taken))
	}}, "driver/put-absent"},
	"a swap never deletes": {broken{swap: each(collection.Swap, func(s *driver.Swap) { s.Delete = false })}, "driver/swap"},
	"a vector replaces its row": {broken{vectors: func(ctx context.Context, c collection, s []driver.Swap) error {
		return c.Put(ctx, rows{s[0].Row})
	}}, "driver/patch-vectors"},
	"PatchIf compares nothing": {broken{patchIf: func(ctx context.Context, c collection, p []driver.Patch) error {
		return c.Patch(ctx, rows{{ID: p[0].ID, Fields: p[0].Fields}})
	}}, "driver/patch-if"},
	"PatchIf ignores Under": {broken{patchIf: each(collection.PatchIf, func(p *driver.Patch) { p.Under = "" })}, "driver/patch-if"},
}

func TestBrokenDriversFail(t *testing.T) {
	sound := map[string]bool{}
	for fault, test := range faults {
		t.Run(fault, func(t *testing.T) {
			c := named(t, test.fails)
			if _, err := c.Check(t.Context(), brokenHarness(test.driver)); err == nil || !strings.HasPrefix(err.Error(), test.fails) {
				t.Errorf("got %v, want %s to fail", err, test.fails)
			}
			if !sound[c.Name] {
				if _, err := c.Check(t.Context(), brokenHarness(broken{})); err != nil {
					t.Errorf("it fails without the fault too: %v", err)
				}
				sound[c.Name] = true
			}
		})
	}
}

func oneConnection() broken {
	var connection sync.Mutex
	use := func(f func() error) error {
		if !connection.TryLock() {
			return errors.New("the connection is busy")
		}
		defer connection.Unlock()
		time.Sleep(time.Millisecond)
		return f()
	}
	return broken{
		put: func(ctx context.Context, c collection, r rows) error {
			return use(func() error { return c.Put(ctx, r) })
		},
		get: func(ctx context.Context, c collection, q driver.Query) (found rows, _ error) {
			err := use(func() (err error) { found, err = c.Get(ctx, q); return err })
			return found, err
		},
	}
}

// sharingFields answers from a cache of the rows that it has returned.
func sharingFields() func(*driver.Page) {
	cache := map[string]map[string]any{}
	return func(p *driver.Page) {
		for i, row := range p.Rows {
			key := fmt.Sprint(row.Fields)
			if cache[key] == nil {
				cache[key] = row.Fields
			}
			p.Rows[i].Fields = cache[key]
		}
	}
}

// later makes each delete when the next one comes.
func later() write[[]string] {
	var waiting []string
	return given(collection.Delete, func(ids []string) (now []string) {
		now, waiting = waiting, slices.Clone(ids)
		return now
	})
}

func merge(ctx context.Context, c collection, r rows) error {
	return each(collection.Put, func(row *driver.Row) {
		if old, _ := c.Get(ctx, driver.Query{IDs: []string{row.ID}}); len(old) > 0 {
			maps.Copy(old[0].Fields, row.Fields)
			row.Fields = old[0].Fields
		}
	})(ctx, c, r)
}

func deleteFirst(ctx context.Context, c collection, r rows) error {
	err := c.Delete(ctx, []string{r[0].ID})
	time.Sleep(time.Millisecond)
	return errors.Join(err, c.Put(ctx, r))
}

func fieldByField(ctx context.Context, c collection, r rows) (err error) {
	for key, v := range r[0].Fields {
		err = errors.Join(err, c.Patch(ctx, rows{{ID: r[0].ID, Fields: map[string]any{key: v}}}))
		time.Sleep(time.Millisecond)
	}
	return err
}

// readThenWrite is a Patch that is right as long as nobody else writes.
func readThenWrite(ctx context.Context, c collection, r rows) error {
	for _, patch := range r {
		found, err := c.Get(ctx, driver.Query{IDs: []string{patch.ID}, Vectors: true})
		if err == nil && len(found) == 1 {
			found[0].Fields = backend.Patched(driver.Patch{Fields: patch.Fields}, found[0].Fields)
			err = c.Put(ctx, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func filterAfter(ctx context.Context, c collection, q driver.Query) (driver.Page, error) {
	page, err := c.Search(ctx, driver.Query{Vector: q.Vector, Limit: 10 * q.Limit})
	page.Rows = slices.DeleteFunc(page.Rows, func(row driver.Row) bool { return !q.Filter.Match(row.Fields) })
	page.Rows, page.Done = page.Rows[:min(len(page.Rows), q.Limit)], len(page.Rows) < q.Limit
	return page, err
}

func byOffset(ctx context.Context, c collection, q driver.Query) (driver.Page, error) {
	offset, _ := strconv.Atoi(q.Cursor)
	end := offset + q.Limit
	q.Limit, q.Cursor = end, ""
	page, err := c.Scan(ctx, q)
	page.Rows, page.Cursor = page.Rows[min(offset, len(page.Rows)):], strconv.Itoa(end)
	return page, err
}

// short returns at most n rows, and takes a short page for the end.
func short(method func(collection, context.Context, driver.Query) (driver.Page, error), n int) read[driver.Page] {
	return func(ctx context.Context, c collection, q driver.Query) (driver.Page, error) {
		page, err := method(c, ctx, q)
		page.Rows = page.Rows[:min(len(page.Rows), n)]
		page.Done = len(page.Rows) < q.Limit
		return page, err
	}
}

func first512Authors(l filter.Leaf) filter.Expr {
	if l.Key == "memgate_author" {
		l.Values = first512(l.Values)
	}
	return l.Expr()
}
