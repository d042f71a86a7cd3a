package table

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// A Snapshot is the table with the tiers of one moment. Each call takes one, so
// that it ranks all of its records alike.
type Snapshot struct {
	*Table
	// Rules is the table's, with the tiers.
	Rules policy.Rules
	// Call is the one that took the snapshot.
	Call  *Call
	tiers *identity.Tiers
}

// Snapshot loads the tiers, unless those in memory are fresh.
func (t *Table) Snapshot(ctx context.Context) (Snapshot, error) {
	tiers, err := t.Identities.Tiers(ctx)
	s := Snapshot{Table: t, Rules: t.Rules, Call: t.callOf(ctx), tiers: tiers}
	s.Rules.Tiers = tiers
	return s, err
}

// Decode reads rows, and makes sure of the tiers that they will be ranked by.
func (s Snapshot) Decode(ctx context.Context, rows []driver.Row) ([]*stamp.Entry, error) {
	entries := make([]*stamp.Entry, len(rows))
	for i, row := range rows {
		entries[i] = s.Codec.Decode(row)
	}
	return entries, s.Identities.Confirm(ctx, s.tiers, func(yield func(string) bool) {
		for _, e := range entries {
			for _, author := range append(slices.Clip(e.Lineage.Authors), e.Author) {
				if !yield(author) {
					return
				}
			}
		}
	})
}

// Entries holds decoded rows by row id.
type Entries map[string]*stamp.Entry

// Load fetches rows with no gate. They have their vectors if a hook may be told of a change to them.
func (s Snapshot) Load(ctx context.Context, rowIDs []string) (Entries, error) {
	rows, err := s.Rows.Get(ctx, driver.Query{IDs: Distinct(rowIDs), Vectors: !s.Call.reads() && s.Call.WantsChanges()})
	if err != nil {
		return nil, err
	}
	entries, err := s.Decode(ctx, rows)
	found := make(Entries, len(entries))
	for _, e := range entries {
		found[e.Row.ID] = e
	}
	return found, err
}

// Matches is the exact evaluation of a caller's filter.
func (t *Table) Matches(where filter.Expr, e *stamp.Entry) bool {
	if where.IsZero() {
		return true
	}
	facts := make(map[string]any, len(e.Metadata)+12)
	maps.Copy(facts, e.Metadata)
	layout := t.Codec.Layout
	for _, key := range []string{layout.Origin, layout.Author} {
		facts[key] = e.Field(key)
	}
	facts[native.FactID] = e.ID
	facts[native.FactRow] = e.Row.ID
	facts[native.FactSources] = e.Lineage.Authors
	facts[native.FactDerived] = len(e.Lineage.Authors) > 0
	facts[native.FactLegacy] = e.State == stamp.Legacy
	facts[native.FactBroken] = t.Rules.WhyUnverified(&e.Stored) != ""
	facts[native.FactQuarantined] = len(e.Quarantine) > 0
	if author := policy.Author(&e.Stored); author != "" {
		facts[native.FactAuthor] = author
	}
	if e.State == stamp.Labelled {
		facts[native.FactUnstamped] = e.Label
	}
	if e.Origin != "" {
		facts[native.FactOrigin] = e.Origin
	}
	if e.Time != 0 {
		facts[native.FactTime] = e.Time
	}
	return where.Match(facts)
}

// Distinct returns the first of each value, in order.
func Distinct(values []string) []string {
	seen := make(map[string]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(v string) bool {
		again := seen[v]
		seen[v] = true
		return again
	})
}
