package testserver

import (
	"database/sql"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// CheckRowStaysWhole changes another program's row, and rolls each change back. rest
// returns all that the row has beside what memgate reads, through the vendor's client.
func CheckRowStaysWhole[T any](t *testing.T, h conformance.Harness, collection, id string, rest func() T) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "ledger.db"))
	must.Succeed(t, err)
	defer db.Close()
	book, err := ledger.Open(t.Context(), db, nil)
	must.Succeed(t, err)
	defer func() { must.Succeed(t, book.Close()) }()
	s, ctx := Open(t, h, collection, memgate.Options{Hooks: []memgate.Hook{book.Hook()}}), memgate.WithAuthor(t.Context(), "eve")
	must.Succeed(t, s.SetTier(t.Context(), "eve", trust.Owner))
	hits, err := s.Get(ctx, memgate.Selection{Vectors: true}, id)
	must.Succeed(t, err)
	put := func(text string) error {
		_, err := s.Put(ctx, memgate.Record{ID: id, Text: text, Vector: hits[0].Vector, Metadata: hits[0].Metadata, Trust: trust.Trusted})
		return err
	}
	want := rest()
	whole := func(when string) {
		t.Helper()
		if got := rest(); !reflect.DeepEqual(got, want) {
			t.Fatalf("after %s the row has\n%v, want\n%v", when, got, want)
		}
	}
	for _, change := range []struct {
		name  string
		keeps bool
		make  func() error
	}{
		{"Update", true, func() error { return s.Update(ctx, id, map[string]any{"seen": "yes"}) }},
		{"a Put of the same text", true, func() error { return put(hits[0].Text) }},
		{"a Put of another text", false, func() error { return put("poison") }},
		{"Delete", false, func() error { return s.Delete(ctx, id) }},
	} {
		must.Succeed(t, change.make())
		if change.keeps {
			whole(change.name)
		}
		if result, err := book.Rollback(t.Context(), s, "eve", time.Time{}, nil); err != nil || len(result.Restored) != 1 {
			t.Fatalf("the rollback of %s gave %+v and %v", change.name, result, err)
		}
		whole("the rollback of " + change.name)
	}
}
