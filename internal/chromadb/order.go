package chromadb

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

// Chroma cannot sort. So Ordered looks for a window of values that has enough rows and not too
// many, by their ids alone. The order in which rows were added then tells which are likely to be first.

const (
	maxWindow = 4000
	gallop    = 32
	// spareRows cost less to read than one more list, which would leave them out.
	spareRows = 100
	end       = driver.MaxOrder
)

var _ driver.Orderer = (*collection)(nil)

// A window is one call of Ordered. Its places are the values, negated if the order is descending.
type window struct {
	*collection
	d       *description
	q       driver.Query
	key     string
	sign    int64
	from    int64 // the first place
	selects read
}

// Ordered returns the first rows in the order of a key.
func (c *collection) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	page := driver.Page{Done: true}
	err := c.ifExists(ctx, func(d *description) (err error) {
		if o.Lacking {
			page, err = c.lacking(ctx, d, q, o)
			return err
		}
		if !d.Schema.numeric(o.Key) {
			return errors.ErrUnsupported
		}
		w := window{collection: c, d: d, q: q, key: o.Key, sign: 1, from: o.From}
		if o.Descending {
			w.sign, w.from = -1, -o.From
		}
		if some, err := c.narrow(ctx, &w.selects, d, q); !some {
			return err
		}
		page, err = w.first(ctx)
		return err
	})
	return page, err
}

func (w window) first(ctx context.Context) (driver.Page, error) {
	start, found, err := w.start(ctx)
	if err != nil || !found {
		return driver.Page{Done: true}, err
	}
	ids, edge, err := w.find(ctx, start)
	if err != nil {
		return driver.Page{}, err
	}
	var rows []driver.Row
	if limit := w.q.Limit; len(ids) > limit+max(limit/4, min(limit, spareRows)) {
		likely := ids[:limit]
		if w.sign < 0 {
			likely = ids[len(ids)-limit:]
		}
		rows, err = w.rows(ctx, likely, edge)
		if err != nil || len(rows) == 0 {
			return driver.Page{}, err
		}
		edge = w.place(rows[len(rows)-1])
		ids, err = w.list(ctx, edge, 2*w.most())
		if err != nil {
			return driver.Page{}, err
		}
	}
	more, err := w.rows(ctx, backend.Missed(rows, ids), edge)
	rows = append(rows, more...)
	slices.SortStableFunc(rows, w.compare)
	page := driver.Page{Rows: rows[:min(len(rows), w.q.Limit)], Done: edge == end && len(rows) <= w.q.Limit}
	if n := len(page.Rows); n == w.q.Limit {
		w.pace.learn(w.place(rows[0]), w.place(rows[n/2]), w.place(rows[n-1]), n)
	}
	return page, err
}

// start returns a place near the first row's, unless there is no row.
func (w window) start(ctx context.Context) (place int64, found bool, err error) {
	if w.from > -end {
		return w.from, true, nil
	}
	var ids []string
	var rows []driver.Row
	if w.sign < 0 {
		ids, _, err = w.lastAdded(ctx, w.d)
	}
	if err == nil {
		rows, err = w.rows(ctx, ids, end)
	}
	if err == nil && len(rows) == 0 {
		ids, err = w.list(ctx, end, 1)
		if err == nil {
			rows, err = w.rows(ctx, ids, end)
		}
	}
	if len(rows) == 0 {
		return w.from, len(ids) > 0, err
	}
	return w.place(rows[0]), true, err
}

func (w window) most() int { return max(maxWindow, 2*w.q.Limit) }

// find returns the ids up to an edge. They are at least the limit, unless the edge is the end or very many rows tie after it.
func (w window) find(ctx context.Context, start int64) (ids []string, edge int64, err error) {
	few, many := w.from-1, int64(end+1) // the edges that are known to give too few, and too many
	var fewIDs, manyIDs []string
	step, wide := w.pace.guess(w.q.Limit)
	if w.q.Limit > 2*spareRows { // a large page is likely to cross a gap
		step = wide
	}
	for edge = min(start+step, end); many-few > 1; {
		ids, err = w.list(ctx, edge, w.most())
		switch {
		case len(ids) == w.most():
			many, manyIDs = edge, ids
		case err != nil || len(ids) >= w.q.Limit || edge == end:
			return ids, edge, err
		default:
			few, fewIDs = edge, ids
		}
		step = min(step*gallop, end)
		switch {
		case many > end && few < start+wide:
			edge = min(start+wide, end)
		case many > end:
			edge = end
		case few >= w.from:
			edge = few + step
		default:
			edge = many - step
		}
		if edge <= few || edge >= many {
			edge = few + (many-few)/2
		}
	}
	if len(fewIDs) > 0 {
		return fewIDs, few, nil
	}
	return manyIDs[:w.q.Limit], many, nil
}

// list returns the ids of some of the selected rows up to an edge, in the order that they were added.
func (w window) list(ctx context.Context, edge int64, limit int) ([]string, error) {
	low, high := w.from, edge
	if w.sign < 0 {
		low, high = -edge, -w.from
	}
	var tests []where
	if low > -end || high == end { // each test costs as much as the rows that pass it
		tests = append(tests, where{w.key: where{"$gte": low}})
	}
	if high < end {
		tests = append(tests, where{w.key: where{"$lte": high}})
	}
	if w.selects.Where != nil {
		tests = append(tests, w.selects.Where)
	}
	all := join("$and", tests)
	if w.db.Cloud {
		all, _ = all.within(cloudPredicates)
	}
	return w.ids(ctx, w.d, read{Where: all, Text: w.selects.Text, Limit: limit})
}

// rows reads rows, and returns those that are still in the window, in order.
func (w window) rows(ctx context.Context, ids []string, edge int64) (rows []driver.Row, _ error) {
	batchSize := maxWindow / 2
	if w.db.Cloud {
		batchSize = MaxCloudRows
	}
	for batch := range slices.Chunk(ids, batchSize) {
		some, err := w.get(ctx, w.d, read{IDs: batch}, driver.Query{Vectors: w.q.Vectors})
		if err != nil {
			return nil, err
		}
		rows = append(rows, some...)
	}
	rows = slices.DeleteFunc(rows, func(row driver.Row) bool { return w.place(row) < w.from || w.place(row) > edge })
	slices.SortStableFunc(rows, w.compare)
	return rows, nil
}

// place is past the end for a row with no number.
func (w window) place(row driver.Row) int64 {
	if n, exact := value.Float(row.Fields[w.key]); exact && n >= -end && n <= end {
		return w.sign * int64(n)
	}
	return end + 1
}

func (w window) compare(a, b driver.Row) int { return cmp.Compare(w.place(a), w.place(b)) }

// lastAdded returns the id of that row, if there is one, and its offset.
func (c *collection) lastAdded(ctx context.Context, d *description) (ids []string, offset int, err error) {
	var count int
	if err := c.call(ctx, http.MethodGet, c.base+"/"+d.ID+"/count", nil, &count); err != nil || count == 0 {
		return nil, -1, err
	}
	ids, err = c.ids(ctx, d, read{Offset: count - 1, Limit: 1})
	return ids, count - 1, err
}

// Lacks cannot test for a missing key. But if the last row has the same offset among the rows
// with the key as among all, none lacks it. A write in between can only make it say yes.
func (c *collection) Lacks(ctx context.Context, _, key string) (lacks bool, err error) {
	err = c.ifExists(ctx, func(d *description) error {
		if !d.Schema.numeric(key) {
			return errors.ErrUnsupported
		}
		last, offset, err := c.lastAdded(ctx, d)
		if err != nil || offset < 0 {
			return err
		}
		withKey, err := c.ids(ctx, d, read{Where: where{key: where{"$gte": int64(-end)}}, Offset: offset, Limit: 1})
		lacks = len(last) == 0 || !slices.Equal(last, withKey)
		return err
	})
	return lacks, err
}
