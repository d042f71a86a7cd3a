package chromadb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Put undoes the merging of Chroma's upsert: it reads the old keys, and sets
// those that the new row lacks to null in the same write.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	err := c.put(ctx, rows)
	if errors.Is(err, errMissing) { // dropped since Prepare last looked
		if err = c.Prepare(ctx, driver.Schema{}); err == nil {
			err = c.put(ctx, rows)
		}
	}
	return err
}

func (c *collection) put(ctx context.Context, rows []driver.Row) error {
	return c.with(ctx, func(d *description) error {
		var body records
		var mayExist []string
		metadata := make(map[string]map[string]any, len(rows))
		for i, row := range rows {
			metadata[row.ID] = body.add(row)
			if body.Documents[i] == nil {
				body.Documents[i] = new("") // null would keep the old text under the new stamp
			}
			if !row.Fresh {
				mayExist = append(mayExist, row.ID)
			}
		}
		if len(mayExist) > 0 {
			old, err := c.get(ctx, d, read{IDs: mayExist}, driver.Query{})
			if err != nil {
				return err
			}
			for _, row := range old {
				for key := range row.Fields {
					if fields := metadata[row.ID]; fields != nil && fields[key] == nil && key != document {
						fields[key] = nil
					}
				}
			}
		}
		if err := c.shed(ctx, d, body); err != nil {
			return err
		}
		if err := c.post(ctx, d, "upsert", body.withVectors(rows, c.packed), &json.RawMessage{}); err != nil {
			return err
		}
		return backend.AfterWrites(c.removeStrayKeys(ctx, d, rows))
	})
}

// removeStrayKeys reads stamped rows back, and removes the keys that another
// process set after put had read the old ones. The upsert has merged those in,
// where they would pass for the work of this row's writer.
func (c *collection) removeStrayKeys(ctx context.Context, d *description, rows []driver.Row) error {
	written := map[string]driver.Row{}
	var ids []string
	for _, row := range rows {
		if !row.Fresh && row.Fields[stamp.KeyID] != nil {
			written[row.ID] = row
			ids = append(ids, row.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	stored, err := c.get(ctx, d, read{IDs: ids}, driver.Query{})
	if err != nil {
		return err
	}
	var body records
	for _, now := range stored {
		want := written[now.ID].Fields
		if digest, _ := now.Fields[stamp.KeyDigest].(string); digest != want[stamp.KeyDigest] {
			continue // a later write has replaced the stamp too
		}
		stray := map[string]any{}
		for key := range now.Fields {
			if want[key] == nil && key != document {
				stray[key] = nil
			}
		}
		if len(stray) > 0 {
			body.add(driver.Row{ID: now.ID, Fields: stray})
		}
	}
	if len(body.IDs) == 0 {
		return nil
	}
	return c.post(ctx, d, "update", body, &json.RawMessage{})
}

// Patch sets fields with Chroma's update, which merges them into the rows that
// exist. A row that is past a quota does not keep a quarantine from the others.
func (c *collection) Patch(ctx context.Context, rows []driver.Row) error {
	var body records
	var refused error
	for _, row := range rows {
		if c.db.Cloud {
			if err := withinQuotas(row); err != nil {
				refused = cmp.Or(refused, fmt.Errorf("row %.64q cannot be changed, only deleted: %w", row.ID, err))
				continue
			}
		}
		body.add(row)
	}
	if len(body.IDs) == 0 {
		return refused
	}
	err := c.ifExists(ctx, func(d *description) error { return c.post(ctx, d, "update", body, &json.RawMessage{}) })
	return cmp.Or(err, backend.AfterWrites(refused))
}

// PatchVectors replaces the vectors of the rows that exist.
func (c *collection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	var body records
	rows := make([]driver.Row, len(swaps))
	for i, s := range swaps {
		body.IDs = append(body.IDs, s.Row.ID)
		rows[i] = s.Row
	}
	return c.ifExists(ctx, func(d *description) error {
		return c.post(ctx, d, "update", body.withVectors(rows, c.packed), &json.RawMessage{})
	})
}

// Delete removes rows. A missing row or collection is no error.
func (c *collection) Delete(ctx context.Context, ids []string) error {
	return c.ifExists(ctx, func(d *description) error { return c.post(ctx, d, "delete", records{IDs: ids}, &json.RawMessage{}) })
}
