package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/ledger"
)

func aboutCopies(records int) string {
	text := fmt.Sprintf("Records that may be copies: %d", records)
	if records > 0 {
		text += ". Their writers had been served this, and named no source. To hold them, use quarantine --after-reading."
	}
	return text
}

// poison returns what the selectors name, for the ledger. It knows records by their ids and authors alone.
func (s *selectors) poison() (ledger.Poison, error) {
	rest := *s
	rest.ids, rest.authors, rest.since = nil, nil, nil
	if !rest.isEmpty() || (len(s.ids) == 0) == (len(s.authors) == 0) {
		return ledger.Poison{}, wrong("--after-reading goes with either --id or --author, and with no other selector but --since")
	}
	p := ledger.Poison{IDs: s.ids, Authors: s.authors}
	if len(s.since) > 0 {
		p.Since = slices.MinFunc(s.since, time.Time.Compare)
	}
	return p, nil
}

// copiesHere returns filters for the possible copies in the store's collection, and says where the others are.
func (a *app) copiesHere(ctx context.Context, store *memgate.Store, only *selectors, within time.Duration) (selections []filter.Expr, records int, _ error) {
	poison, err := only.poison()
	if err != nil {
		return nil, 0, err
	}
	copies, err := a.book.CopiesOf(ctx, store, poison, within)
	byCollection := map[string][]ledger.Copy{}
	for _, c := range copies {
		byCollection[c.Collection] = append(byCollection[c.Collection], c)
	}
	for _, name := range slices.Sorted(maps.Keys(byCollection)) {
		if name != a.collection {
			a.note("%d more may be copies in the collection %q, and stay as they are: repeat this there by --author, or by each --record-version in trace --json",
				ledger.CountRecords(byCollection[name]), name)
		}
	}
	var versions, ids []string
	for _, c := range byCollection[a.collection] {
		if c.Version == "" {
			ids = append(ids, c.ID)
		} else {
			versions = append(versions, c.Version)
		}
	}
	if len(versions) > 0 {
		selections = append(selections, memgate.ByVersion(versions...))
	}
	if len(ids) > 0 {
		selections = append(selections, memgate.ByID(ids...))
	}
	return selections, ledger.CountRecords(byCollection[a.collection]), err
}
