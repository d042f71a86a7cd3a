package console

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

type searchPage struct {
	Query  string
	Gate   trust.Level
	Levels []trust.Level
	// CanRank says that the store can find the nearest records. Exact says that these only have the query in their text.
	CanRank, Exact, Incomplete bool
	Gated                      list[memgate.Hit]
	All                        list[found]
}

type found struct {
	memgate.Hit
	Hidden bool
}

func (c *Console) search(v *visit) (err error) {
	p := searchPage{Query: v.query.Get("q"), Levels: trust.Levels(), CanRank: c.admin.Embedder != nil || c.admin.Keywords()}
	p.Exact = !p.CanRank || v.query.Has("exact")
	p.Gate, err = trust.Parse(cmp.Or(v.query.Get("gate"), string(trust.Trusted)))
	if err != nil {
		return invalid(err.Error())
	}
	if p.Query == "" {
		return show(v, "search", "search", "Search", p)
	}
	var all list[memgate.Hit]
	p.Gated, err = c.find(v, &p, "gated", p.Gate)
	if err == nil {
		all, err = c.find(v, &p, "open", "")
	}
	if err != nil {
		return err
	}
	p.All = list[found]{Place: all.Place, Previous: all.Previous, Next: all.Next}
	for _, h := range all.Items {
		p.All.Items = append(p.All.Items, found{h, !h.Trust.AtLeast(p.Gate)})
	}
	return show(v, "search", "search", "Search", p)
}

// mostNearest is the most hits that a search gives.
const mostNearest = 1000

// find returns one page of one side.
func (c *Console) find(v *visit, p *searchPage, parameter string, gate trust.Level) (list[memgate.Hit], error) {
	if p.Exact {
		return c.records(v, parameter, memgate.Selection{MinTrust: gate, Where: memgate.TextContains(p.Query)})
	}
	start, _ := strconv.Atoi(v.query.Get(parameter))
	limit := min(max(start, 0), mostNearest-pageSize-1) + pageSize + 1
	hits, err := c.store.Search(v.ctx, memgate.Query{Text: p.Query, MinTrust: gate, Hybrid: true, Limit: limit})
	if errors.Is(err, memgate.ErrIncomplete) {
		p.Incomplete, err = true, nil
	}
	l := paged(v, parameter, hits)
	l.Place = "" // there may be more than were asked for
	return l, err
}
