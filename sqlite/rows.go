package sqlite

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// rowsPerStatement spreads the cost of a statement over several rows. The driver
// is slow to bind many more arguments than these have.
const rowsPerStatement = 64

var _ driver.Swapper = (*collection)(nil)

// Put replaces or adds rows in one transaction.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	if err := c.create(ctx); err != nil {
		return err
	}
	return c.write(ctx, func(ctx context.Context, tx *sql.Tx) error { return c.store(ctx, tx, rows) })
}

// Swap stores and deletes rows in one transaction, if they are all as they were read.
func (c *collection) Swap(ctx context.Context, swaps []driver.Swap) error {
	var (
		rows          []driver.Row
		checked, gone []string
		expectsRows   bool
	)
	for _, s := range swaps {
		row := s.Row
		if !row.Fresh {
			checked = append(checked, row.ID)
			expectsRows = expectsRows || s.Was != nil
		}
		if s.Delete {
			gone = append(gone, row.ID)
		} else {
			row.Fresh = row.Fresh || s.Was == nil // once checked, there is nothing to replace
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		if err := c.create(ctx); err != nil {
			return err
		}
	}
	write := c.write
	if len(gone) > 0 {
		write = c.erase
	}
	ran := false
	err := write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		ran = true
		stored, err := c.stored(ctx, tx, checked)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(swaps, func(s driver.Swap) bool { return !s.Row.Fresh && !stored[s.Row.ID].is(s.Was) }) {
			return driver.ErrChanged
		}
		if err := c.remove(ctx, tx, gone); err != nil {
			return err
		}
		return c.store(ctx, tx, rows)
	})
	if err == nil && !ran && expectsRows { // there are no tables
		return driver.ErrChanged
	}
	return err
}

// stored returns the rows with these ids that exist.
func (c *collection) stored(ctx context.Context, tx *sql.Tx, ids []string) (map[string]*encoded, error) {
	found := map[string]*encoded{}
	for batch := range slices.Chunk(ids, rowsPerStatement) {
		list, args := placeholders([]any{c.name}, batch)
		err := eachEncoded(ctx, tx, false, `WHERE collection = ? AND id IN `+list, args, func(_ int64, id string, e encoded, _ []byte) {
			e.rest = slices.Clone(e.rest)
			found[id] = &e
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *collection) store(ctx context.Context, tx *sql.Tx, rows []driver.Row) error {
	if err := c.fixDimension(ctx, tx, rows); err != nil {
		return err
	}
	for batch := range slices.Chunk(rows, rowsPerStatement) {
		if err := c.replace(ctx, tx, batch); err != nil {
			return err
		}
	}
	return c.db.storeTermsAfter(ctx, tx, rows)
}

// replace gives a row with another text a new n, so a search never gives it the
// old one's score. One with the same text is updated where it is, which saves
// splitting it into terms again.
func (c *collection) replace(ctx context.Context, tx *sql.Tx, rows []driver.Row) error {
	var (
		ids, old []string
		args     []any
	)
	for _, row := range rows {
		if !row.Fresh {
			ids = append(ids, row.ID)
		}
	}
	stored, err := c.stored(ctx, tx, ids)
	if err != nil {
		return err
	}
	var update *sql.Stmt // it ends with the transaction
	for _, row := range rows {
		text, fields, err := encodeFields(row.Fields)
		if err != nil {
			return err
		}
		was := stored[row.ID]
		if was == nil || text.String == "" || was.text != text {
			args = append(args, c.name, row.ID, text, fields, encodeVector(row.Vector))
			if was != nil {
				old = append(old, row.ID)
			}
			continue
		}
		if update == nil {
			update, err = tx.PrepareContext(ctx, `UPDATE memgate_rows SET fields = ?, vector = ? WHERE collection = ? AND id = ?`)
			if err != nil {
				return err
			}
		}
		if _, err := update.ExecContext(ctx, fields, encodeVector(row.Vector), c.name, row.ID); err != nil {
			return err
		}
	}
	if err := c.remove(ctx, tx, old); err != nil {
		return err
	}
	return insert(ctx, tx, `memgate_rows (collection, id, text, fields, vector)`, 5, args)
}

// insert adds to a table one row for every width of args.
func insert(ctx context.Context, tx *sql.Tx, table string, width int, args []any) error {
	if len(args) == 0 {
		return nil
	}
	row := "(?" + strings.Repeat(",?", width-1) + ")"
	_, err := tx.ExecContext(ctx, `INSERT INTO `+table+` VALUES `+row+strings.Repeat(","+row, len(args)/width-1), args...) //nolint:gosec // placeholders
	return err
}

// fixDimension holds rows to the dimension of the collection's first vector.
func (c *collection) fixDimension(ctx context.Context, tx *sql.Tx, rows []driver.Row) error {
	dimension, err := c.dimension(ctx, tx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		n := len(row.Vector)
		if n == 0 || n == dimension {
			continue
		}
		if dimension != 0 {
			return wrongDimension(n, dimension)
		}
		dimension = n
		if err := c.setDimension(ctx, tx, n); err != nil {
			return err
		}
	}
	return nil
}

func wrongDimension(got, want int) error {
	return backend.Invalid("the vector has dimension %d, not %d", got, want)
}

// Delete removes rows in one transaction, and erases them from the files.
func (c *collection) Delete(ctx context.Context, ids []string) error {
	return c.erase(ctx, func(ctx context.Context, tx *sql.Tx) error { return c.remove(ctx, tx, ids) })
}

func (c *collection) remove(ctx context.Context, tx *sql.Tx, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	list, args := placeholders([]any{c.name}, ids)
	_, err := tx.ExecContext(ctx, `DELETE FROM memgate_rows WHERE collection = ? AND id IN `+list, args...) //nolint:gosec // placeholders
	return err
}

// Get returns the rows named by q.IDs that match the filter.
func (c *collection) Get(ctx context.Context, q driver.Query) (rows []driver.Row, err error) {
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		rows = nil
		list, args := placeholders([]any{c.name}, q.IDs)
		return eachRow(ctx, tx, q.Vectors, `WHERE collection = ? AND id IN `+list, args, func(_ int64, row driver.Row) {
			if q.Filter.Match(filtered(row, q.Under)) {
				rows = append(rows, row)
			}
		})
	})
	return rows, err
}

// placeholders returns an SQL list for values, and args with values appended.
func placeholders[T string | int64](args []any, values []T) (string, []any) {
	for _, v := range values {
		args = append(args, v)
	}
	return "(" + strings.TrimSuffix(strings.Repeat("?,", len(values)), ",") + ")", args
}
