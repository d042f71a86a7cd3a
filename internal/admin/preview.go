package admin

import (
	"cmp"
	"context"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Movement is how many of a collection's records a change of tiers would move.
type Movement struct {
	Rise int `json:"rise"`
	Fall int `json:"fall"`
}

// mostNamed is the most authors that a preview's filter names. For more it reads every record.
const mostNamed = 100

// PreviewTiers changes nothing.
func (a *Admin) PreviewTiers(ctx context.Context, tiers map[string]trust.Level) (m Movement, err error) {
	ctx, call := a.Begin(ctx, "count", trust.Untrusted)
	defer func() {
		call.End(ctx, err)
		err = a.Wrap("preview a tier for", err)
	}()
	if err := cmp.Or(a.Usable(ctx), checkTiers(tiers)); err != nil {
		return m, err
	}
	snap, err := a.Latest(ctx)
	if err != nil {
		return m, err
	}
	var sel table.Selection
	if len(tiers) <= mostNamed {
		var each []filter.Expr
		for author := range tiers {
			each = append(each, byOrFrom(author))
		}
		sel.Where = filter.Or(each...)
	}
	after := snap.Rules.WithTiers(tiers)
	err = snap.Gate(policy.View{}, sel).Each(ctx, func(page []*stamp.Entry) error {
		for _, e := range page {
			was, _ := snap.Rules.Rank(&e.Stored)
			switch now, _ := after.Rank(&e.Stored); {
			case !was.AtLeast(now):
				m.Rise++
			case !now.AtLeast(was):
				m.Fall++
			}
		}
		return nil
	})
	return m, err
}
