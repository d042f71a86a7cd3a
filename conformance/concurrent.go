package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/trust"
)

// during repeats background on n goroutines while it calls foreground. Each of
// them has finished one call before foreground starts.
func (r *run) during(n int, background, foreground func() error) {
	var started, finished sync.WaitGroup
	var over atomic.Bool
	errs := make([]error, n)
	started.Add(n)
	for i := range errs {
		finished.Go(func() {
			errs[i] = background()
			started.Done()
			for errs[i] == nil && !over.Load() {
				errs[i] = background()
			}
		})
	}
	started.Wait()
	err := foreground()
	over.Store(true)
	finished.Wait()
	r.must(errors.Join(append(errs, err)...))
}

func writesAreAtOnce(r *run) {
	c, _ := r.prepared()
	version := func(i int) object { return object{"a": fmt.Sprint(i), "b": fmt.Sprint(i)} }
	row := r.row(0, version(0))
	r.must(c.Put(r.ctx, []driver.Row{row}))
	read := func() error {
		got, err := c.Get(r.ctx, driver.Query{IDs: []string{row.ID}})
		if err == nil && (len(got) != 1 || got[0].Fields["a"] == nil || got[0].Fields["a"] != got[0].Fields["b"]) {
			return fmt.Errorf("during a Put or a Patch of two fields, Get returned %s, want the row as it was before or after", briefRows(got))
		}
		return err
	}
	r.during(1, read, func() (err error) {
		for i := 1; i <= 20 && err == nil; i++ {
			err = cmp.Or(c.Put(r.ctx, []driver.Row{{ID: row.ID, Fields: version(2 * i), Vector: row.Vector}}),
				c.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: version(2*i + 1)}}))
		}
		return err
	})
}

// patchUndoesNoDelete deletes each row while it is being patched over and over. A Patch
// that reads and then writes is between the two for much of that time.
func patchUndoesNoDelete(r *run) {
	const patchers, deletes = 3, 20
	deleter, name := r.prepared()
	patcher := r.raw(name) // a lock inside one handle would not stop another process
	r.prepare(patcher)
	rows := make([]driver.Row, deletes)
	for i := range rows {
		rows[i] = r.row(i, object{"a": "x"})
	}
	r.must(deleter.Put(r.ctx, rows))
	var changes atomic.Int64
	for _, row := range rows {
		r.during(patchers,
			func() error {
				return patcher.Patch(r.ctx, []driver.Row{{ID: row.ID, Fields: object{"n": changes.Add(1)}}})
			},
			func() error { return deleter.Delete(r.ctx, []string{row.ID}) })
	}
	back, err := deleter.Get(r.ctx, driver.Query{IDs: idsOf(rows)})
	r.must(err)
	r.check(len(back) == 0, "after %d deletes that each overlapped a Patch, Get returned %s, want none", deletes, briefRows(back))
}

// concurrentWrites searches while two writers change the trust of the nearest records.
func concurrentWrites(r *run) {
	s, _ := r.store()
	r.put(s, "", r.record("steady", trust.Trusted))
	var searches atomic.Int64
	var failed atomic.Bool
	search := func() error {
		defer searches.Add(1)
		hits, err := s.Search(r.ctx, memgate.Query{Vector: query, Limit: 3, MinTrust: trust.Trusted})
		others := slices.DeleteFunc(slices.Clone(hits), func(h memgate.Hit) bool { return h.Text == string(trust.Trusted) })
		if err == nil && (len(others) != 1 || others[0].ID != "steady") {
			err = fmt.Errorf("a gated search returned %+v", hits)
		}
		if err != nil {
			failed.Store(true)
		}
		return err
	}
	// flip goes on until enough searches have met its writes, however slow they are.
	flip := func(id string) (err error) {
		const writes, overlapping = 40, 10
		enough := searches.Load() + overlapping
		for i := 0; err == nil && !failed.Load() && (i < writes || searches.Load() < enough); i++ {
			label := []trust.Level{trust.Untrusted, trust.Trusted}[i%2]
			err = cmp.Or(s.Delete(r.ctx, id),
				errOf(s.Put(r.ctx, memgate.Record{ID: id, Text: string(label), Trust: label, Vector: floodVector(i)})))
		}
		return err
	}
	r.during(2, search, func() error {
		other := make(chan error)
		go func() { other <- flip("flip 0") }()
		return errors.Join(flip("flip 1"), <-other)
	})
}
