package chromadb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Put adds the rows whose ids should be free, which never overwrites, and upserts
// the rest. It reads them back, since an add skips a taken id in silence.
func (c *collection) Put(ctx context.Context, rows []driver.Row) error {
	err := c.put(ctx, rows)
	if errors.Is(err, errMissing) { // dropped since Prepare last looked
		if err = c.Prepare(ctx, driver.Schema{Distance: *cmp.Or(c.distance.Load(), new(""))}); err == nil {
			err = c.put(ctx, rows)
		}
	}
	return err
}

func (c *collection) put(ctx context.Context, rows []driver.Row) error {
	var added, replaced, takenOver []driver.Row
	for _, row := range rows {
		if row.Fresh || row.Absent || row.Takeover {
			added = append(added, row)
		} else {
			replaced = append(replaced, row)
		}
		if row.Takeover {
			takenOver = append(takenOver, row)
		}
	}
	return c.with(ctx, func(d *description) error {
		sent := false
		for _, step := range []struct {
			rows []driver.Row
			send func(context.Context, *description, []driver.Row) error
		}{{replaced, c.upsert}, {takenOver, c.vacate}, {added, c.add}, {rows, c.confirm}} {
			if len(step.rows) == 0 {
				continue
			}
			if err := step.send(ctx, d, step.rows); err != nil && sent {
				return backend.AfterWrites(err)
			} else if err != nil {
				return err
			}
			sent = true
		}
		return nil
	})
}

func idsOf(rows []driver.Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

// whole returns the body that stores rows, less their vectors.
func whole(rows []driver.Row) (body records) {
	for i, row := range rows {
		body.add(row)
		if body.Documents[i] == nil {
			body.Documents[i] = new("") // null would keep the old text under the new stamp
		}
	}
	return body
}

// upsert undoes the merging of Chroma's upsert: it reads the old keys, and sets
// those that the new row lacks to null in the same write.
func (c *collection) upsert(ctx context.Context, d *description, rows []driver.Row) error {
	body := whole(rows)
	metadata := make(map[string]map[string]any, len(rows))
	for i, id := range body.IDs {
		metadata[id] = body.Metadatas[i]
	}
	old, err := c.get(ctx, d, read{IDs: body.IDs}, driver.Query{})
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
	if err := c.shed(ctx, d, body); err != nil {
		return err
	}
	return c.post(ctx, d, "upsert", body.withVectors(rows, c.packed), &json.RawMessage{})
}

// vacate deletes the old rows that have these rows' ids.
func (c *collection) vacate(ctx context.Context, d *description, rows []driver.Row) error {
	return c.post(ctx, d, "delete", records{IDs: idsOf(rows)}, &json.RawMessage{})
}

func (c *collection) add(ctx context.Context, d *description, rows []driver.Row) error {
	body := whole(rows)
	for _, metadata := range body.Metadatas {
		maps.DeleteFunc(metadata, func(_ string, v any) bool { return v == nil }) // an add refuses a null
	}
	for i, row := range rows { // an upsert keeps the URI by itself
		if uri := row.Rest.OfID; len(uri) > 0 {
			body.URIs = append(body.URIs, make([]*string, len(rows)-len(body.URIs))...)
			body.URIs[i] = new(string(uri))
		}
	}
	return c.post(ctx, d, "add", body.withVectors(rows, c.packed), &json.RawMessage{})
}

// confirm reads rows back. It mends the stamped ones, and names those that were added in vain.
func (c *collection) confirm(ctx context.Context, d *description, rows []driver.Row) error {
	var adds []driver.Swap
	var ids []string
	stamped := map[string]driver.Row{}
	for _, row := range rows {
		added, hasStamp := !row.Fresh && (row.Absent || row.Takeover), row.Fields[stamp.KeyID] != nil
		if !added && !hasStamp {
			continue
		}
		ids = append(ids, row.ID)
		if added {
			adds = append(adds, driver.Swap{Row: row})
		}
		if hasStamp {
			stamped[row.ID] = row
		}
	}
	if len(ids) == 0 {
		return nil
	}
	stored, err := c.get(ctx, d, read{IDs: ids}, driver.Query{})
	if err != nil {
		return err
	}
	if err := c.removeStrayKeys(ctx, d, stamped, stored); err != nil {
		return err
	}
	return backend.Partial(backend.NotMade(adds, stored))
}

// removeStrayKeys removes the keys that another process set after upsert had read
// the old ones, and the lists that a dropped collection has left behind. Chroma has
// merged those in, where they would pass for the work of this row's writer.
func (c *collection) removeStrayKeys(ctx context.Context, d *description, written map[string]driver.Row, stored []driver.Row) error {
	var body records
	for _, now := range stored {
		want := written[now.ID].Fields
		if digest, _ := now.Fields[stamp.KeyDigest].(string); digest != want[stamp.KeyDigest] {
			continue // it has no stamp, or another write's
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
