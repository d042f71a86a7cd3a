package conformance

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
)

// prepared returns a new collection that can hold the fields a, b and n.
func (r *run) prepared() (_ *backend.Collection, name string) {
	name = r.collection()
	c := r.raw(name)
	r.prepare(c)
	r.prepare(c)
	return c, name
}

func (r *run) prepare(c *backend.Collection) { r.must(c.Prepare(r.ctx, schemaOf(c))) }

func schemaOf(c *backend.Collection) driver.Schema {
	return driver.Schema{Dimension: dimension, Text: c.Info.Layout.Text, Fields: []driver.Field{
		{Name: "a", Index: true}, {Name: "b"}, {Name: "n", Kind: driver.Int, Index: true},
	}}
}

func rowID(i int) string { return uuid.Named(fmt.Sprint("row ", i)) }

func (r *run) row(i int, fields map[string]any) driver.Row {
	return driver.Row{ID: rowID(i), Fields: fields, Vector: r.vector()}
}

func idsOf(rows []driver.Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

func (r *run) scan(c *backend.Collection, q driver.Query) (rows []driver.Row) {
	for page, err := range c.Pages(r.ctx, q) {
		r.must(err)
		rows = append(rows, page...)
	}
	return rows
}

// holds checks the rows that c has among the first ten ids.
func (r *run) holds(c *backend.Collection, want ...driver.Row) {
	ids := make([]string, 10)
	for i := range ids {
		ids[i] = rowID(i)
	}
	rows, err := c.Get(r.ctx, driver.Query{IDs: ids, Vectors: true})
	r.must(err)
	r.sameRows("Get", rows, want)
}

// sameRows ends the case unless a call returned want, in any order. It then
// spoils what was returned, which belongs to the caller.
func (r *run) sameRows(call string, got, want []driver.Row) {
	byID, wrong := map[string]driver.Row{}, []driver.Row{}
	for _, row := range got {
		byID[row.ID] = row
	}
	for _, row := range want {
		if found := byID[row.ID]; !reflect.DeepEqual(found.Fields, row.Fields) || !near(found.Vector, row.Vector) {
			wrong = append(wrong, row)
		}
	}
	switch {
	case len(got) != len(want):
		r.must(fmt.Errorf("%s returned %s\n  want %s", call, briefRows(got), briefRows(want)))
	case len(wrong) > 0:
		found := byID[wrong[0].ID]
		r.must(fmt.Errorf("%s returned %d of %d rows wrong, such as %q\n  got  %s and the vector %.3f\n  want %s and the vector %.3f",
			call, len(wrong), len(want), wrong[0].ID, withTypes(found.Fields), found.Vector, withTypes(wrong[0].Fields), wrong[0].Vector))
	}
	for _, row := range got {
		clear(row.Fields)
		clear(row.Vector)
	}
}

// everyRead returns the answers of Get, for ids, and of Scan and Search, to one query.
func (r *run) everyRead(c *backend.Collection, q driver.Query, ids []string) []answer {
	scanned := r.scan(c, q)
	search := q
	search.Vector, search.Limit, q.IDs = query, len(ids)+5, ids
	page, err := c.Search(r.ctx, search)
	r.must(err)
	r.check(!page.Vectorless, "Search set Page.Vectorless, but every row has a vector")
	got, err := c.Get(r.ctx, q)
	r.must(err)
	return []answer{{"Get", got}, {"Scan", scanned}, {"Search", page.Rows}}
}

type answer struct {
	call string
	rows []driver.Row
}

// selects checks that no read loses one of rows, which all match q's filter.
func (r *run) selects(c *backend.Collection, q driver.Query, rows []driver.Row) {
	ids := idsOf(rows)
	for _, a := range r.everyRead(c, q, ids) {
		lost := backend.Missed(a.rows, ids)
		if len(lost) == 0 || a.call == "Search" && len(rows) >= minBatch && len(lost) <= maxUnreachable {
			continue
		}
		r.must(fmt.Errorf("%s returned %d rows, want all %d that match %s\n  it lost %s", a.call, len(a.rows), len(rows), briefFilter(q.Filter),
			briefRows(slices.DeleteFunc(slices.Clone(rows), func(row driver.Row) bool { return !slices.Contains(lost, row.ID) }))))
	}
}
