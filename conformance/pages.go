package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func orderedLacksNoEarlierRow(r *run) {
	const key = stamp.KeyOrder
	c := r.raw(r.collection())
	r.must(c.Prepare(r.ctx, driver.Schema{Dimension: dimension, Text: c.Info.Layout.Text, Fields: []driver.Field{{Name: key, Kind: driver.Int, Index: true, Ordered: true}}}))
	const base = 1_800_000_000_000_000
	valueOf := func(i int) int64 { return base + int64(i/2*(i/2)*(i/2))*1000 }
	var rows []driver.Row
	for _, i := range random(0).Perm(20) {
		rows = append(rows, r.row(i, object{key: valueOf(i)}))
	}
	r.must(c.Put(r.ctx, rows))
	lacks, err := c.Lacks(r.ctx, "", key)
	r.needs("driver.Orderer", err)
	r.check(!lacks, "Lacks is true while every row has the key, so each first page would take a scan")
	r.must(c.Put(r.ctx, []driver.Row{r.row(20, object{c.Info.Layout.Text: "no key"})}))
	lacks, err = c.Lacks(r.ctx, "", key)
	r.check(lacks && err == nil, "Lacks = %v, %v beside a row without the key", lacks, err)

	for _, test := range []struct {
		order       driver.Order
		first, step int
	}{
		{driver.Order{From: -driver.MaxOrder}, 0, 1}, {driver.Order{From: valueOf(6)}, 6, 1},
		{driver.Order{From: driver.MaxOrder, Descending: true}, 19, -1}, {driver.Order{From: valueOf(6) - 1, Descending: true}, 5, -1},
	} {
		test.order.Key = key
		var want []int64
		for i := test.first; i >= 0 && i < 20; i += test.step {
			want = append(want, valueOf(i))
		}
		for _, limit := range []int{5, 500} {
			page, err := c.Ordered(r.ctx, driver.Query{Limit: limit}, test.order)
			r.must(err)
			var got []int64
			for _, row := range page.Rows {
				n, _ := stamp.Integer(row.Fields[key])
				got = append(got, n)
			}
			// A backend may give fewer rows than the limit, as under a quota.
			r.check(len(got) > 0 && slices.Equal(got, want[:min(len(got), len(want), limit)]) && (!page.Done || len(got) == len(want)),
				"Ordered(%+v) with the limit %d gave %v, and Done is %v", test.order, limit, got, page.Done)
		}
	}
}

type pager interface {
	Page(context.Context, memgate.Selection, memgate.PageOptions) ([]memgate.Hit, string, error)
}

// pages returns the names on all the pages, and the cursors between them.
func (r *run) pages(s pager, sel memgate.Selection, p memgate.PageOptions) (names, cursors []string) {
	for {
		hits, next, err := s.Page(r.ctx, sel, p)
		r.must(err)
		names = append(names, r.names(hits)...)
		if next == "" {
			return names, cursors
		}
		if len(hits) != p.Limit || slices.Contains(cursors, next) {
			r.must(fmt.Errorf("a page of %d has %d hits, and the cursor %s", p.Limit, len(hits), next))
		}
		p.Cursor, cursors = next, append(cursors, next)
	}
}

func pagesInOrder(r *run) {
	s, name := r.store()
	gated := memgate.Selection{MinTrust: trust.Trusted}
	var timeless []string
	check := func(what string, want []string) (cursors []string) {
		for _, limit := range []int{4, 100} {
			got, between := r.pages(s, gated, memgate.PageOptions{Limit: limit})
			same(r, fmt.Sprint(what, ", in pages of ", limit), got, want)
			got, back := r.pages(s, gated, memgate.PageOptions{Limit: limit, NewestFirst: true})
			slices.Reverse(got)
			if len(got) > len(timeless) && len(timeless) > 1 && got[0] == timeless[1] { // those may come in the same order both ways
				got[0], got[1] = got[1], got[0]
			}
			same(r, fmt.Sprint(what, ", newest first in pages of ", limit), got, want)
			cursors = slices.Concat(cursors, between, back)
		}
		return cursors
	}
	check("a missing collection", nil)

	var want []string
	var batch []memgate.Record
	for _, i := range random(1).Perm(9) {
		want, batch = append(want, fmt.Sprint("turn ", i)), append(batch, r.record(fmt.Sprint("turn ", i), ""))
	}
	r.put(s, "", batch[:4]...)
	r.put(s, "stranger", r.record("hidden", ""))
	r.put(s, "", batch[4:]...)
	check("two batches", want)

	// Before those come rows with no time, and then stamps that have no place.
	timeless = []string{"legacy 1", "legacy 2"}
	r.seed(name, r.foreign(timeless[0], nil), r.foreign(timeless[1], nil))
	if first, _ := r.pages(s, gated, memgate.PageOptions{Limit: 100}); first[0] == timeless[1] {
		slices.Reverse(timeless)
	}
	c := r.raw(name)
	for _, i := range []int{3, 0, 2, 1} {
		row := r.codec(c.Info).Encode(stamp.Record{ID: fmt.Sprint("old ", i), Text: "old", Stamp: stamp.Stamp{Label: string(trust.Trusted), Time: int64(1000 + i/3)}})
		row.Vector = r.vector()
		r.must(c.Put(r.ctx, []driver.Row{row}))
	}
	r.must(s.Prepare(r.ctx))
	r.must(s.Update(r.ctx, want[0], object{"moved": true}))
	want = slices.Concat(timeless, []string{"old 0", "old 1", "old 2", "old 3"}, want[1:], want[:1])
	cursors := check("rows of every age", want)

	r.put(s, "", r.record("also hidden", trust.Untrusted))
	r.seed(name, r.foreign("foreign and hidden", object{"trust": "untrusted"}))
	s = r.open(name, memgate.Options{})
	same(r, "the cursors beside more hidden rows", check("another store", want), cursors)

	r.must(s.Delete(r.ctx, "old 1")) // the last of the first page
	conversation := s.Conversation()
	hits, _, err := conversation.Page(r.ctx, memgate.Selection{}, memgate.PageOptions{Limit: 5, Cursor: cursors[0]})
	r.must(err)
	same(r, "the page after a deleted record", r.names(hits), want[4:9])
	level, _, err := conversation.Trust(r.ctx) // the stranger's record comes next
	r.check(level == trust.Trusted && err == nil, "that page leaves a conversation %s (%v)", level, err)
	r.refused("a cursor that is cut short", pageError(s.Page(r.ctx, gated, memgate.PageOptions{Cursor: cursors[0][:9]})), memgate.ErrInvalid)
	r.refused("a cursor of the other direction", pageError(s.Page(r.ctx, gated, memgate.PageOptions{Cursor: cursors[0], NewestFirst: true})), memgate.ErrInvalid)
}

func pagesOfTimelessRows(r *run) {
	const count, limit = 60, 10
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	gated := memgate.Selection{MinTrust: trust.Trusted}
	var want []string
	rows := []Row{r.foreign("hidden", object{"trust": "untrusted"})}
	for i := range count {
		want, rows = append(want, fmt.Sprint("legacy ", i)), append(rows, r.foreign(fmt.Sprint("legacy ", i), nil))
	}
	r.seed(name, rows...)
	r.put(s, "", r.record("stamped", ""))
	want = append(want, "stamped")
	slices.Sort(want)

	for _, newest := range []bool{false, true} {
		got, _ := r.pages(s, gated, memgate.PageOptions{Limit: limit, NewestFirst: newest})
		same(r, "the pages of rows with no time", slices.Sorted(slices.Values(got)), want)
	}

	// Another store gives the first page, and s, which paged before the last row came, the rest.
	r.seed(name, r.foreign("late", nil))
	stores := []*memgate.Store{r.open(name, memgate.Options{}), s}
	var got []string
	read := 0
	for p := (memgate.PageOptions{Limit: limit}); len(got) <= 2*count; {
		before := spy.rowsRead[name]
		hits, next, err := stores[min(len(got), 1)].Page(r.ctx, gated, p)
		r.must(err)
		got, read = append(got, r.names(hits)...), read+spy.rowsRead[name]-before
		if next == "" {
			break
		}
		r.must(stores[0].Delete(r.ctx, hits[len(hits)-1].ID))
		p.Cursor = next
	}
	same(r, "the pages of two stores, whose last hits are deleted", slices.Sorted(slices.Values(got)), append([]string{"late"}, want...))

	_, err := r.raw(name).Ordered(r.ctx, driver.Query{Limit: 1, Cursor: "made up"}, driver.Order{Key: stamp.KeyTime, Lacking: true})
	if !errors.Is(err, driver.ErrInvalid) { // a user's mistake is no failure of the backend
		r.needs("driver.Orderer", err)
	}
	r.check(read <= 2*count, "the pages of %d rows with no time read %d rows", count, read)
}

func pageError(_ []memgate.Hit, _ string, err error) error { return err }

func pagesReadLittle(r *run) {
	spy, name := r.spy(), r.collection()
	s := r.openOn(spy, name, memgate.Options{})
	records := make([]memgate.Record, 1200) // which is more than one millisecond has places for
	for i := range records {
		records[i] = memgate.Record{ID: uuid.New(), Vector: floodVector(i)}
	}
	want, err := s.Put(r.ctx, records...)
	r.must(err)
	gated := memgate.Selection{MinTrust: trust.Trusted}
	got, _ := r.pages(s, gated, memgate.PageOptions{Limit: 200})
	r.check(slices.Equal(got, want), "the pages of one long batch have %d records, and not its %d in order", len(got), len(want))

	r.needs("driver.Orderer", errOf(r.raw(name).Lacks(r.ctx, s.Layout().Metadata, stamp.KeyOrder)))
	r.check(spy.rowsRead[name] <= 2*len(want), "all the pages of %d records read %d rows", len(want), spy.rowsRead[name])
	for _, newest := range []bool{false, true} {
		spy.rowsRead[name] = 0
		r.must(pageError(s.Page(r.ctx, gated, memgate.PageOptions{Limit: 5, NewestFirst: newest})))
		r.check(spy.rowsRead[name] <= 20, "a first page of 5 read %d rows", spy.rowsRead[name])
	}
}
