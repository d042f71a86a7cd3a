package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/memgate/memgate/driver"
)

var _ driver.Orderer = (*collection)(nil)

var plainPath = regexp.MustCompile(`^\w+(\.\w+)?$`)

// An orderIndex is an index of the file's rows, by collection and by one key. It is zero for a key that cannot have one.
type orderIndex struct{ name, expression string }

func indexOn(under, key string) orderIndex {
	path := strings.TrimPrefix(under+"."+key, ".")
	if !plainPath.MatchString(path) {
		return orderIndex{}
	}
	return orderIndex{"memgate_rows_by_" + path, fmt.Sprintf("(CASE WHEN json_valid(fields) THEN json_extract(fields, '$.%s') END)", path)}
}

// addOrderIndexes adds those that s asks for.
func (c *collection) addOrderIndexes(ctx context.Context, s driver.Schema) error {
	for _, f := range s.Fields {
		if !f.Ordered {
			continue
		}
		index := indexOn(s.Under, f.Name)
		if _, known := c.orderIndexes.Load(index); known || index.name == "" {
			continue
		}
		err := c.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `CREATE INDEX IF NOT EXISTS "`+index.name+`" ON memgate_rows (collection, `+index.expression+`)`)
			return err
		})
		if err != nil {
			return err
		}
		c.orderIndexes.Store(index, true)
	}
	return nil
}

// readBy is read, if the file has the index.
func (c *collection) readBy(ctx context.Context, index orderIndex, f work) error {
	return c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		switch found, err := hasTable(ctx, tx, index.name); {
		case err != nil:
			return err
		case !found:
			return errors.ErrUnsupported
		}
		return f(ctx, tx)
	})
}

// maxStride is the most rows that one statement of Ordered reads.
const maxStride = 4096

// Ordered reads rows by the key's index until enough of them match the filter.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	index := indexOn(q.Under, o.Key)
	low, high, direction := o.From, int64(driver.MaxOrder), "ASC"
	if o.Descending {
		low, high, direction = -driver.MaxOrder, o.From, "DESC"
	}
	test, args := contains(q, []any{c.name, low, high})
	clause := fmt.Sprintf(`WHERE collection = ? AND %s BETWEEN ? AND ?%s ORDER BY %[1]s %[3]s`, index.expression, test, direction)
	page := driver.Page{Done: true}
	err := c.readBy(ctx, index, func(ctx context.Context, tx *sql.Tx) error {
		page = driver.Page{}
		for read, stride := 0, q.Limit; len(page.Rows) < q.Limit && !page.Done; stride = min(2*stride, maxStride) {
			end := read + stride
			err := eachRow(ctx, tx, q.Vectors, fmt.Sprintf("%s LIMIT %d OFFSET %d", clause, stride, read), args, func(_ int64, row driver.Row) {
				read++
				if len(page.Rows) < q.Limit && q.Filter.Match(filtered(row, q.Under)) {
					page.Rows = append(page.Rows, row)
				}
			})
			if err != nil {
				return err
			}
			page.Done = read < end && len(page.Rows) < q.Limit
		}
		return nil
	})
	return page, err
}

// Lacks looks in the key's index.
func (c *collection) Lacks(ctx context.Context, under, key string) (lacks bool, err error) {
	index := indexOn(under, key)
	err = c.readBy(ctx, index, func(ctx context.Context, tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM memgate_rows WHERE collection = ? AND `+index.expression+` IS NULL)`, c.name).Scan(&lacks)
	})
	return lacks, err
}
