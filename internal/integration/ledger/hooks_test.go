package ledger_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/wordvec"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// everyChange is each call that changes a store which has the records x and held.
func everyChange(t *testing.T, archive []byte) map[string]func(*memgate.Store) error {
	ctx, x := t.Context(), memgate.ByID("x")
	return map[string]func(*memgate.Store) error{
		"put":          func(s *memgate.Store) error { return errOf(s.Put(ctx, memgate.Record{Text: "new"})) },
		"update":       func(s *memgate.Store) error { return s.Update(ctx, "x", object{"k": "v"}) },
		"delete":       func(s *memgate.Store) error { return s.Delete(ctx, "x") },
		"delete-where": func(s *memgate.Store) error { return errOf(s.DeleteWhere(ctx, x)) },
		"quarantine":   func(s *memgate.Store) error { return errOf(s.Quarantine(ctx, x)) },
		"release":      func(s *memgate.Store) error { return errOf(s.Release(ctx, memgate.Quarantined())) },
		"relabel":      func(s *memgate.Store) error { return errOf(s.Relabel(ctx, x, trust.Owner)) },
		"endorse":      func(s *memgate.Store) error { return errOf(s.Endorse(ctx, x, trust.Owner)) },
		"reseal":       func(s *memgate.Store) error { return errOf(s.Reseal(ctx, &memgate.ResealOptions{Unkeyed: true})) },
		"reembed":      func(s *memgate.Store) error { return errOf(s.Reembed(ctx, x)) },
		"set-tier":     func(s *memgate.Store) error { return s.SetTier(ctx, "eve", trust.System) },
		"import": func(s *memgate.Store) error {
			return errOf(s.Import(ctx, bytes.NewReader(archive), &memgate.ImportOptions{Tiers: true}))
		},
	}
}

func TestAHookCanRefuseEveryChangeAndTheLedgerCanUndoIt(t *testing.T) {
	var archive bytes.Buffer
	elsewhere := newWorld(t, "sqlite", testserver.URL(t, "sqlite"), memgate.Options{Embedder: wordvec.Embedder{}})
	must.Succeed(t, elsewhere.plain.SetTier(t.Context(), "cat", trust.Owner))
	must.Succeed(t, errOf(elsewhere.plain.Put(elsewhere.as("cat"), memgate.Record{Text: "imported"})))
	must.Succeed(t, errOf(elsewhere.plain.Export(t.Context(), &archive, filter.Expr{})))

	for name, change := range everyChange(t, archive.Bytes()) {
		t.Run(name, func(t *testing.T) {
			w, ctx := simpleWorld(t), t.Context()
			vector, _ := wordvec.Embedder{}.EmbedQuery(ctx, "another model")
			must.Succeed(t, errOf(w.plain.Put(ctx, memgate.Record{ID: "x", Text: "x", Vector: vector}, memgate.Record{ID: "held", Text: "x", Vector: vector})))
			must.Succeed(t, errOf(w.plain.Quarantine(ctx, memgate.ByID("held"))))
			frozen, ended := errors.New("frozen"), []string{}
			open := func(hook memgate.Hook) *memgate.Store {
				return testserver.Open(t, w.h, w.name, memgate.Options{
					IdentityCollection: w.identities, Embedder: wordvec.Embedder{}, SealKeys: [][]byte{make([]byte, 32)}, SealStage: memgate.SealsWritten, Hooks: []memgate.Hook{hook},
				})
			}
			first := w.moment()
			err := change(open(memgate.Hook{
				Change: func(context.Context, memgate.Call, []memgate.Change) (func(error), error) { return nil, frozen },
				Done: func(_ context.Context, c memgate.Call, o memgate.Outcome) {
					ended = append(ended, fmt.Sprint(c.Name, " ", errors.Is(o.Err, frozen)))
				},
			}))
			refused(t, err, memgate.ErrProtected, "a hook refused the change: frozen")
			same(t, "the calls that ended", ended, []string{name + " true"})
			same(t, "the refused call has changed nothing", w.moment().equals(first), true)

			w.store = open(w.book.Hook())
			must.Succeed(t, change(w.store))
			same(t, "the call has changed nothing", w.moment().equals(first), false)
			same(t, "what its undo leaves", w.undo(w.calls()[0]).Left, []ledger.Left{})
			same(t, "its undo has put all back", w.moment().equals(first), true)
		})
	}
}

func TestAHookCannotRaiseARecordOrWidenARead(t *testing.T) {
	w := newWorld(t, "sqlite", testserver.URL(t, "sqlite"), memgate.Options{Hooks: []memgate.Hook{{
		Start: func(ctx context.Context, _ memgate.Call) context.Context { return memgate.WithAuthor(ctx, "ann") },
		Serve: func(_ context.Context, _ memgate.Call, records []memgate.Version) error {
			for i := range records {
				records[i].Trust = trust.System
				clear(records[i].SourceAuthors)
			}
			return nil
		},
		Change: func(_ context.Context, _ memgate.Call, changes []memgate.Change) (func(error), error) {
			changes[0].After.Trust = trust.System
			clear(changes[0].After.SourceAuthors)
			return nil, nil
		},
	}}})
	w.put("stranger", "claim", "x")
	w.put("", "nobody's", "x")
	w.put("bot", "summary", "x", w.get("bot", "claim"))
	w.has("claim=x/unclassified nobody's=x/trusted summary=x/unclassified")
	summary := w.get("bot", "summary")
	same(t, "the summary", []any{summary.Trust, summary.Provenance.SourceAuthors}, []any{trust.Unclassified, []string{"stranger"}})
}

func TestAHookCanWithholdEveryRead(t *testing.T) {
	w, ctx := newWorld(t, "sqlite", testserver.URL(t, "sqlite"), memgate.Options{Hooks: []memgate.Hook{{
		Serve: func(context.Context, memgate.Call, []memgate.Version) error { return errors.New("withheld") },
	}}}), t.Context()
	w.put("", "x", "private")
	var got bytes.Buffer
	note := func(hits any, err error) {
		refused(t, err, memgate.ErrUnavailable, "withheld")
		fmt.Fprint(&got, hits)
	}
	note(w.store.Search(ctx, memgate.Query{Text: "private"}))
	note(w.store.Get(ctx, memgate.Selection{}, "x"))
	note(w.store.Export(ctx, &got, filter.Expr{}))
	for hit, err := range w.store.List(ctx, memgate.Selection{}) {
		note(hit, err)
	}
	same(t, "the text was given out", strings.Contains(got.String(), "private"), false)
}
