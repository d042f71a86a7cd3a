package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

var _ driver.Orderer = (*collection)(nil)

var plainPath = regexp.MustCompile(`^\w+(\.\w+)?$`)

// A keyIndex is an index of the file's rows, by collection and by one key. It is zero for a key that cannot have one.
type keyIndex struct{ name, expression string }

func indexOn(under, key string) keyIndex {
	path := strings.TrimPrefix(under+"."+key, ".")
	if !plainPath.MatchString(path) {
		return keyIndex{}
	}
	return keyIndex{"memgate_rows_by_" + path, fmt.Sprintf("(CASE WHEN json_valid(fields) THEN json_extract(fields, '$.%s') END)", path)}
}

// addOrderIndexes adds those that s asks for.
func (c *collection) addOrderIndexes(ctx context.Context, s driver.Schema) error {
	for _, f := range s.Fields {
		if !f.Ordered {
			continue
		}
		index := indexOn(s.Under, f.Name)
		if err := c.addIndex(ctx, index, `(collection, `+index.expression+`)`); err != nil {
			return err
		}
	}
	return nil
}

// check returns [errors.ErrUnsupported] unless the file has the index.
func (index keyIndex) check(ctx context.Context, tx *sql.Tx) error {
	found, err := hasTable(ctx, tx, index.name)
	if err == nil && !found {
		return errors.ErrUnsupported
	}
	return err
}

// Ordered reads rows by the key's index until enough of them match the filter. Each stride is a
// transaction of its own, so a filter that few rows match does not keep a connection from other reads.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if o.Lacking {
		return backend.ScanAfter(ctx, c, q, o, nil)
	}
	index := indexOn(q.Under, o.Key)
	at := place{value: o.From}
	return backend.Gather(q.Limit, rowsPerRead, func(n int) ([]driver.Row, bool, error) {
		s := stride{done: true}
		err := c.readFor(ctx, q, func(ctx context.Context, tx *sql.Tx) (err error) {
			s, err = c.readStride(ctx, tx, q, index, o.Descending, at, n)
			return err
		})
		at = s.end
		return s.rows, s.done, err
	})
}

// A place in an index is after the row n that has a value, or before all that have it if n is 0.
type place struct {
	value any // an int64 or a float64, as SQLite has it
	n     int64
}

// A stride is what one transaction of Ordered finds.
type stride struct {
	rows []driver.Row // that match the filter
	end  place
	done bool
}

func (c *collection) readStride(ctx context.Context, tx *sql.Tx, q driver.Query, index keyIndex, descending bool, from place, limit int) (s stride, _ error) {
	if err := index.check(ctx, tx); err != nil {
		return s, err
	}
	bounds, beyond, direction := []any{from.value, int64(driver.MaxOrder)}, ">", "ASC"
	if descending {
		bounds, beyond, direction = []any{int64(-driver.MaxOrder), from.value}, "<", "DESC"
	}
	test, args := contains(q, slices.Concat([]any{c.name}, bounds, []any{from.n, from.value, from.n}))
	clause := fmt.Sprintf(`WHERE collection = ? AND %[1]s BETWEEN ? AND ? AND (? = 0 OR %[1]s != ? OR n %[2]s ?)%[3]s ORDER BY %[1]s %[4]s, n %[4]s LIMIT %[5]d`,
		index.expression, beyond, test+hints(q.Filter), direction, limit)
	read := 0
	err := eachRow(ctx, tx, q.Vectors, clause, args, func(n int64, row driver.Row) {
		read++
		s.end.n = n
		if q.Filter.Match(filtered(row, q.Under)) {
			s.rows = append(s.rows, row)
		}
	})
	s.done = read < limit
	if err != nil || s.done {
		return s, err
	}
	err = tx.QueryRowContext(ctx, `SELECT `+index.expression+` FROM memgate_rows WHERE n = ?`, s.end.n).Scan(&s.end.value)
	return s, err
}

// Lacks looks in the key's index.
func (c *collection) Lacks(ctx context.Context, under, key string) (lacks bool, err error) {
	index := indexOn(under, key)
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := index.check(ctx, tx); err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM memgate_rows WHERE collection = ? AND `+index.expression+` IS NULL)`, c.name).Scan(&lacks)
	})
	return lacks, err
}
