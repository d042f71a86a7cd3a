package search

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/search/plan"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

const defaultPage = 100

// PageOptions is memgate.PageOptions.
type PageOptions struct {
	Limit       int
	Cursor      string
	NewestFirst bool
}

// Page returns the eligible records that follow a cursor, and the next cursor if there are more.
func Page(ctx context.Context, h table.Handle, sel table.Selection, o PageOptions) (hits []table.Hit, next string, _ error) {
	err := run(ctx, h, "page", sel, func(ctx context.Context, r read) error {
		after, err := parseCursor(o)
		if err := cmp.Or(checkLimit(o.Limit), err); err != nil {
			return err
		}
		limit := cmp.Or(o.Limit, defaultPage)
		p := pager{newestFirst: o.NewestFirst, after: after, want: limit + 1, mostRows: intent.MostRows(ctx)}
		p.Gate, err = r.gate(ctx)
		if err != nil {
			return err
		}
		if err := p.fill(ctx); err != nil {
			return err
		}
		for _, f := range p.found[:min(len(p.found), limit)] {
			hits = append(hits, p.Hit(f.entry))
		}
		if len(p.found) > limit {
			next = cursor{p.found[limit-1].position, o.NewestFirst}.String()
		} else if p.stopped() {
			next = cursor{p.stop, o.NewestFirst}.String()
		}
		return r.serve(ctx, hits)
	})
	if err != nil {
		return nil, "", h.Wrap("page through", err)
	}
	return hits, next, nil
}

// A pager finds the first eligible records after a position.
type pager struct {
	table.Gate
	newestFirst bool
	after       position
	want        int
	found       []placed // in order

	// After mostRows, unless that is 0, it stops short at stop.
	rows, mostRows int
	stop           position
}

// tires counts rows that have been read up to a position, and reports whether to stop there.
func (p *pager) tires(rows int, upTo position) bool {
	if p.rows += rows; p.mostRows > 0 && p.rows >= p.mostRows {
		p.stop = upTo
	}
	return p.stopped()
}

func (p *pager) stopped() bool { return p.stop.Stretch != 0 }

type placed struct {
	position
	entry *stamp.Entry
}

// forward turns a comparison of oldest first into one in the pager's direction.
func (p *pager) forward(comparison int) int {
	if p.newestFirst {
		return -comparison
	}
	return comparison
}

func (p *pager) full() bool { return len(p.found) == p.want }

// take keeps the first of what it has and of those entries that are in one of stretches.
func (p *pager) take(entries []*stamp.Entry, stretches ...stretch) {
	for _, e := range entries {
		if at := positionOf(e); slices.Contains(stretches, at.Stretch) && (p.after.Stretch == 0 || p.forward(at.compare(p.after)) > 0) {
			p.found = append(p.found, placed{at, e})
		}
	}
	p.trim()
}

func (p *pager) trim() {
	slices.SortStableFunc(p.found, func(a, b placed) int { return p.forward(a.compare(b.position)) })
	seen := make(map[string]bool, len(p.found)) // a record that is rewritten meanwhile can come twice
	p.found = slices.DeleteFunc(p.found, func(f placed) bool {
		again := seen[f.entry.Row.ID]
		seen[f.entry.Row.ID] = true
		return again || len(seen) > p.want
	})
}

func (p *pager) fill(ctx context.Context) error {
	q := p.Query(p.WholeFilter())
	q.IDs = p.NamedRows(p.Where)
	left := []stretch{timeless, timed, ordered}
	if p.newestFirst {
		slices.Reverse(left)
	}
	left = left[max(slices.Index(left, p.after.Stretch), 0):]
	if q.IDs != nil {
		return p.scan(ctx, q, left)
	}
	lacks := map[string]bool{} // by key, once the backend has been asked
	for len(left) > 0 && !p.full() && !p.stopped() {
		read := left[:1]
		err := p.readStretch(ctx, q, left[0], lacks)
		if errors.Is(err, errors.ErrUnsupported) {
			// One scan serves all that are left, but the driver may still have an order for the timeless rows.
			read = left
			if i := slices.Index(left, timeless); i > 0 {
				read = left[:i]
			}
			err = p.scan(ctx, q, read)
		}
		if err != nil {
			return err
		}
		left = left[len(read):]
	}
	return nil
}

func (p *pager) scan(ctx context.Context, q driver.Query, stretches []stretch) error {
	if !slices.Contains(stretches, timeless) {
		q.Filter = filter.And(q.Filter, filter.Not(filter.And(filter.Missing(stamp.KeyOrder), filter.Missing(stamp.KeyTime))))
	} else if p.after.Mark != "" {
		return errCursor() // only the driver can tell which rows follow it
	}
	for page, err := range p.PagesOf(ctx, q) {
		if err != nil {
			return err
		}
		p.take(page, stretches...)
	}
	return nil
}

// readStretch passes over one that no row is in, as in a collection that has only this memgate's records.
func (p *pager) readStretch(ctx context.Context, q driver.Query, s stretch, lacks map[string]bool) (err error) {
	for later := ordered; later > s && s != p.after.Stretch; later-- {
		key := stretchKeys[later]
		if _, asked := lacks[key]; !asked {
			lacks[key], err = p.Rows.Lacks(ctx, q.Under, key)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			lacks[key], err = true, nil
		}
		if err != nil || !lacks[key] {
			return err
		}
	}
	if s != ordered {
		q.Filter = filter.And(q.Filter, filter.Missing(stretchKeys[ordered]))
	}
	if s == timeless {
		return p.walkTimeless(ctx, q)
	}
	return p.walk(ctx, q, s)
}

// walkTimeless reads the rows with no time, in the driver's order, until the page is full.
func (p *pager) walkTimeless(ctx context.Context, q driver.Query) error {
	if p.after.Stretch == timeless && p.after.Mark == "" {
		return errors.ErrUnsupported // the earlier pages went by id
	}
	o := driver.Order{Key: stretchKeys[timed], Lacking: true, Descending: p.newestFirst}
	q.Cursor = p.after.Mark
	for q.Limit = p.want - len(p.found); ; q.Limit = max(q.Limit, min(2*q.Limit, p.Info.MaxBatch)) {
		p.Call.Fetched()
		page, err := p.Rows.Ordered(ctx, q, o)
		if err != nil {
			return err
		}
		if len(page.Cursors) != len(page.Rows) || slices.Contains(page.Cursors, "") || len(page.Rows) == 0 && !page.Done {
			return backend.Typed(ctx, errors.New("the driver gave no cursors for the rows that have no time"))
		}
		entries, err := p.Decode(ctx, page.Rows)
		if err != nil {
			return err
		}
		for i, e := range entries {
			if positionOf(e).Stretch == timeless && p.Admits(e) {
				p.found = append(p.found, placed{position{Stretch: timeless, Mark: page.Cursors[i]}, e})
			}
		}
		p.trim()
		if p.full() || page.Done {
			return nil
		}
		q.Cursor = page.Cursors[len(page.Cursors)-1]
		if p.tires(len(page.Rows), position{Stretch: timeless, Mark: q.Cursor}) {
			return nil
		}
	}
}

// walk reads a stretch in order until the page is full.
func (p *pager) walk(ctx context.Context, q driver.Query, s stretch) error {
	step := int64(p.forward(1))
	o := driver.Order{Key: stretchKeys[s], From: -step * driver.MaxOrder, Descending: p.newestFirst}
	if p.after.Stretch == s {
		o.From = min(max(p.after.At, -driver.MaxOrder), driver.MaxOrder)
	}
	q.Limit = p.want + 2 // for the cursor's own row, and the last
	var excluded native.Exclusions
	for selects := q.Filter; ; q.Filter = excluded.Narrow(selects) {
		p.Call.Fetched()
		page, err := p.Rows.Ordered(ctx, q, o)
		if err != nil {
			return err
		}
		entries, err := p.Decode(ctx, page.Rows)
		if err != nil {
			return err
		}
		entries, last := p.settled(entries, o.Key, page.Done)
		advanced := len(entries) > 0
		var furthest position
		for i, e := range entries {
			if at := positionOf(e); i == 0 || p.forward(at.compare(furthest)) > 0 {
				furthest = at
			}
		}
		p.take(p.admitted(entries, &excluded), s)
		switch {
		case p.full() || page.Done, advanced && furthest.Stretch == s && p.tires(len(page.Rows), furthest):
			return nil
		case advanced:
			o.From = last + step
			q.Limit = max(q.Limit, min(2*q.Limit, p.Info.MaxBatch))
		case q.Limit == plan.MaxRows: // more rows than that have one value
			return errors.ErrUnsupported
		default:
			q.Limit = min(4*q.Limit+2*backend.Slack, plan.MaxRows)
		}
	}
}

// settled returns the entries whose ties are all there, and the last of their values.
func (p *pager) settled(entries []*stamp.Entry, key string, done bool) (_ []*stamp.Entry, last int64) {
	value := func(e *stamp.Entry) int64 { n, _ := stamp.Integer(e.Field(key)); return n }
	entries = slices.DeleteFunc(entries, func(e *stamp.Entry) bool { _, has := stamp.Integer(e.Field(key)); return !has })
	if !done && len(entries) > 0 {
		edge := value(entries[len(entries)-1])
		entries = slices.DeleteFunc(entries, func(e *stamp.Entry) bool { return p.forward(cmp.Compare(value(e), edge)) >= 0 })
	}
	if len(entries) == 0 {
		return nil, 0
	}
	return entries, value(entries[len(entries)-1])
}

// admitted drops the entries that the gate does, and learns from them. An open gate excludes
// nothing, since a broken stamp can look like one that has expired.
func (p *pager) admitted(entries []*stamp.Entry, excluded *native.Exclusions) []*stamp.Entry {
	return slices.DeleteFunc(entries, func(e *stamp.Entry) bool {
		if p.Admits(e) {
			return false
		}
		if !p.IsOpen() {
			excluded.Learn(p.Rules, p.MinTrust, &e.Stored)
		}
		return true
	})
}
