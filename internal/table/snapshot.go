package table

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/pattern"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A Snapshot is the table with the tiers and the cases of one moment. Each call takes one, so
// that it ranks all of its records alike.
type Snapshot struct {
	*Table
	// Rules is the table's, with those.
	Rules policy.Rules
	// Call is the one that took the snapshot.
	Call  *Call
	tiers *identity.Tiers
	state *lineage.State
	// These are what a filter needs: see Following.
	descents   map[string]Descent
	substrings []string
	patterns   []*pattern.Pattern
}

// Snapshot loads the tiers and the cases, unless those in memory are fresh.
func (t *Table) Snapshot(ctx context.Context) (Snapshot, error) {
	tiers, err := t.agreedTiers(ctx, t.Identities.Tiers)
	return t.snapshot(ctx, tiers), err
}

// Latest is Snapshot, but has every change that has been made so far.
func (t *Table) Latest(ctx context.Context) (Snapshot, error) {
	tiers, err := t.agreedTiers(ctx, t.Identities.Latest)
	return t.snapshot(ctx, tiers), err
}

// WithoutTiers returns a snapshot that can load rows with no other request, and cannot rank them.
func (t *Table) WithoutTiers(ctx context.Context) Snapshot { return t.snapshot(ctx, nil) }

func (t *Table) snapshot(ctx context.Context, tiers *identity.Tiers) Snapshot {
	s := Snapshot{Table: t, Rules: t.Rules, Call: t.callOf(ctx), tiers: tiers, state: t.state.Load()}
	s.Rules.Tiers, s.Rules.Cases, s.Rules.Now = tiers, s.state.Cases, time.Now().UnixMilli()
	return s
}

// WithCases returns s with the cases of a call that has upgraded the collection.
func (s Snapshot) WithCases(cases *policy.Cases) Snapshot {
	s.state = &lineage.State{Cases: cases, Any: true, Upgraded: true}
	s.Rules.Cases = cases
	return s
}

// Tiers returns a copy of those that have been set.
func (s Snapshot) Tiers() map[string]trust.Level { return s.tiers.All() }

// Upgraded reports whether the collection's rows of format 1 are known to have their links and cases.
func (s Snapshot) Upgraded() bool { return s.state.Upgraded }

// DecodeRow reads a row, and what the cases say of it.
func (s Snapshot) DecodeRow(row driver.Row) *stamp.Entry {
	e := s.Codec.Decode(row)
	s.Rules.Judge(&e.Stored)
	return e
}

// Decode reads rows, and makes sure of the tiers that they will be ranked by.
func (s Snapshot) Decode(ctx context.Context, rows []driver.Row) ([]*stamp.Entry, error) {
	entries := make([]*stamp.Entry, len(rows))
	for i, row := range rows {
		entries[i] = s.DecodeRow(row)
	}
	if s.tiers == nil {
		return entries, nil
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
	rows, err := s.Rows.Get(ctx, driver.Query{IDs: policy.Distinct(rowIDs), Rest: !s.Call.reads(), Vectors: !s.Call.reads() && s.Call.WantsChanges()})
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
func (s Snapshot) Matches(where filter.Expr, e *stamp.Entry) bool {
	return where.IsZero() || s.MatchesAs(where, e, s.Rules.Home.Version(&e.Stored))
}

// MatchesAs is Matches, as if e were another version.
func (s Snapshot) MatchesAs(where filter.Expr, e *stamp.Entry, version stamp.Version) bool {
	facts := make(map[string]any, len(e.Metadata)+17)
	maps.Copy(facts, e.Metadata)
	layout := s.Codec.Layout
	for _, key := range []string{layout.Origin, layout.Author} {
		facts[key] = e.Field(key)
	}
	facts[native.FactID] = e.ID
	facts[native.FactRow] = e.Row.ID
	facts[native.FactSources] = e.Lineage.Authors
	facts[native.FactDerived] = len(e.Lineage.Authors) > 0
	facts[native.FactLegacy] = e.State == stamp.Legacy
	facts[native.FactBroken] = s.Rules.WhyUnverified(&e.Stored) != ""
	facts[native.FactQuarantined] = policy.Held(&e.Stored)
	facts[native.FactVersion] = string(version)
	var madeFrom []string
	for ids, descent := range s.descents {
		if descent.Has(&e.Stored) {
			madeFrom = append(madeFrom, ids)
		}
	}
	facts[native.FactMadeFrom] = madeFrom
	facts[native.FactText] = slices.DeleteFunc(slices.Clone(s.substrings), func(part string) bool { return !strings.Contains(e.Text, part) })
	var matched []string
	for _, p := range s.patterns {
		if p.Matches(e.Text) {
			matched = append(matched, p.Text)
		}
	}
	facts[native.FactPattern] = matched
	level, _ := s.Rules.Rank(&e.Stored)
	facts[native.FactTrust] = string(level)
	if expiry := s.Rules.Expiry(&e.Stored); expiry != 0 {
		facts[native.FactExpires] = expiry
	}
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
