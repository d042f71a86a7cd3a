package console

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

type reviewPage struct {
	standing
	By        string
	Groupings []string
	Groups    list[group]
}

// grouping returns the way to group that a visit asks for.
func (v *visit) grouping() (string, error) {
	by := cmp.Or(v.query.Get("by"), groupings[0])
	if !slices.Contains(groupings, by) {
		return "", invalid("Group by author, origin or text.")
	}
	return by, nil
}

func (c *Console) review(v *visit) error {
	by, err := v.grouping()
	if err != nil {
		return err
	}
	p := reviewPage{By: by, Groupings: groupings}
	p.standing, err = c.surveyed(v, false)
	if p.Survey != nil {
		p.Groups = paged(v, "groups", p.Survey.groups[by])
	} else if err != nil {
		return err
	}
	return show(v, "review", "review", "Review", p)
}

// chosenGroup returns the group that a visit names, as the last survey has it. It is empty if that has none.
func (c *Console) chosenGroup(v *visit) (by string, _ group, _ error) {
	by, err := v.grouping()
	g := group{Key: v.query.Get("key")}
	if s := c.census.now().Survey; s != nil {
		if i := slices.IndexFunc(s.groups[by], func(other group) bool { return other.Key == g.Key }); i >= 0 {
			g = s.groups[by][i]
		}
	}
	return by, g, err
}

type groupPage struct {
	group
	By      string
	Records list[pickable]
	// Checked says that every box starts so. CheckAll is the link that does that.
	Checked  bool
	CheckAll string
	Levels   []trust.Level
	Most     int
}

// A pickable is a record as it is now, with the value of its box.
type pickable struct {
	memgate.Hit
	Pick string
	// Changed says that it is another version than the survey found.
	Changed bool
}

func (c *Console) group(v *visit) error {
	by, g, err := c.chosenGroup(v)
	if err != nil {
		return err
	}
	members := paged(v, "records", g.Members)
	p := groupPage{group: g, By: by, Checked: v.query.Has("all"), CheckAll: v.with("all", "1"), Levels: endorsements(), Most: mostPicks}
	p.Records = list[pickable]{Place: members.Place, Previous: members.Previous, Next: members.Next}
	hits, err := c.store.Get(v.ctx, memgate.Selection{}, idsOf(members.Items)...)
	if err != nil {
		return err
	}
	for _, h := range hits {
		if waitsForReview(h) {
			p.Records.Items = append(p.Records.Items, pickable{h, pickOf(h).String(), !slices.Contains(members.Items, pickOf(h))})
		}
	}
	return show(v, "group", "review", "Review", p)
}

func waitsForReview(h memgate.Hit) bool {
	return policy.NeedsReview(h.Trust) && h.Provenance.Reason != memgate.ReasonQuarantined
}

// endorsements returns the levels that a review can give, the lowest first.
func endorsements() []trust.Level {
	levels := slices.DeleteFunc(trust.Levels(), policy.NeedsReview)
	slices.Reverse(levels)
	return levels
}
