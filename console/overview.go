package console

import (
	"fmt"

	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/trust"
)

type overviewPage struct {
	standing
	Failure     string
	Attention   []concern
	Levels      []levelCount
	Authors     []admin.Count
	Origins     list[admin.Count]
	Quarantines list[admin.OpenQuarantine]
	Replaced    list[replacement]
}

// A concern needs the operator's attention. Link may be empty.
type concern struct{ Text, Link, LinkText string }

type levelCount struct {
	Level   trust.Level
	Records int
}

// surveyed returns the survey that is kept, and starts one if there is none yet or again is set.
// While one is under way and there is nothing else to show, the page loads itself again.
func (c *Console) surveyed(v *visit, again bool) (standing, error) {
	s := c.census.now()
	if s.err == nil && !s.Counting && (s.Survey == nil || again && s.Stale) {
		c.census.start()
		s = c.census.now()
	}
	if s.Counting && (again || s.Survey == nil) {
		v.w.Header().Set("Refresh", "2")
	}
	return s, s.err
}

func (c *Console) overview(v *visit) error {
	now, err := c.surveyed(v, true)
	p := overviewPage{standing: now}
	if err != nil {
		p.Failure = c.reword(err)
	}
	if s := now.Survey; s != nil {
		p.Attention = concernsOf(s)
		for _, level := range trust.Levels() {
			if n := s.Levels[level]; n > 0 {
				p.Levels = append(p.Levels, levelCount{level, n})
			}
		}
		p.Authors = largest(s.byAuthor)
		p.Authors = p.Authors[:min(len(p.Authors), 8)]
		p.Origins = paged(v, "origins", largest(s.byOrigin))
		p.Quarantines = paged(v, "quarantines", s.Quarantines)
		p.Replaced = paged(v, "replaced", s.Activity.replaced)
	}
	return show(v, "overview", "overview", "Overview", p)
}

func concernsOf(s *survey) (all []concern) {
	refused := largest(s.Activity.refused)
	for _, r := range refused[:min(len(refused), 3)] {
		if r.Name != "" {
			text := fmt.Sprintf("%s has had at least %s refused.", named(r.Name), counted(r.Records, "write"))
			all = append(all, concern{text, link("author", "name", r.Name), "See the author"})
		}
	}
	if s.Waiting() > 0 {
		all = append(all, concern{fmt.Sprintf("Hidden below trusted, and waiting for review: %s.", counted(s.Waiting(), "record")), link("review"), "Review"})
	}
	if s.unlinked > 0 {
		all = append(all, concern{Text: fmt.Sprintf("An earlier memgate wrote %s, whose lineage these pages lack until you run memgate prepare.", counted(s.unlinked, "record"))})
	}
	for _, advice := range s.Next {
		all = append(all, concern{Text: "From memgate audit: " + advice})
	}
	return all
}

func (c *Console) recount(v *visit) error {
	c.census.start()
	return v.goBack("")
}
