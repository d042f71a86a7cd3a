package lineage

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// A Case is the roots that one call has started, and every version that the links
// reach from them. It only ever gains facts, until all are removed together.
//
// It lists each version once, under one root, and relies on no other case. So
// ending some of its roots takes a new case for the others.
type Case struct {
	id     stamp.Key
	facts  []string
	groups []stamp.Group // one for each root
	// listed has the earliest time under which it lists each member.
	listed map[[2]stamp.Key]int64
}

func newCase(id stamp.Key) *Case { return &Case{id: id, listed: map[[2]stamp.Key]int64{}} }

// Roots returns the case's roots.
func (c *Case) Roots() []stamp.Root {
	roots := make([]stamp.Root, len(c.groups))
	for i, g := range c.groups {
		roots[i] = g.Root
	}
	return roots
}

func (c *Case) lists(m stamp.Member) bool {
	since, listed := c.listed[[2]stamp.Key{m.Version, m.At}]
	return listed && since <= m.Time
}

// list adds a member to a group, and reports whether the case lacked it.
func (c *Case) list(group int, m stamp.Member) bool {
	if c.lists(m) {
		return false
	}
	c.listed[[2]stamp.Key{m.Version, m.At}] = m.Time
	c.groups[group].Members = append(c.groups[group].Members, m)
	return true
}

// readCases returns the cases that facts make up, in an order that does not depend on theirs.
func readCases(facts []stamp.Fact) ([]*Case, error) {
	type rootOf struct {
		id   stamp.Key
		root string
	}
	var cases []*Case
	byID, groups := map[stamp.Key]*Case{}, map[rootOf]int{}
	for _, f := range slices.SortedFunc(slices.Values(facts), func(a, b stamp.Fact) int { return cmp.Compare(a.ID, b.ID) }) {
		if f.Kind == kindUpgrade {
			continue
		}
		parts, err := unpack[casePart](f)
		if err != nil {
			return nil, err
		}
		for i, part := range parts {
			c := byID[part.Case]
			if c == nil {
				c = newCase(part.Case)
				byID[c.id], cases = c, append(cases, c)
			}
			if i == 0 {
				c.facts = append(c.facts, f.ID)
			}
			key := rootOf{c.id, part.Root.String()}
			if _, known := groups[key]; !known {
				groups[key] = len(c.groups)
				c.groups = append(c.groups, stamp.Group{Root: part.Root})
			}
			for _, m := range part.Members {
				c.list(groups[key], m)
			}
		}
	}
	return cases, nil
}

func index(home stamp.Home, cases []*Case) *policy.Cases {
	var groups []stamp.Group
	for _, c := range cases {
		groups = append(groups, c.groups...)
	}
	return policy.NewCases(home, groups)
}

// State is what a process keeps of the facts beside the tiers.
type State struct {
	Cases *policy.Cases
	// Any says that there is a case, even one that has nothing.
	Any bool
	// Upgraded says that the collection's rows of format 1 have their links and cases.
	Upgraded bool
}

// NewState returns what facts say to a store with these rules.
func NewState(rules policy.Rules, facts []stamp.Fact) (*State, error) {
	cases, err := readCases(facts)
	if err != nil {
		return nil, err
	}
	note := upgradeNote(rules.Home)
	upgraded := slices.ContainsFunc(facts, func(f stamp.Fact) bool {
		return f.Kind == note.Kind && f.Body == note.Body && rules.Believes(f.Intact, f.Signer.Keyed())
	})
	return &State{Cases: index(rules.Home, cases), Any: len(cases) > 0, Upgraded: upgraded}, nil
}

func upgradeNote(home stamp.Home) stamp.Fact {
	collection := stamp.KeyOf("collection", home.FullName(home.Collection)).String()
	return stamp.Fact{ID: uuid.Named("upgrade:" + collection), Kind: kindUpgrade, Body: `"` + collection + `"`}
}

// FactKinds are those of the facts beside the tiers.
var FactKinds = []string{kindCase, kindUpgrade}
