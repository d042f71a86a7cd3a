package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
)

// batchBytes keeps a request, even when escaping multiplies its text by six,
// under the 32 MB that servers allow.
const batchBytes = 4 << 20

// AfterWrites returns err for a call that has already stored something. It is
// then not ErrInvalid, which promises that nothing was written.
func AfterWrites(err error) error {
	if errors.Is(err, driver.ErrInvalid) {
		return fmt.Errorf("%w: the backend refused: %s", driver.ErrUnavailable, err.Error())
	}
	return err
}

// inBatches sends items in order, and returns how many are known to have been written.
func inBatches[T any](ctx context.Context, c *Collection, items []T, bytes func(T) int, send func(context.Context, []T) error) (done int, _ error) {
	for done < len(items) {
		n := 0
		for total := 0; done+n < len(items) && n < c.Info.MaxBatch && total < batchBytes; n++ {
			total += bytes(items[done+n])
		}
		if err := Typed(ctx, send(ctx, items[done:done+n])); err != nil && done > 0 {
			return done, AfterWrites(err)
		} else if err != nil {
			return 0, err
		}
		done += n
	}
	return done, nil
}

// Put writes any number of rows.
func (c *Collection) Put(ctx context.Context, rows []driver.Row) error {
	_, err := inBatches(ctx, c, rows, Size, c.raw.Put)
	return err
}

// Patch patches any number of rows.
func (c *Collection) Patch(ctx context.Context, rows []driver.Row) error {
	_, err := inBatches(ctx, c, rows, Size, c.raw.Patch)
	return err
}

// Delete removes any number of rows.
func (c *Collection) Delete(ctx context.Context, ids []string) error {
	_, err := inBatches(ctx, c, ids, func(id string) int { return len(id) }, c.raw.Delete)
	return err
}

// Swap makes any number of puts, or of deletes, and returns how many are known
// to have been made. Those are the first, unless the error is a [driver.PartialError].
// A driver that is no [driver.Swapper] may make them whatever has become of the rows.
func (c *Collection) Swap(ctx context.Context, swaps []driver.Swap) (done int, _ error) {
	var skipped []string
	done, err := inBatches(ctx, c, swaps, func(s driver.Swap) int { return Size(s.Row) }, func(ctx context.Context, batch []driver.Swap) error {
		err := c.swapBatch(ctx, batch)
		if ids := Skipped(err); len(ids) > 0 {
			skipped = append(skipped, ids...)
			return nil
		}
		return err
	})
	if err != nil && len(skipped) > 0 {
		return slices.IndexFunc(swaps, func(s driver.Swap) bool { return slices.Contains(skipped, s.Row.ID) }), err
	}
	return done - len(skipped), cmp.Or(err, Partial(skipped))
}

func (c *Collection) swapBatch(ctx context.Context, batch []driver.Swap) error {
	if err := (Passing{c.raw}).Swap(ctx, batch); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	rows := make([]driver.Row, len(batch))
	ids := make([]string, len(batch))
	for i, s := range batch {
		rows[i], ids[i] = s.Row, s.Row.ID
		rows[i].Absent = s.Was == nil
	}
	if batch[0].Delete {
		return c.raw.Delete(ctx, ids)
	}
	return c.raw.Put(ctx, rows)
}

// PatchVectors replaces the vectors of any number of rows, and returns how many are
// known to have been replaced. For a driver that is no [driver.VectorPatcher] it swaps whole rows.
func (c *Collection) PatchVectors(ctx context.Context, swaps []driver.Swap) (done int, _ error) {
	return inBatches(ctx, c, swaps, func(s driver.Swap) int { return Size(s.Row) }, func(ctx context.Context, batch []driver.Swap) error {
		if err := (Passing{c.raw}).PatchVectors(ctx, batch); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		batch = slices.Clone(batch)
		for i, s := range batch {
			batch[i].Row.Fields = s.Was
		}
		_, err := c.Swap(ctx, batch)
		if len(Skipped(err)) > 0 {
			return driver.ErrChanged // setting a vector twice does no harm
		}
		return err
	})
}

// PatchIf patches any number of rows, and returns how many patches were sent. A
// driver that is no [driver.Patcher] applies them whatever has become of the rows.
func (c *Collection) PatchIf(ctx context.Context, patches []driver.Patch) (sent int, _ error) {
	return c.PatchIfOrRestate(ctx, patches, nil)
}

// PatchIfOrRestate is PatchIf, but also sends a driver that is no [driver.Patcher]
// the top-level fields that restated has for each row.
func (c *Collection) PatchIfOrRestate(ctx context.Context, patches []driver.Patch, restated map[string]map[string]any) (sent int, _ error) {
	bytes := func(p driver.Patch) int { return size(p.Fields) + size(p.Was[p.Under]) + size(restated[p.ID]) }
	return inBatches(ctx, c, patches, bytes, func(ctx context.Context, batch []driver.Patch) error {
		if err := (Passing{c.raw}).PatchIf(ctx, batch); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		rows := make([]driver.Row, len(batch))
		for i, p := range batch {
			fields := map[string]any{}
			maps.Copy(fields, restated[p.ID])
			if p.Under == "" {
				maps.Copy(fields, p.Fields)
			} else {
				fields[p.Under] = Patched(p, p.Was)[p.Under]
			}
			rows[i] = driver.Row{ID: p.ID, Fields: fields}
		}
		return c.raw.Patch(ctx, rows)
	})
}

// Patched returns a copy of a row's fields as p leaves them.
func Patched(p driver.Patch, fields map[string]any) map[string]any {
	row := map[string]any{}
	maps.Copy(row, fields)
	target := row
	if p.Under != "" {
		old, _ := fields[p.Under].(map[string]any)
		target = map[string]any{}
		maps.Copy(target, old)
		row[p.Under] = target
	}
	for key, v := range p.Fields {
		target[key] = v
		if v == nil {
			delete(target, key)
		}
	}
	return row
}

// Size returns about how many bytes a row takes.
func Size(row driver.Row) int { return 4*len(row.Vector) + size(row.Fields) }

func size(v any) int {
	n := 8
	switch v := v.(type) {
	case string:
		n += len(v)
	case []any:
		for _, item := range v {
			n += size(item)
		}
	case map[string]any:
		for key, item := range v {
			n += len(key) + size(item)
		}
	}
	return n
}
