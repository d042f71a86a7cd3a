package table

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Rows of format 1 keep their links and their quarantines in themselves. The upgrade
// gives those to the links and the cases, and changes no row. Until it has, a change
// does so for each old row that it would destroy.

// OldFacts is what some rows of format 1 stand for.
type OldFacts struct {
	Links  []stamp.Link
	Groups []stamp.Group
}

// OldFacts returns those of records. They count in place of any that are stored under
// their ids. With w, it leaves out the sources of those whose links w has already.
func (s Snapshot) OldFacts(ctx context.Context, w *lineage.Casework, records []*policy.Record) (facts OldFacts, _ error) {
	var named []stamp.Source
	for _, r := range records {
		if policy.HasOldSources(r) {
			named = append(named, r.Lineage.Sources...)
		}
		for i := 0; r.OldFlag && i < len(r.Quarantine); i++ {
			named = append(named, stamp.Source{ID: r.Quarantine[i]})
		}
	}
	if len(named) == 0 {
		return facts, nil
	}
	b, err := s.LoadNamed(ctx, named)
	if err != nil {
		return facts, err
	}
	stored := maps.Clone(b.Records)
	for _, r := range records {
		stored[r.ID] = r
	}
	for _, r := range records {
		linked, err := s.hasOldLink(ctx, w, r)
		if err != nil {
			return facts, err
		}
		if policy.HasOldSources(r) && !linked {
			facts.Links = append(facts.Links, s.Rules.OldLink(r, stored))
		}
		if !r.OldFlag {
			continue
		}
		groups, link := s.Rules.OldHolds(r, stored)
		facts.Groups = append(facts.Groups, groups...)
		if len(link.From) > 0 {
			facts.Links = append(facts.Links, link)
		}
	}
	return facts, nil
}

// hasOldLink keeps a link from being worked out again, after its sources' ids have changed hands.
// An id can have had several old rows, which all have one version, so it compares their times.
func (s Snapshot) hasOldLink(ctx context.Context, w *lineage.Casework, r *policy.Record) (bool, error) {
	if w == nil || !policy.HasOldSources(r) {
		return false, nil
	}
	g, err := w.Graph(ctx)
	if err != nil {
		return false, err
	}
	ref := s.Rules.Home.Claimed(r)
	return slices.ContainsFunc(g.LinksOf(ref.Version), func(l stamp.Link) bool { return l.Old && l.Of == ref }), nil
}

// Adopt gives w what it lacks of facts, and completes the quarantines.
func (facts OldFacts) Adopt(ctx context.Context, w *lineage.Casework) error {
	if err := w.AddLinks(ctx, facts.Links); err != nil {
		return err
	}
	linked, err := w.Look(ctx)
	if err != nil || !linked && len(facts.Groups) == 0 {
		return err
	}
	open := map[string]bool{}
	for _, root := range w.Roots() {
		open[root.String()] = true
	}
	groups := slices.DeleteFunc(slices.Clone(facts.Groups), func(g stamp.Group) bool { return open[g.Root.String()] })
	if _, err := w.Open(ctx, groups); err != nil {
		return err
	}
	if len(w.Quarantines()) == 0 {
		return nil
	}
	return w.Publish(ctx, w.Quarantines())
}

// Upgrade adopts all of the collection's old rows, and notes that it has. It can be repeated.
func (s Snapshot) Upgrade(ctx context.Context, w *lineage.Casework) error {
	var held OldFacts // one case for them all, so that nothing is listed twice
	quiet := s
	quiet.Call = nil // these rows are no part of what a read has fetched
	err := quiet.Gate(policy.View{}, Selection{}).Each(ctx, func(page []*stamp.Entry) error {
		facts, err := s.OldFacts(ctx, w, RecordsOf(page))
		if err != nil {
			return err
		}
		held.Groups = append(held.Groups, facts.Groups...)
		return w.AddLinks(ctx, facts.Links)
	})
	if err != nil {
		return err
	}
	if err := held.Adopt(ctx, w); err != nil {
		return err
	}
	return w.NoteUpgrade(ctx)
}

// RecordsOf returns the records of entries.
func RecordsOf(entries []*stamp.Entry) []*policy.Record {
	records := make([]*policy.Record, len(entries))
	for i, e := range entries {
		records[i] = &e.Stored
	}
	return records
}

// keepOldLineage stores what the old rows that a plan replaces or removes stand for.
func (b *Batch) keepOldLineage(ctx context.Context, plan Plan) error {
	if b.Upgraded() {
		return nil
	}
	var doomed []*policy.Record
	for _, e := range plan.Edits {
		keepsVersion := (e.kind == patch || e.kind == setVector) && len(plan.Links) == 0
		if old := b.Stored[e.RowID()]; old != nil && !keepsVersion {
			doomed = append(doomed, &old.Stored)
		}
	}
	facts, err := b.OldFacts(ctx, nil, doomed)
	if err != nil {
		return err
	}
	if err := b.Links.Append(ctx, facts.Links); err != nil || len(facts.Groups) == 0 {
		return err
	}
	w := b.newCasework(false)
	if _, err := w.Open(ctx, facts.Groups); err != nil {
		return err
	}
	return w.Announce(ctx)
}
