package table

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/pattern"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

func (t *Table) newCasework(inMemory bool) *lineage.Casework {
	return &lineage.Casework{Home: t.Rules.Home, Links: t.Links, Identities: t.Identities, InMemory: inMemory}
}

// Casework returns the cases for a call that may change them, once it has upgraded the collection.
func (s Snapshot) Casework(ctx context.Context) (*lineage.Casework, error) {
	return s.casework(ctx, dryRunOf(ctx) != nil)
}

// ReadCasework is Casework for a call that changes nothing. It upgrades only its own copy.
func (s Snapshot) ReadCasework(ctx context.Context) (*lineage.Casework, error) {
	return s.casework(ctx, true)
}

func (s Snapshot) casework(ctx context.Context, inMemory bool) (*lineage.Casework, error) {
	w := s.newCasework(inMemory)
	if s.state.Any {
		if err := w.LoadCases(ctx); err != nil {
			return nil, err
		}
	}
	if s.Upgraded() || inMemory && intent.IsByLinksAlone(ctx) {
		return w, nil
	}
	return w, s.Upgrade(ctx, w)
}

// A Descent is all that was made from some records, through any number of steps.
type Descent struct {
	// Refs are the versions that the links know of.
	Refs    []stamp.Ref
	roots   policy.Roots
	reached policy.Rules
}

// Descent returns all that the links of g reach from roots.
func (s Snapshot) Descent(g *graph.Graph, roots []stamp.Root) Descent {
	reached := g.Walk(roots, 1)
	d := Descent{Refs: slices.Concat(reached...), roots: policy.NewRoots(roots), reached: s.Rules}
	d.reached.Cases = policy.NewCases(s.Rules.Home, graph.Groups(roots, reached))
	return d
}

// Has reports whether a record is among it.
func (d Descent) Has(r *policy.Record) bool {
	ref := d.reached.Home.Ref(r)
	return d.Reaches(ref) && len(d.roots.Taking(ref)) == 0
}

// Reaches reports whether a version is among it, or is one that it starts from.
func (d Descent) Reaches(ref stamp.Ref) bool {
	reach := d.reached.Reach(ref)
	return len(reach.Here)+len(reach.Elsewhere) > 0
}

// MadeFrom returns what a quarantine of these ids would reach, besides the records themselves.
func (s Snapshot) MadeFrom(ctx context.Context, w *lineage.Casework, ids []string) (Descent, error) {
	g, err := w.Graph(ctx)
	if err != nil {
		return Descent{}, err
	}
	b, err := s.LoadIDs(ctx, ids)
	if err != nil {
		return Descent{}, err
	}
	roots := make([]stamp.Root, len(ids))
	now := time.Now().UnixMilli()
	for i, id := range ids {
		past := g.Past(s.Rules.Home.At(stamp.Source{ID: id}))
		if r := b.Records[id]; r != nil {
			roots[i] = s.Rules.RootOn(r, policy.ByID, past, now)
		} else {
			roots[i] = s.Rules.RootOnID(id, past, now)
		}
	}
	return s.Descent(g, roots), nil
}

// Following returns s, ready to match a filter. It reads the links only if where follows them.
func (s Snapshot) Following(ctx context.Context, where filter.Expr) (Snapshot, error) {
	s.substrings = native.Values(where, native.FactText)
	s.patterns = nil
	for _, text := range native.Values(where, native.FactPattern) {
		p, err := pattern.Compile(text)
		if err != nil {
			return s, Invalid("%w", err)
		}
		s.patterns = append(s.patterns, p)
	}
	lists := native.Values(where, native.FactMadeFrom)
	if len(lists) == 0 {
		return s, nil
	}
	w, err := s.ReadCasework(ctx)
	if err != nil {
		return s, err
	}
	s.descents = map[string]Descent{}
	for _, list := range lists {
		var ids []string
		if err := json.Unmarshal([]byte(list), &ids); err != nil {
			return s, Invalid("the filter tests the reserved key %q: use MadeFrom", native.FactMadeFrom)
		}
		s.descents[list], err = s.MadeFrom(ctx, w, ids)
		if err != nil {
			return s, err
		}
	}
	return s, nil
}
