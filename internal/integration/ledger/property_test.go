package ledger_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/internal/wordvec"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

var seeds = flag.Int("seeds", 1, "how many sequences the property test runs on each backend")

// A moment is all that a collection holds.
type moment struct {
	rows  map[string]driver.Row
	tiers map[string]trust.Level
}

func (w world) moment() moment {
	raw, err := backend.Open(w.t.Context(), w.h.Driver, w.name)
	must.Succeed(w.t, err)
	defer raw.Close()
	m := moment{rows: map[string]driver.Row{}}
	for rows, err := range raw.Pages(w.t.Context(), driver.Query{Vectors: true}) {
		must.Succeed(w.t, err)
		for _, row := range rows {
			m.rows[row.ID] = row
		}
	}
	m.tiers, err = w.plain.Identities(w.t.Context())
	must.Succeed(w.t, err)
	return m
}

// equals allows for a backend that normalises or moves the vectors that it is given.
func (m moment) equals(other moment) bool {
	return maps.Equal(m.tiers, other.tiers) && maps.EqualFunc(m.rows, other.rows, func(a, b driver.Row) bool {
		return reflect.DeepEqual(a.Fields, b.Fields) && backend.Cosine(a.Vector, b.Vector) < 1e-5
	})
}

// A player makes random calls on a few records.
type player struct {
	world
	rng *rand.Rand
	ids []string
}

func pick[T any](p player, from ...T) T { return from[p.rng.IntN(len(from))] }

func newPlayer(t *testing.T, backend string, seed int) player {
	opts := memgate.Options{Embedder: wordvec.Embedder{}}
	if seed%2 == 1 {
		opts.SealKeys, opts.SealStage = [][]byte{make([]byte, 32)}, memgate.SealsWritten
	}
	if seed%3 == 2 && backend != "chroma" && backend != "weaviate" {
		opts.Layout = memgate.Layout{Metadata: "inner"}
	}
	p := player{newWorld(t, backend, testserver.URL(t, "sqlite"), opts), rand.New(rand.NewPCG(uint64(seed), 1)), []string{"a", "b", "c", "d"}}
	for _, id := range p.ids[:2] {
		must.Succeed(t, errOf(p.plain.Put(t.Context(), memgate.Record{ID: id, Text: "first " + id, Metadata: object{"tags": []any{"x"}}})))
	}
	if opts.Layout.Metadata == "" {
		vector, _ := opts.Embedder.EmbedQuery(t.Context(), "another model")
		for _, metadata := range []object{{"page": "1"}, {"trust": "external"}, {"trust": "odd"}} {
			p.ids = append(p.ids, uuid.Named(fmt.Sprint(metadata)))
			must.Succeed(t, p.h.Seed(t.Context(), p.name, []conformance.Row{{ID: p.ids[len(p.ids)-1], Text: "foreign", Vector: vector, Metadata: metadata}}))
		}
	}
	return p
}

// play makes one call, which the policy may refuse.
func (p player) play() {
	ctx, id := p.t.Context(), pick(p, p.ids...)
	author, some := p.as(pick(p, "", "ann", "bot", "eve")), memgate.ByID(id, pick(p, p.ids...))
	level := pick(p, trust.Owner, trust.Trusted, trust.External, trust.Untrusted)
	put := func() error {
		r := memgate.Record{ID: id, Text: fmt.Sprint("word", p.rng.IntN(100)), Metadata: object{"n": p.rng.IntN(3)}}
		if source, exists := p.hits()[pick(p, p.ids...)]; exists && p.rng.IntN(2) == 0 {
			r.Sources = []memgate.Hit{source}
		}
		return errOf(p.store.Put(author, r, memgate.Record{Text: "new"}))
	}
	err := pick(p, put, put, put,
		func() error { return p.store.Update(author, id, object{"n": pick[any](p, nil, 7), "more": "x"}) },
		func() error { return p.store.Delete(author, id) },
		func() error { return errOf(p.store.DeleteWhere(author, filter.Eq("n", 2))) },
		func() error { return errOf(p.store.Quarantine(ctx, some)) },
		func() error { return errOf(p.store.Quarantine(ctx, some)) },
		func() error { return errOf(p.store.Release(ctx, some)) },
		func() error { return errOf(p.store.Relabel(ctx, some, level)) },
		func() error { return errOf(p.store.Endorse(ctx, some, level)) },
		func() error { return errOf(p.store.Reembed(ctx, some)) },
		func() error { return p.store.SetTier(ctx, pick(p, "bot", "eve", "new"), level) },
	)()
	if !errors.Is(err, memgate.ErrProtected) && !errors.Is(err, memgate.ErrNotFound) {
		must.Succeed(p.t, err)
	}
}

// calls returns the first entry of each call that has changed something.
func (w world) calls() (numbers []int64) {
	for _, e := range w.log(ledger.Filter{}) {
		if e.Outcome == ledger.Done && e.PartOf == 0 {
			numbers = append(numbers, e.Number)
		}
	}
	return numbers
}

func eachSequence(t *testing.T, f func(*testing.T, player)) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		for seed := range *seeds {
			t.Run(fmt.Sprint(backend, "/", seed), func(t *testing.T) { f(t, newPlayer(t, backend, seed)) })
		}
	}
}

func TestUndoingInReverseGivesBackTheFirstRows(t *testing.T) {
	eachSequence(t, func(t *testing.T, p player) {
		first := p.moment()
		for range 30 {
			p.play()
		}
		calls := p.calls()
		if len(calls) < 10 || p.moment().equals(first) {
			t.Fatalf("only %d calls changed anything", len(calls))
		}
		for _, n := range slices.Backward(calls) {
			if r := p.undo(n); len(r.Left) > 0 {
				t.Fatalf("undo %d left %+v", n, r.Left)
			}
		}
		if last := p.moment(); !last.equals(first) {
			t.Errorf("got  %v\nwant %v", last, first)
		}
		must.Succeed(t, errOf(p.book.Verify(t.Context())))
	})
}

func TestNoUndoRaisesARecordOrLiftsALaterQuarantine(t *testing.T) {
	eachSequence(t, func(t *testing.T, p player) {
		highest, heldSince := map[string]trust.Level{}, map[string]int64{}
		// look notes how high each record has been, and the call that last added to its holds.
		var was map[string]memgate.Hit
		look := func() {
			now, calls := p.hits(), p.calls()
			for id, h := range now {
				if highest[id] == "" || h.Trust.AtLeast(highest[id]) {
					highest[id] = h.Trust
				}
				if len(h.Provenance.QuarantinedBy) > len(was[id].Provenance.QuarantinedBy) {
					heldSince[id] = calls[len(calls)-1]
				}
			}
			was = now
		}
		undone := 0
		for look(); undone < 15; look() {
			calls := p.calls()
			if len(calls) < 5 || p.rng.IntN(3) > 0 {
				p.play()
				continue
			}
			n := calls[len(calls)-1-p.rng.IntN(min(len(calls), 8))]
			restored, now := p.undo(n).Restored, p.hits()
			for id, h := range now {
				if slices.Contains(restored, id) && !highest[id].AtLeast(h.Trust) {
					t.Fatalf("undo %d raised %s to %s, above %s", n, id, h.Trust, highest[id])
				}
				if sameVersion := h.Provenance.Version == was[id].Provenance.Version; sameVersion && heldSince[id] > n && len(was[id].Provenance.QuarantinedBy) > len(h.Provenance.QuarantinedBy) {
					t.Fatalf("undo %d lifted the quarantine of %s from entry %d", n, id, heldSince[id])
				}
			}
			undone++
		}
	})
}
