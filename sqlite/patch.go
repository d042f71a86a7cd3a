package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"maps"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

var _ driver.Patcher = (*collection)(nil)

// Patch sets fields of the rows that exist, in one transaction.
func (c *collection) Patch(ctx context.Context, rows []driver.Row) error {
	patches := make([]driver.Patch, len(rows))
	for i, row := range rows {
		patches[i] = driver.Patch{ID: row.ID, Fields: row.Fields}
	}
	return c.patch(ctx, patches, false)
}

// PatchIf sets fields of the rows that are as they were read, in one transaction.
func (c *collection) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return c.patch(ctx, patches, true)
}

func (c *collection) patch(ctx context.Context, patches []driver.Patch, ifUnchanged bool) error {
	ids := make([]string, len(patches))
	for i, p := range patches {
		ids[i] = p.ID
	}
	return c.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		stored, err := c.stored(ctx, tx, ids)
		if err != nil {
			return err
		}
		update, err := tx.PrepareContext(ctx, // it ends with the transaction
			`UPDATE memgate_rows SET text = ?, fields = ? WHERE collection = ? AND id = ?`)
		if err != nil {
			return err
		}
		reworded := false
		for _, p := range patches {
			row := stored[p.ID]
			if row == nil || ifUnchanged && !row.is(p.Was) {
				continue
			}
			before := row.text
			if err := row.apply(p); err != nil {
				return err
			}
			if _, err := update.ExecContext(ctx, row.text, string(row.rest), c.name, p.ID); err != nil {
				return err
			}
			reworded = reworded || row.text.String != before.String
		}
		if reworded {
			_, err = storeTerms(ctx, tx)
		}
		return err
	})
}

// apply patches the JSON without decoding the values that p does not name,
// since decoding rounds a number that neither an int64 nor a float64 can hold.
func (e *encoded) apply(p driver.Patch) (err error) {
	var top map[string]json.RawMessage
	err = json.Unmarshal(e.rest, &top)
	if err != nil {
		top, err = withFields(nil, map[string]any{unreadable: string(e.rest)})
		if err != nil {
			return err
		}
	}
	fields := p.Fields
	if p.Under != "" {
		var nested map[string]json.RawMessage
		err = json.Unmarshal(top[p.Under], &nested)
		if err != nil {
			if v := e.decode()[p.Under]; !value.IsEmpty(v) && v != "" {
				return backend.Invalid("the field %q of row %q is not an object", p.Under, p.ID)
			}
		}
		nested, err = withFields(nested, fields)
		if err != nil {
			return err
		}
		fields = map[string]any{p.Under: nested}
	}
	if v, named := fields[textField]; named {
		e.text.String, e.text.Valid = v.(string)
		if e.text.Valid {
			fields = maps.Clone(fields)
			fields[textField] = nil
		}
	}
	top, err = withFields(top, fields)
	if err != nil {
		return err
	}
	e.rest, err = json.Marshal(top)
	return err
}

// withFields sets fields in object, which may be nil. A nil value removes a field.
func withFields(object map[string]json.RawMessage, fields map[string]any) (_ map[string]json.RawMessage, err error) {
	if object == nil {
		object = map[string]json.RawMessage{}
	}
	for key, v := range fields {
		if v == nil {
			delete(object, key)
			continue
		}
		object[key], err = json.Marshal(value.Typed(v))
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

// PatchVectors replaces vectors in one transaction, if their rows are all as they were read.
func (c *collection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	rows := make([]driver.Row, len(swaps))
	ids := make([]string, len(swaps))
	for i, s := range swaps {
		rows[i], ids[i] = s.Row, s.Row.ID
	}
	return c.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		stored, err := c.stored(ctx, tx, ids)
		if err != nil {
			return err
		}
		if err := c.fixDimension(ctx, tx, rows); err != nil {
			return err
		}
		for _, s := range swaps {
			if !stored[s.Row.ID].is(s.Was) {
				return driver.ErrChanged
			}
			_, err := tx.ExecContext(ctx, `UPDATE memgate_rows SET vector = ? WHERE collection = ? AND id = ?`, encodeVector(s.Row.Vector), c.name, s.Row.ID)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
