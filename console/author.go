package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

type authorRow struct {
	Name    string
	Tier    trust.Level
	Records int
}

type authorsPage struct {
	Query   string
	Counted bool // by a survey
	Authors list[authorRow]
}

// authors lists those who have a tier, and those whom the last survey found.
func (c *Console) authors(v *visit) error {
	snap, err := c.admin.Snapshot(v.ctx)
	if err != nil {
		return err
	}
	p, records := authorsPage{Query: v.query.Get("q")}, map[string]int{}
	for name := range snap.Tiers() {
		records[name] = 0
	}
	if s := c.census.now().Survey; s != nil {
		p.Counted = true
		maps.Copy(records, s.byAuthor)
	}
	var rows []authorRow
	for name, n := range records {
		if name != "" && strings.Contains(strings.ToLower(name), strings.ToLower(p.Query)) {
			rows = append(rows, authorRow{name, snap.Rules.Tiers.Of(name), n})
		}
	}
	slices.SortFunc(rows, func(a, b authorRow) int { return cmp.Or(b.Records-a.Records, cmp.Compare(a.Name, b.Name)) })
	p.Authors = paged(v, "authors", rows)
	return show(v, "authors", "authors", "Authors", p)
}

type authorPage struct {
	Name   string
	Tier   trust.Level
	Levels []trust.Level
	// Derived says that Records were made from the author's work, and are not their own.
	Derived bool
	Records list[memgate.Hit]
}

func (c *Console) author(v *visit) error {
	p := authorPage{Name: v.query.Get("name"), Levels: trust.Levels(), Derived: v.query.Has("derived")}
	if p.Name == "" {
		return invalid("Choose an author under Authors.")
	}
	snap, err := c.admin.Latest(v.ctx)
	if err != nil {
		return err
	}
	p.Tier = snap.Rules.Tiers.Of(p.Name)
	where := memgate.ByAuthor(p.Name)
	if p.Derived {
		where = memgate.DerivedFrom(p.Name)
	}
	p.Records, err = c.records(v, "records", memgate.Selection{Where: where})
	if err != nil {
		return err
	}
	return show(v, "author", "authors", p.Name, p)
}
