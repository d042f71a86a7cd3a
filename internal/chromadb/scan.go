package chromadb

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// Chroma pages only by offset, in the order that rows were added, so each
// earlier row that is deleted would make a scan skip one. A cursor therefore
// names the last rows that it passed, and the next page starts after the
// latest of them that is still there.
type cursor struct {
	Offset  int      // of the next row, if nothing has moved
	Anchors []string // the latest last
}

const (
	overlap    = 16
	maxAnchors = 4000
)

// Scan returns a shorter page where the rows are too large for one reply.
func (c *collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	for {
		page, err := c.scan(ctx, q)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge || q.Limit == 1 {
			return page, err
		}
		q.Limit = max(q.Limit/4, 1)
	}
}

// scan pages through the ids of the whole collection, whose order no patch can
// change, and then gets those that the filter selects.
func (c *collection) scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	var at cursor
	if q.Cursor != "" && json.Unmarshal([]byte(q.Cursor), &at) != nil {
		return driver.Page{}, backend.Invalid("unreadable cursor")
	}
	if c.db.Cloud {
		q.Limit = min(q.Limit, MaxCloudRows-overlap) // so that one request lists a page
	}
	page := driver.Page{Done: true}
	err := c.ifExists(ctx, func(d *description) error {
		if q.Lookup != nil && q.Cursor == "" { // if one page has them all, none needs a cursor
			if rows, err := c.get(ctx, d, read{Limit: q.Limit}, q); len(rows) < q.Limit {
				page.Rows = rows
				return err
			}
		}
		next, ids, err := c.advance(ctx, d, at, q.Limit)
		if err != nil || len(ids) == 0 {
			return err
		}
		text, _ := json.Marshal(next) // strings and integers always marshal
		page.Done = len(ids) < q.Limit
		page.Cursor = string(text)
		page.Rows, err = c.get(ctx, d, read{IDs: ids}, q)
		return err
	})
	return page, err
}

// advance returns up to limit ids that follow at, and the cursor after them.
func (c *collection) advance(ctx context.Context, d *description, at cursor, limit int) (cursor, []string, error) {
	anchors := make(map[string]bool, len(at.Anchors))
	for _, id := range at.Anchors {
		anchors[id] = true
	}
	for back := overlap; ; back *= 8 {
		start := max(at.Offset-back, 0)
		listed, err := c.ids(ctx, d, read{Offset: start, Limit: at.Offset - start + limit})
		if err != nil {
			return at, nil, err
		}
		// Anchors that remain are adjacent. One further on was deleted and added again.
		passed := 0
		if first := slices.IndexFunc(listed, func(id string) bool { return anchors[id] }); first >= 0 {
			for passed = first; passed < len(listed) && anchors[listed[passed]]; {
				passed++
			}
		}
		switch {
		case passed == 0 && start > 0:
			continue
		case passed == 0 && at.Offset > len(at.Anchors):
			return at, nil, errors.New("the scan lost its place, because all of the rows that it had just passed were deleted")
		}
		ids := listed[passed:min(passed+limit, len(listed))]
		// Keep the earlier anchors that are, or may be, still there.
		kept := at.Anchors[:0:0]
		if passed > 0 && start > 0 {
			kept = at.Anchors[:max(slices.Index(at.Anchors, listed[0]), 0)]
		}
		kept = slices.Concat(kept, listed[:passed], ids)
		return cursor{start + passed + len(ids), kept[max(len(kept)-max(maxAnchors, limit+overlap), 0):]}, ids, nil
	}
}
