package conformance

import (
	"context"
	"errors"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/trust"
)

// A stepper calls before ahead of each of a store's requests, which an error then fails.
type stepper struct {
	driver.Driver
	before func() error
}

func (s *stepper) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := s.Driver.Open(ctx, name)
	return stepped{backend.Passing{Collection: c}, s}, info, err
}

func (s *stepper) step(request func() error) error {
	if s.before != nil {
		if err := s.before(); err != nil {
			return err
		}
	}
	return request()
}

type stepped struct {
	backend.Passing
	*stepper
}

func (s stepped) Get(ctx context.Context, q driver.Query) (rows []driver.Row, err error) {
	err = s.step(func() error { rows, err = s.Collection.Get(ctx, q); return err })
	return rows, err
}

func (s stepped) Scan(ctx context.Context, q driver.Query) (page driver.Page, err error) {
	err = s.step(func() error { page, err = s.Collection.Scan(ctx, q); return err })
	return page, err
}

func (s stepped) Put(ctx context.Context, rows []driver.Row) error {
	return s.step(func() error { return s.Collection.Put(ctx, rows) })
}

func (s stepped) Patch(ctx context.Context, rows []driver.Row) error {
	return s.step(func() error { return s.Collection.Patch(ctx, rows) })
}

func (s stepped) Delete(ctx context.Context, ids []string) error {
	return s.step(func() error { return s.Collection.Delete(ctx, ids) })
}

func (s stepped) Swap(ctx context.Context, swaps []driver.Swap) error {
	return s.step(func() error { return s.Passing.Swap(ctx, swaps) })
}

func (s stepped) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return s.step(func() error { return s.Passing.PatchIf(ctx, patches) })
}

// An overlap is two stores on one collection, of which the slow one can be interrupted.
type overlap struct {
	*run
	steps       *stepper
	slow, quick *memgate.Store
}

func (r *run) overlap() overlap {
	o, name := overlap{run: r, steps: &stepper{Driver: r.h.Driver}}, r.collection()
	o.slow, o.quick = r.openOn(o.steps, name, memgate.Options{}), r.open(name, watching)
	return o
}

// atEachStep plays rounds, with ids of their own, until the slow call has too few
// requests to be interrupted. In round n, interrupt(call, f) runs f before call's nth request.
func (o overlap) atEachStep(round func(id func(string) string, interrupt func(call, f func() error) error)) {
	n := 0
	for reached := true; reached; {
		n++
		id := func(name string) string { return fmt.Sprint(name, " ", n) }
		round(id, func(call, f func() error) error {
			left, stopped := n, error(nil)
			o.steps.before = func() error {
				left--
				if left == 0 {
					stopped = f()
				}
				return stopped
			}
			err := call()
			o.steps.before, reached = nil, left <= 0
			if !reached {
				_ = f() // it comes afterwards, when there is nothing left to stop
			}
			return err
		})
	}
	o.check(n > 2, "the call made only %d requests", n-1)
}

func (o overlap) quarantine(s *memgate.Store, ids ...string) func() error {
	return func() error { return errOf(s.Quarantine(o.ctx, memgate.ByID(ids...))) }
}

func (o overlap) release(s *memgate.Store, ids ...string) func() error {
	return func() error { return errOf(s.Release(o.ctx, memgate.ByID(ids...))) }
}

func (o overlap) ranksAt(id string, want trust.Level) {
	same(o.run, "the trust of "+id, o.hit(o.quick, id).Trust, want)
}

var errKilled = errors.New("the process has been killed")

func writeRoundQuarantine(r *run) {
	o := r.overlap()
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		note := r.record(id("note"), "", r.write(o.quick, "", id("page"), ""))
		r.must(errOf(o.slow.Conversation().Put(r.ctx, r.record(id("earlier"), "", note.Sources...))))
		r.must(interrupt(func() error { return r.try(o.slow, "", note) }, o.quarantine(o.quick, id("page"))))
		o.ranksAt(id("note"), trust.Untrusted)
	})
}

func quarantineRoundWrite(r *run) {
	o := r.overlap()
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		note := r.write(o.quick, "", id("note"), "", r.write(o.quick, "", id("page"), ""))
		r.must(interrupt(o.quarantine(o.slow, id("page")), func() error {
			r.write(o.quick, "", id("digest"), "", r.write(o.quick, "", id("summary"), "", note))
			return nil
		}))
		o.ranksAt(id("digest"), trust.Untrusted)
		r.must(o.release(o.quick, id("page"))())
	})
}

func loweringRoundWrite(r *run) {
	o := r.overlap()
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		page := r.write(o.quick, "", id("page"), "")
		lower := func() error { return errOf(o.slow.Relabel(r.ctx, memgate.ByID(id("page")), trust.External)) }
		r.must(interrupt(lower, func() error { return r.try(o.quick, "", r.record(id("note"), "", page)) }))
		o.ranksAt(id("note"), trust.External)
	})
}

// bothOf writes a note that is made from two records.
func (o overlap) bothOf(id func(string) string) {
	o.write(o.quick, "", id("note"), "", o.write(o.quick, "", id("a"), ""), o.write(o.quick, "", id("b"), ""))
}

func twoQuarantines(r *run) {
	o := r.overlap()
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		o.bothOf(id)
		r.must(interrupt(o.quarantine(o.slow, id("a")), o.quarantine(o.quick, id("b"))))
		r.must(o.release(o.quick, id("a"))())
		o.ranksAt(id("note"), trust.Untrusted)
		r.must(o.release(o.quick, id("b"))())
		o.ranksAt(id("note"), trust.Trusted)
	})
}

func releaseRoundQuarantine(r *run) {
	o := r.overlap()
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		o.bothOf(id)
		r.must(o.quarantine(o.quick, id("a"))())
		r.must(interrupt(o.release(o.slow, id("a")), o.quarantine(o.quick, id("b"))))
		o.ranksAt(id("note"), trust.Untrusted)
		r.must(o.release(o.quick, id("b"))())
		o.ranksAt(id("note"), trust.Trusted)
	})
}

func killedRelease(r *run) {
	o := r.overlap()
	notes := r.open(r.collection(), watching)
	o.atEachStep(func(id func(string) string, interrupt func(call, f func() error) error) {
		r.write(notes, "", id("note"), "", r.write(o.quick, "", id("a"), ""), r.write(o.quick, "", id("b"), ""))
		r.must(o.quarantine(o.quick, id("a"), id("b"))())
		err := interrupt(o.release(o.slow, id("a")), func() error { return errKilled })
		r.check(err == nil || errors.Is(err, errKilled), "Release returned %v", err)
		same(r, "the trust of a note that only a case holds", r.hit(notes, id("note")).Trust, trust.Untrusted)
		r.must(o.release(o.quick, id("a"), id("b"))())
		o.ranksAt(id("a"), trust.Trusted)
		same(r, "the trust of the note once all is released", r.hit(notes, id("note")).Trust, trust.Trusted)
	})
}
