package lineage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Casework is one call's copy of the links and the cases, and the changes that it makes to them.
type Casework struct {
	Home       stamp.Home
	Links      *Links
	Identities *identity.Directory
	// InMemory keeps every change from the database.
	InMemory bool

	cases  []*Case
	linked bool // see Look
	graph  *graph.Graph
	read   map[string]bool // the facts that are in the graph; nil before the first scan
}

// maxLoads is how often the cases are read while another call keeps changing them.
const maxLoads = 20

// LoadCases reads the cases until two passes agree. A case's roots are written
// before its members, so it then has all the roots of each case that it has any of.
func (w *Casework) LoadCases(ctx context.Context) error {
	var before []string
	for pass := range maxLoads {
		facts, err := w.Identities.Facts(ctx, kindCase)
		if err != nil {
			return err
		}
		ids := make([]string, len(facts))
		for i, f := range facts {
			ids[i] = f.ID
		}
		slices.Sort(ids)
		if pass > 0 && slices.Equal(ids, before) {
			w.cases, err = readCases(facts)
			return err
		}
		before = ids
	}
	return fmt.Errorf("%w: another call keeps changing the quarantines: repeat this one", driver.ErrUnavailable)
}

// Graph returns the links, and reads them if it has not yet.
func (w *Casework) Graph(ctx context.Context) (*graph.Graph, error) {
	if w.read != nil {
		return w.graph, nil
	}
	_, err := w.Rescan(ctx)
	return w.graph, err
}

// Rescan reads the links again, and returns those that are new.
func (w *Casework) Rescan(ctx context.Context) (added []stamp.Link, _ error) {
	if w.read == nil {
		w.graph, w.read = graph.New(), map[string]bool{}
	}
	err := w.Links.Each(ctx, func(facts []stamp.Fact) error {
		for _, f := range facts {
			if w.read[f.ID] {
				continue
			}
			links, err := unpack[stamp.Link](f)
			if err != nil {
				return err
			}
			w.read[f.ID] = true
			added = append(added, w.take(links)...)
		}
		return nil
	})
	return added, err
}

func (w *Casework) take(links []stamp.Link) (added []stamp.Link) {
	for _, link := range links {
		for _, piece := range splitLink(link) {
			isNew := w.graph.Add(piece)
			if isNew {
				added = append(added, piece)
			}
		}
	}
	return added
}

// AddLinks stores those of links that are new. [Casework.Look] must follow.
func (w *Casework) AddLinks(ctx context.Context, links []stamp.Link) error {
	if len(links) == 0 {
		return nil
	}
	if _, err := w.Graph(ctx); err != nil {
		return err
	}
	added := w.take(links)
	w.linked = true // even if none is new: a call that was cut short may have stored them
	if w.InMemory {
		return nil
	}
	return w.Links.Append(ctx, added)
}

// Look reads the cases again, if links have been added since it last did, and reports
// whether they have. A quarantine that it does not find then is one that will find the links.
func (w *Casework) Look(ctx context.Context) (linked bool, _ error) {
	linked, w.linked = w.linked, false
	if !linked || w.InMemory {
		return linked, nil
	}
	return true, w.LoadCases(ctx)
}

// Index returns the cases as this call has them.
func (w *Casework) Index() *policy.Cases { return index(w.Home, w.cases) }

// Roots returns every case's roots, each once.
func (w *Casework) Roots() (roots []stamp.Root) {
	seen := map[string]bool{}
	for _, c := range w.cases {
		for _, root := range c.Roots() {
			if key := root.String(); !seen[key] {
				seen[key] = true
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// Quarantines returns the cases that are quarantines.
func (w *Casework) Quarantines() []*Case {
	return slices.DeleteFunc(slices.Clone(w.cases), func(c *Case) bool { return !c.groups[0].Root.IsQuarantine() })
}

// Lowerings returns the cases of these lowerings.
func (w *Casework) Lowerings(calls []stamp.Key) []*Case {
	return slices.DeleteFunc(slices.Clone(w.cases), func(c *Case) bool { return !slices.Contains(calls, c.groups[0].Root.Lowering) })
}

// Size returns how many versions the quarantines, or the lowerings, would have with more roots of that kind.
func (w *Casework) Size(ctx context.Context, roots []stamp.Root) (n int, _ error) {
	g, err := w.Graph(ctx)
	if err != nil {
		return 0, err
	}
	groups := graph.Groups(roots, g.Walk(roots, 1))
	for _, c := range w.cases {
		if c.groups[0].Root.IsQuarantine() == roots[0].IsQuarantine() {
			groups = append(groups, c.groups...)
		}
	}
	for _, group := range groups {
		n += max(len(group.Root.Takes), 1) + len(group.Members)
	}
	return n, nil
}

// Open writes new cases with these groups: one for the quarantines, and one for each lowering.
func (w *Casework) Open(ctx context.Context, groups []stamp.Group) (opened []*Case, _ error) {
	byLowering, numbers := map[stamp.Key]*Case{}, map[string]int{}
	for _, g := range groups {
		c := byLowering[g.Root.Lowering]
		if c == nil {
			c = newCase(stamp.NewKey())
			byLowering[g.Root.Lowering], opened = c, append(opened, c)
		}
		key := g.Root.String()
		if _, known := numbers[key]; !known {
			numbers[key] = len(c.groups)
			c.groups = append(c.groups, stamp.Group{Root: g.Root})
		}
		for _, m := range g.Members {
			c.list(numbers[key], m)
		}
	}
	w.cases = append(w.cases, opened...)
	for _, c := range opened {
		var roots []casePart
		for _, root := range c.Roots() {
			roots = append(roots, casePart{c.id, stamp.Group{Root: root}})
		}
		if err := w.write(ctx, c, roots); err != nil {
			return nil, err
		}
		if err := w.writeMembers(ctx, c, c.groups); err != nil {
			return nil, err
		}
	}
	return opened, nil
}

func (w *Casework) writeMembers(ctx context.Context, c *Case, groups []stamp.Group) error {
	var parts []casePart
	for _, g := range groups {
		for members := range slices.Chunk(g.Members, maxItems) {
			parts = append(parts, casePart{c.id, stamp.Group{Root: g.Root, Members: members}})
		}
	}
	return w.write(ctx, c, parts)
}

func (w *Casework) write(ctx context.Context, c *Case, parts []casePart) error {
	if w.InMemory {
		return nil
	}
	facts := pack(kindCase, parts)
	for _, f := range facts {
		c.facts = append(c.facts, f.ID)
	}
	return w.Identities.PutFacts(ctx, facts)
}

// Grow adds to cases all that the links reach from their roots, as far as this call has read the links.
func (w *Casework) Grow(ctx context.Context, cases []*Case) error {
	for _, c := range cases {
		g, err := w.Graph(ctx)
		if err != nil {
			return err
		}
		roots := c.Roots()
		added := graph.Groups(roots, g.Walk(roots, 1))
		for i := range added {
			reached := added[i].Members
			added[i].Members = nil
			for _, m := range reached {
				isNew := c.list(i, m)
				if isNew {
					added[i].Members = append(added[i].Members, m)
				}
			}
		}
		if err := w.writeMembers(ctx, c, added); err != nil {
			return err
		}
	}
	return nil
}

// Announce makes every process see the cases as they have been written.
func (w *Casework) Announce(ctx context.Context) error {
	if w.InMemory {
		return nil
	}
	return w.Identities.AnnounceFacts(ctx)
}

// NoteUpgrade says that the collection's rows of format 1 have their links and cases.
func (w *Casework) NoteUpgrade(ctx context.Context) error {
	if w.InMemory {
		return nil
	}
	if err := w.Identities.PutFacts(ctx, []stamp.Fact{upgradeNote(w.Home)}); err != nil {
		return err
	}
	return w.Announce(ctx)
}

// ErrOutrun is a [Casework.Settle] that could not catch up with another process's writes.
var ErrOutrun = fmt.Errorf("%w: another process keeps writing records that are made from these: stop it, and repeat the call", driver.ErrUnavailable)

// The rounds of Settle that let this store's writes go on, and all of them.
const freeRounds, maxRounds = 2, 8

// Settle completes cases, so that no write that overlaps it escapes them. It grows
// and announces them, and reads the links again, until those have nothing new.
// If that takes long, it goes on inside pause, which stops this store's writes.
func (w *Casework) Settle(ctx context.Context, cases []*Case, pause func(context.Context, func(context.Context) error) error) error {
	err := w.rounds(ctx, cases, 0, freeRounds)
	if errors.Is(err, ErrOutrun) {
		err = pause(ctx, func(ctx context.Context) error { return w.rounds(ctx, cases, freeRounds, maxRounds) })
	}
	return err
}

func (w *Casework) rounds(ctx context.Context, cases []*Case, from, to int) error {
	for round := from; round < to; round++ {
		if err := w.Publish(ctx, cases); err != nil || w.InMemory {
			return err
		}
		if _, err := w.Rescan(ctx); err != nil {
			return err
		}
		switch lacks, escapes := w.lacking(cases); {
		case !lacks:
			return nil
		case !escapes && round > 0: // their writers have seen the cases, and may go on for ever
			return w.Publish(ctx, cases)
		}
	}
	return ErrOutrun
}

// Publish grows cases, and announces them.
func (w *Casework) Publish(ctx context.Context, cases []*Case) error {
	if err := w.Grow(ctx, cases); err != nil {
		return err
	}
	return w.Announce(ctx)
}

// lacking reports whether cases lack a version that they reach, and whether one
// of those was written with more trust than they allow.
func (w *Casework) lacking(cases []*Case) (lacks, escapes bool) {
	for _, c := range cases {
		roots := c.Roots()
		for i, reached := range w.graph.Walk(roots, 1) {
			for _, ref := range reached {
				if graph.NeedsListing(roots[i], ref) && !c.lists(ref.Member()) {
					lacks = true
					escapes = escapes || policy.Escapes(roots[i], w.graph.Ceiling(ref.Version))
				}
			}
		}
	}
	return lacks, escapes
}

// End ends roots. It removes each case that has one, once a new case for its other
// roots has been announced, so that nothing is free in between. It removes only the
// facts that it had read before the links, since the new case has all that those list.
func (w *Casework) End(ctx context.Context, roots []stamp.Root) error {
	ended := map[string]bool{}
	for _, root := range roots {
		ended[root.String()] = true
	}
	var kept []*Case
	var remaining []stamp.Group
	var facts []string
	for _, c := range w.cases {
		others := slices.DeleteFunc(c.Roots(), func(root stamp.Root) bool { return ended[root.String()] })
		if len(others) == len(c.groups) {
			kept = append(kept, c)
			continue
		}
		facts = append(facts, c.facts...)
		for _, root := range others {
			remaining = append(remaining, stamp.Group{Root: root})
		}
	}
	w.cases = kept
	if err := w.reopen(ctx, remaining); err != nil || w.InMemory {
		return err
	}
	if err := w.Identities.RemoveFacts(ctx, facts); err != nil {
		return err
	}
	return w.Announce(ctx)
}

func (w *Casework) reopen(ctx context.Context, groups []stamp.Group) error {
	if len(groups) == 0 {
		return nil
	}
	if _, err := w.Rescan(ctx); err != nil {
		return err
	}
	opened, err := w.Open(ctx, groups)
	if err != nil {
		return err
	}
	return w.Publish(ctx, opened)
}
