package testserver

import (
	"context"
	"log/slog"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/uuid"
)

// Scratch returns the name of a collection that is dropped when the test ends.
func Scratch(tb testing.TB, h conformance.Harness) string {
	return dropped(tb, h, "Memgate_scratch_"+uuid.New()[:8])
}

func dropped(tb testing.TB, h conformance.Harness, name string) string {
	tb.Cleanup(func() {
		for _, name := range append([]string{name}, lineage.Companions(name)...) { // it may have been an identity collection
			if err := h.Drop(context.Background(), name); err != nil {
				tb.Error(err)
			}
		}
	})
	return name
}

// Open opens a store until the test ends, with the collection's own scratch identities unless opts names some.
func Open(tb testing.TB, h conformance.Harness, collection string, opts memgate.Options) *memgate.Store {
	tb.Helper()
	if opts.IdentityCollection == "" {
		opts.IdentityCollection = dropped(tb, h, collection+"_authors")
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	s, err := memgate.Open(tb.Context(), h.Driver, collection, &opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	return s
}
