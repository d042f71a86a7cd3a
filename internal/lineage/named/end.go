package named

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
)

// SweepAfter is how long a conversation must have been idle for Sweep to end it.
const SweepAfter = 30 * 24 * time.Hour

// List returns the tenant's conversations that have not ended, by name and then by owner.
func (all *Conversations) List(ctx context.Context) (live []Head, _ error) {
	err := all.with(ctx, func(r rows) (err error) {
		live, _, err = all.survey(ctx, r)
		return err
	})
	now := time.Now().UnixMilli()
	live = slices.DeleteFunc(live, func(h Head) bool { return h.idleFor(h.Idle, now) })
	slices.SortFunc(live, func(a, b Head) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Key, b.Key))
	})
	return live, err
}

// survey returns the tenant's heads that no end has overtaken, and every conversation's first epoch that counts.
func (all *Conversations) survey(ctx context.Context, r rows) (live []Head, first map[string]int64, _ error) {
	ended, err := onShelf[end](ctx, r, ends)
	if err != nil {
		return nil, nil, err
	}
	first = map[string]int64{}
	for _, e := range ended {
		first[e.Key] = e.Epoch
	}
	live, err = onShelf[Head](ctx, r, heads)
	return slices.DeleteFunc(live, func(h Head) bool { return h.Tenant != all.tenant || h.Epoch < first[h.Key] }), first, err
}

// End ends conversations that List has returned, and deletes their rows.
func (all *Conversations) End(ctx context.Context, ending []Head) error {
	return all.with(ctx, func(r rows) error {
		first := map[string]int64{}
		if err := r.end(ctx, ending, first); err != nil {
			return err
		}
		for _, h := range ending {
			for _, which := range []string{open, cited} {
				if err := r.clear(ctx, shelfQuery(epoch{h.Key, h.Epoch}.shelf(which)), first); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Sweep ends the conversations that have long been idle, and deletes what all that have ended have left.
func (all *Conversations) Sweep(ctx context.Context) error {
	return all.with(ctx, func(r rows) error {
		live, first, err := all.survey(ctx, r)
		if err != nil {
			return err
		}
		now := time.Now().UnixMilli()
		idle := slices.DeleteFunc(live, func(h Head) bool { return !h.idleFor(cmp.Or(h.Idle, SweepAfter.Milliseconds()), now) })
		if err := r.end(ctx, idle, first); err != nil || len(first) == 0 {
			return err
		}
		return r.clear(ctx, driver.Query{}, first)
	})
}

// end starts the next epoch of each of ending, and notes that in first.
func (r rows) end(ctx context.Context, ending []Head, first map[string]int64) error {
	var (
		marks []driver.Row
		ids   []string
	)
	for _, h := range ending {
		first[h.Key] = h.Epoch + 1
		marks, ids = append(marks, rowOf(endID(h.Key), ends, end{h.Key, h.Epoch + 1})), append(ids, headID(h.Key))
	}
	if err := r.put(ctx, marks...); err != nil {
		return err
	}
	return r.Delete(ctx, ids)
}

// clear deletes the notes among a query's rows whose epoch is before first.
func (r rows) clear(ctx context.Context, among driver.Query, first map[string]int64) error {
	for page, err := range r.Pages(ctx, among) {
		if err != nil {
			return err
		}
		var over []string
		for _, row := range page {
			var e epoch
			shelf, _ := row.Fields[keyShelf].(string)
			if _, err := fmt.Sscanf(shelf, "%s %d", &e.Key, &e.Epoch); err == nil && e.Epoch < first[e.Key] {
				over = append(over, row.ID)
			}
		}
		if err := r.Delete(ctx, over); err != nil {
			return err
		}
	}
	return nil
}
