package console

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/table"
)

type previewPage struct {
	outcome
	Action, Back string
	Fields       []field
	Dangerous    bool
	// Texts has a record for each different text among the picks, and MoreTexts counts the rest.
	Texts     []sameText
	MoreTexts int
	// Reached are the first of the other records that would change.
	Reached []memgate.Hit
}

type sameText struct {
	memgate.Hit
	Others int
}

func (c *Console) preview(v *visit) error {
	a, err := c.actionOf(v)
	if err != nil {
		return err
	}
	p := previewPage{Back: backLink(v, ""), Fields: a.fields(), Dangerous: a.do != "endorse" && a.do != "release"}
	p.Action = link("act", "author", a.author, "id", a.id, "back", v.query.Get("back"))
	dry, rehearsal := table.WithDryRun(v.ctx)
	p.outcome, err = c.perform(dry, a)
	if err != nil {
		return err
	}
	p.Texts, err = c.textsOf(v.ctx, a.picks)
	if err == nil {
		p.Reached, err = c.reached(v.ctx, a, rehearsal)
	}
	if err != nil {
		return err
	}
	if p.MoreTexts = max(len(p.Texts)-pageSize, 0); p.MoreTexts > 0 && a.do == "endorse" {
		return invalid("Those have more different texts than one page shows, and only what has been shown can be endorsed. Select them a page at a time.")
	}
	p.Texts = p.Texts[:len(p.Texts)-p.MoreTexts]
	return show(v, "preview", "", p.Question, p)
}

func (c *Console) textsOf(ctx context.Context, picks []pick) (texts []sameText, _ error) {
	hits, err := c.store.Get(ctx, memgate.Selection{Where: asShown(picks)}, idsOf(picks)...)
	for _, h := range hits {
		if i := slices.IndexFunc(texts, func(t sameText) bool { return t.Text == h.Text }); i >= 0 {
			texts[i].Others++
		} else {
			texts = append(texts, sameText{Hit: h})
		}
	}
	return texts, err
}

func (c *Console) reached(ctx context.Context, a action, rehearsal *table.DryRun) ([]memgate.Hit, error) {
	if a.do == "tier" {
		hits, _, err := c.store.Page(intent.Sparing(ctx, mostRead), memgate.Selection{Where: workOf(a.author)}, memgate.PageOptions{Limit: pageSize, NewestFirst: true})
		return hits, err
	}
	patched := rehearsal.Patched()
	for _, p := range a.picks {
		delete(patched, c.admin.Codec.RowID(p.id))
	}
	rows, err := c.admin.WithoutTiers(ctx).Load(ctx, firstPage(slices.Sorted(maps.Keys(patched))))
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range rows {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	return c.store.Get(ctx, memgate.Selection{}, ids...)
}
