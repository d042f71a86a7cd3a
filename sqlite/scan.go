package sqlite

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
)

// Scan returns the next rows that match the filter, in order of id.
func (c *collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	if q.Cursor != "" || q.Filter.IsZero() || q.Lookup != nil || !c.index.isLoaded() {
		return c.scanFile(ctx, q)
	}
	ids, err := c.selectInMemory(ctx, q)
	switch {
	case err != nil:
		return driver.Page{}, err
	case len(ids) > q.Limit: // to pass over the columns for each of many pages would take quadratic time
		return c.scanFile(ctx, q)
	}
	q.IDs = ids
	rows, err := c.Get(ctx, q)
	slices.SortFunc(rows, func(a, b driver.Row) int { return strings.Compare(a.ID, b.ID) })
	return driver.Page{Rows: rows, Done: err == nil}, err
}

// selectInMemory returns the ids that q's filter selects in the searches' index. It stops at one more than the limit.
func (c *collection) selectInMemory(ctx context.Context, q driver.Query) (ids []string, _ error) {
	selects := newSelection(q.Filter, q.Under)
	err := c.withIndex(ctx, needs{tests: selects.tests}, func(x *contents) error {
		ids = nil
		for slot, selected := range selects.slots(x) {
			if len(ids) > q.Limit {
				break
			}
			if selected {
				ids = append(ids, x.ids[slot])
			}
		}
		return nil
	}, func(context.Context, *sql.Tx) error { return nil })
	return ids, err
}

// scanFile reads the next rows from the file, and keeps those that match.
func (c *collection) scanFile(ctx context.Context, q driver.Query) (driver.Page, error) {
	page := driver.Page{Done: true}
	err := c.readFor(ctx, q, func(ctx context.Context, tx *sql.Tx) error {
		page = driver.Page{}
		read := 0
		indexed, args := lookup(q, []any{c.name, q.Cursor})
		test, args := contains(q, args)
		err := eachRow(ctx, tx, q.Vectors, `WHERE collection = ? AND id > ?`+indexed+test+hints(q.Filter)+` ORDER BY id LIMIT ?`, append(args, q.Limit),
			func(_ int64, row driver.Row) {
				read++
				page.Cursor = row.ID
				if q.Filter.Match(filtered(row, q.Under)) {
					page.Rows = append(page.Rows, row)
				}
			})
		page.Done = read < q.Limit
		return err
	})
	return page, err
}
