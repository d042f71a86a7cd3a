package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/ingest"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// selectors are the flags that choose records. A record must match each flag that
// is given, in any one of its values.
type selectors struct {
	ids, authors, derivedFrom, origins []string
	versions, madeFrom, texts          []string
	unstamped, atMost                  []trust.Level
	since, until                       []time.Time
	metadata                           []map[string]any // JSON filters, which can be read once the layout is known
	legacy, broken, quarantined        bool
	// ifAbsent is what the command does with an id or a version that no record has, if anything.
	ifAbsent string
}

func (s *selectors) addFlags(f *pflag.FlagSet) {
	f.Var(repeated(&s.ids, "string", parseName), "id", "only this id; repeat any selector to match any of its values")
	f.Var(repeated(&s.versions, "version", parseVersion), "record-version", "only this version of a record, as get --json shows it")
	f.Var(repeated(&s.madeFrom, "id", parseName), "made-from", "only what was made from this collection's record with this id, through any number of steps")
	f.Var(repeated(&s.authors, "string", parseName), "author", "only what this author wrote")
	f.Var(repeated(&s.derivedFrom, "string", parseName), "derived-from", "only what was made from this author's work")
	f.Var(repeated(&s.origins, "string", parseName), "origin", "only this origin")
	f.Var(repeated(&s.since, "time", parseTime), "since", "only what was written since 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 48h ago")
	f.Var(repeated(&s.until, "time", parseTime), "until", "only what was written before that time")
	f.Var(repeated(&s.metadata, "json", ingest.ParseObject), "where", `only records with this metadata, such as {"tenant": "acme", "year": {"$gte": 2025}}`)
	f.Var(repeated(&s.texts, "string", parseName), "contains", "only records whose text has this in it, in the same letter case")
	f.Var(repeated(&s.atMost, "level", trust.Parse), "max-trust", "only records that rank at this level or below")
	f.BoolVar(&s.legacy, "legacy", false, "only records with no label")
	f.Var(repeated(&s.unstamped, "level", trust.Parse), "unstamped", "only records with this plain label and no stamp")
	f.BoolVar(&s.broken, "broken", false, "only records with an unknown label, a bad stamp or a missing seal")
	f.BoolVar(&s.quarantined, "quarantined", false, "only records in quarantine")
}

func parseVersion(s string) (string, error) {
	if !stamp.Version(s).Valid() {
		return "", errors.New("that is not a version: copy the whole of one from get --json")
	}
	return s, nil
}

// isEmpty reports whether no selector is given.
func (s *selectors) isEmpty() bool {
	return len(s.metadata) == 0 && len(s.onProvenance()) == 0
}

// checkGiven refuses a change with no selector.
func (s *selectors) checkGiven() error {
	if s.isEmpty() {
		return wrong("say which records, with --id, --record-version, --made-from, --author, --derived-from, --origin, --since, --until, " +
			"--where, --contains, --max-trust, --legacy, --unstamped, --broken or --quarantined")
	}
	return nil
}

// where returns the selectors as one filter, for a collection with this layout.
func (s *selectors) where(layout memgate.Layout) (filter.Expr, error) {
	all := s.onProvenance()
	var onMetadata []filter.Expr
	for _, object := range s.metadata {
		e, err := parseWhere(object, layout)
		if err != nil {
			return e, err
		}
		onMetadata = append(onMetadata, e)
	}
	if len(onMetadata) > 0 {
		all = append(all, filter.Or(onMetadata...))
	}
	return filter.And(all...), nil
}

func parseWhere(object map[string]any, layout memgate.Layout) (filter.Expr, error) {
	e, err := filter.Parser{TrustKeys: []string{layout.Trust}}.Parse(object)
	switch {
	case errors.Is(err, filter.ErrTrustKey):
		return e, wrong("--where: %w: use --min-trust, or --unstamped for a label that another program wrote", err)
	case err != nil:
		return e, wrong("--where: %w", err)
	case native.TestsNothing(e):
		return e, wrong("--where: it tests nothing")
	}
	return e, nil
}

// onProvenance returns a filter for each selector that is given, besides --where.
func (s *selectors) onProvenance() []filter.Expr {
	all := slices.Concat(
		anyOf(s.authors, memgate.ByAuthor), anyOf(s.derivedFrom, memgate.DerivedFrom), anyOf(s.origins, memgate.ByOrigin),
		anyOf(s.since, memgate.Since), anyOf(s.until, memgate.Until), anyOf(s.unstamped, memgate.Unstamped),
		anyOf(s.texts, memgate.TextContains), anyOf(s.atMost, memgate.AtMost),
	)
	add := func(given bool, e filter.Expr) {
		if given {
			all = append(all, e)
		}
	}
	add(len(s.ids) > 0, memgate.ByID(s.ids...))
	add(len(s.versions) > 0, memgate.ByVersion(s.versions...))
	add(len(s.madeFrom) > 0, memgate.MadeFrom(s.madeFrom...))
	add(s.legacy, memgate.Legacy())
	add(s.broken, memgate.Broken())
	add(s.quarantined, memgate.Quarantined())
	return all
}

// anyOf returns one filter, or none if there are no values.
func anyOf[T any](values []T, test func(T) filter.Expr) []filter.Expr {
	var tests []filter.Expr
	for _, v := range values {
		tests = append(tests, test(v))
	}
	if len(tests) == 0 {
		return nil
	}
	return []filter.Expr{filter.Or(tests...)}
}

// selected returns the selectors' filter, which is zero if there is none. It says so
// if that matches nothing, or if one value of a repeated selector does.
func (a *app) selected(ctx context.Context, store *memgate.Store, s *selectors) (filter.Expr, error) {
	if s.isEmpty() {
		return filter.Expr{}, nil
	}
	where, err := s.where(store.Layout())
	if err != nil {
		return where, err
	}
	found, err := anyMatch(ctx, store, where)
	if err != nil {
		return where, err
	}
	if !found {
		a.note("no record matches the selectors")
		a.noteAbsent(s, len(s.ids)+len(s.versions) > 0)
		return where, nil
	}
	return where, a.noteUnmatchedValues(ctx, store, s)
}

func (a *app) noteUnmatchedValues(ctx context.Context, store *memgate.Store, s *selectors) error {
	absent := false
	for _, selector := range []struct {
		flag   string
		values []string
		test   func(string) filter.Expr
	}{
		{"id", s.ids, func(id string) filter.Expr { return memgate.ByID(id) }},
		{"record-version", s.versions, func(v string) filter.Expr { return memgate.ByVersion(v) }},
		{"author", s.authors, memgate.ByAuthor},
		{"derived-from", s.derivedFrom, memgate.DerivedFrom},
		{"origin", s.origins, memgate.ByOrigin},
	} {
		if len(selector.values) < 2 {
			continue
		}
		for _, v := range selector.values {
			found, err := anyMatch(ctx, store, selector.test(v))
			if err != nil {
				return err
			}
			if !found {
				a.note("no record matches --%s %q", selector.flag, v)
				absent = absent || selector.flag == "id" || selector.flag == "record-version"
			}
		}
	}
	a.noteAbsent(s, absent)
	return nil
}

func (a *app) noteAbsent(s *selectors, absent bool) {
	if absent && s.ifAbsent != "" {
		a.note("%s", s.ifAbsent)
	}
}

func anyMatch(ctx context.Context, store *memgate.Store, where filter.Expr) (bool, error) {
	for _, err := range store.List(ctx, memgate.Selection{Where: where}) {
		return err == nil, err
	}
	return false, nil
}
