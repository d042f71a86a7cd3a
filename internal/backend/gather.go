package backend

import (
	"context"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// Gather fills a page of limit rows from a read that filters afterwards. next returns those that
// pass of the next n rows, in order, and says whether they were the last. It is never asked for more than most.
func Gather(limit, most int, next func(n int) (rows []driver.Row, done bool, err error)) (driver.Page, error) {
	var page driver.Page
	for read := 0; len(page.Rows) < limit && !page.Done; {
		room := limit - len(page.Rows)
		n := min(max(room, read-len(page.Rows)), most) // it grows with the rows that have been dropped
		read += n
		rows, done, err := next(n)
		if err != nil {
			return driver.Page{}, err
		}
		page.Rows = append(page.Rows, rows[:min(len(rows), room)]...)
		page.Done = done && len(rows) <= room
	}
	return page, nil
}

// ScanAfter answers a [driver.Order] for lacking rows, if the cursor of c's Scan is the id at which, or after which, it
// goes on. inOrder, unless it is nil, puts the rows of one of the scan's pages in the scan's order.
func ScanAfter(ctx context.Context, c driver.Collection, q driver.Query, o driver.Order, inOrder func(a, b driver.Row) int) (driver.Page, error) {
	q.Filter = filter.And(o.Range(), q.Filter)
	after := q.Cursor
	page, err := Gather(q.Limit, defaultBatch, func(n int) ([]driver.Row, bool, error) {
		q.Limit = n + 1 // for the cursor's own row
		part, err := c.Scan(ctx, q)
		q.Cursor = part.Cursor
		if inOrder != nil {
			slices.SortFunc(part.Rows, inOrder)
		}
		return slices.DeleteFunc(part.Rows, func(row driver.Row) bool { return row.ID == after }), part.Done, err
	})
	return WithCursors(page, ""), err
}

// WithCursors gives each of a page's rows a cursor, which is its id after prefix.
func WithCursors(page driver.Page, prefix string) driver.Page {
	page.Cursors = make([]string, len(page.Rows))
	for i, row := range page.Rows {
		page.Cursors[i] = prefix + row.ID
	}
	return page
}

// ByID compares rows by the bytes of their ids.
func ByID(a, b driver.Row) int { return strings.Compare(a.ID, b.ID) }
