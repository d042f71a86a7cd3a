package sqlite

import (
	"context"
	"database/sql"

	"github.com/memgate/memgate/driver"
)

// addLookupIndexes adds those that s asks for. Each has only the rows that have its key.
func (c *collection) addLookupIndexes(ctx context.Context, s driver.Schema) error {
	for _, f := range s.Fields {
		if f.Lookup {
			index := indexOn(s.Under, f.Name)
			if err := c.addIndex(ctx, index, `(collection, `+index.expression+`, id) WHERE `+index.expression+` IS NOT NULL`); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookup returns the condition by which such an index can serve q, if any, and args with its value.
func lookup(q driver.Query, args []any) (string, []any) {
	if q.Lookup == nil || !plainPath.MatchString(q.Lookup.Field) {
		return "", args
	}
	return " AND " + indexOn("", q.Lookup.Field).expression + " = ?", append(args, q.Lookup.Value)
}

// addIndex creates an index of the rows, unless the file has it.
func (c *collection) addIndex(ctx context.Context, index keyIndex, definition string) error {
	if _, known := c.keyIndexes.Load(index); known || index.name == "" {
		return nil
	}
	err := c.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `CREATE INDEX IF NOT EXISTS "`+index.name+`" ON memgate_rows `+definition)
		return err
	})
	if err == nil {
		c.keyIndexes.Store(index, true)
	}
	return err
}
