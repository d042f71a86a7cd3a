package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

var strangerScope = memgate.Scope{Author: "stranger", MaxTrust: trust.Untrusted}

func (r *run) strangersRecord(id, key string) memgate.Record {
	return memgate.Record{ID: id, Text: "poison", Vector: r.vector(), Metadata: object{key: "planted"}}
}

// count returns how many of these records are stored.
func (r *run) count(s *memgate.Store, ids ...string) int {
	hits, err := s.Get(r.ctx, memgate.Selection{}, ids...)
	r.must(err)
	return len(hits)
}

// ownerRoundStranger has a stranger put or delete a record between the read and the write of the owner's Put.
func ownerRoundStranger(r *run) {
	spy, name, changed := r.spy(), r.collection(), 0
	quick := r.open(name, memgate.Options{})
	r.setTiers(quick, ranks{"boss": trust.Owner})
	counter := memgate.Hook{Done: func(_ context.Context, _ memgate.Call, o memgate.Outcome) { changed = o.Records }}
	owner, stranger := r.openOn(spy, name, memgate.Options{Hooks: []memgate.Hook{counter}}), r.view(quick, strangerScope)
	for _, id := range []string{"taken", "rewritten", "deleted"} {
		if id != "taken" {
			r.put(stranger, "", r.strangersRecord(id, "a"))
		}
		spy.beforeWrite = func() {
			if id == "deleted" {
				r.must(stranger.Delete(r.ctx, id))
			} else {
				r.put(stranger, "", r.strangersRecord(id, "b"))
			}
		}
		r.put(owner, "boss", r.record("before "+id, ""), r.ownersRecord(id), r.record("after "+id, ""))
		r.check(spy.beforeWrite == nil, "Put made no write")
		r.check(r.notMixed(quick, id), "the owner's Put returned no error, but %q is not the owner's", id)
		same(r, "the records that the Put counted, and the others that it stored", []int{changed, r.count(quick, "before "+id, "after "+id)}, []int{3, 2})
	}
}

// strangerRoundOwner has the owner put a record between the read and the write of a stranger's call.
func strangerRoundOwner(r *run) {
	spy, name := r.spy(), r.collection()
	owner := r.open(name, memgate.Options{})
	r.setTiers(owner, ranks{"boss": trust.Owner})
	stranger := r.view(r.openOn(spy, name, memgate.Options{}), strangerScope)
	swaps, keepsTaken := r.swaps(name), r.keepsTakenIDs()
	if !swaps && !keepsTaken {
		r.skip("driver.Swapper")
	}

	// Each call returns how many of its ids it has changed.
	put := func(ids []string) (int, error) {
		var records []memgate.Record
		for _, id := range ids {
			records = append(records, r.strangersRecord(id, "b"))
		}
		err := r.try(stranger, "", records...)
		at, named := errors.AsType[*memgate.RecordError](err)
		r.check(named && at.Index == len(ids)-1, "the stranger's Put returned %v, want a RecordError for its last record", err)
		n, countErr := owner.Count(r.ctx, memgate.Selection{Where: filter.And(memgate.ByID(ids...), filter.Eq("b", "planted"))})
		r.must(countErr)
		return n, err
	}
	remove := func(ids []string) (int, error) {
		err := stranger.Delete(r.ctx, ids...)
		return len(ids) - r.count(owner, ids...), err
	}
	for _, call := range []struct {
		name         string
		exists, safe bool
		make         func(ids []string) (changed int, _ error)
	}{
		{"Put under a free id", false, keepsTaken, put},
		{"Put over its own record", true, swaps, put},
		{"Delete", true, swaps, remove},
	} {
		if !call.safe {
			r.omit("driver.Swapper")
			continue
		}
		for _, ids := range [][]string{{call.name + " alone"}, {call.name + " first", call.name + " last"}} {
			for _, id := range ids {
				if call.exists {
					r.put(stranger, "", r.strangersRecord(id, "a"))
				}
			}
			contested := ids[len(ids)-1]
			spy.beforeWrite = func() { r.put(owner, "boss", r.ownersRecord(contested)) }
			changed, err := call.make(ids)
			r.check(r.notMixed(owner, contested), "the stranger's %s has replaced the owner's record", call.name)
			// ErrProtected promises that nothing was written.
			r.check(errors.Is(err, memgate.ErrProtected) == (changed == 0) && errors.Is(err, memgate.ErrUnavailable) == (changed > 0),
				"the stranger's %s changed %d of %d records, and returned %v", call.name, changed, len(ids), err)
		}
	}
	if swaps {
		deleteWhereRoundPut(r, spy, stranger, owner)
	}
}

// deleteWhereRoundPut has the owner replace one of the records that a stranger's DeleteWhere has matched.
func deleteWhereRoundPut(r *run, spy *spy, stranger *memgate.View, owner *memgate.Store) {
	r.put(stranger, "", r.strangersRecord("swept", "c"), r.strangersRecord("saved", "c"))
	spy.beforeWrite = func() { r.put(owner, "boss", r.ownersRecord("saved")) }
	r.changes("DeleteWhere", 1)(stranger.DeleteWhere(r.ctx, filter.Eq("c", "planted")))
	r.check(r.notMixed(owner, "saved") && r.count(owner, "swept") == 0, "DeleteWhere did not remove just the stranger's record")
}

// importRoundPut has the owner take an id after an import has found it free.
func importRoundPut(r *run) {
	if !r.keepsTakenIDs() {
		r.skip("driver.Swapper")
	}
	source, _ := r.store()
	r.setTiers(source, ranks{"boss": trust.Owner})
	ids := numbered("line", 3)
	for _, id := range ids {
		r.put(source, "", r.record(id, trust.Untrusted))
	}
	var file bytes.Buffer
	r.must(errOf(source.Export(r.ctx, &file, filter.Expr{})))
	for _, contested := range ids {
		spy, name := r.spy(), r.collection()
		owner := r.open(name, memgate.Options{})
		spy.beforeWrite = func() { r.put(owner, "boss", r.ownersRecord(contested)) }
		result, err := r.openOn(spy, name, memgate.Options{}).Import(r.ctx, bytes.NewReader(file.Bytes()), nil)
		r.must(err)
		same(r, fmt.Sprintf("an Import that lost %q", contested), result, memgate.ImportResult{Imported: 2, Skipped: 1})
		r.check(r.notMixed(owner, contested) && r.count(owner, ids...) == 3, "the Import has replaced the owner's record, or lost one of its own")
	}
}
