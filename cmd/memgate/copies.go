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

func aboutCopies(records int, mayBeLive bool) string {
	text := fmt.Sprintf("Records that may be copies: %d", records)
	if mayBeLive {
		text += ". Their writers had been served this, or a copy of it. To hold them, use quarantine --after-reading."
	}
	return text
}

// subjects returns what the selectors name, for the ledger. It knows records by their ids and authors alone.
func (s *selectors) subjects() (subjects []ledger.Subject, _ error) {
	rest := *s
	rest.ids, rest.authors, rest.since = nil, nil, nil
	if !rest.isEmpty() || (len(s.ids) == 0) == (len(s.authors) == 0) {
		return nil, wrong("--after-reading goes with either --id or --author, and with no other selector but --since")
	}
	var since time.Time
	if len(s.since) > 0 {
		since = slices.MinFunc(s.since, time.Time.Compare)
	}
	for _, id := range s.ids {
		subjects = append(subjects, ledger.Subject{ID: id, Since: since})
	}
	for _, author := range s.authors {
		subjects = append(subjects, ledger.Subject{Author: author, Since: since})
	}
	return subjects, nil
}

// copiesHere returns the filter for the possible copies in the store's collection, and says where the others are.
func (a *app) copiesHere(ctx context.Context, store *memgate.Store, only *selectors, within time.Duration) (_ filter.Expr, records int, _ error) {
	subjects, err := only.subjects()
	if err != nil {
		return filter.Expr{}, 0, err
	}
	copies, err := a.book.CopiesOf(ctx, store, within, subjects...)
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
	return ledger.Selecting(copies, a.collection), ledger.CountRecords(byCollection[a.collection]), err
}
