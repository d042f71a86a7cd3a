package admin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// importTiers sets those of a batch of tiers that the policy lets an import set.
func (im *importer) importTiers(ctx context.Context, items []archive.Item) error {
	rowIDs := make([]string, len(items))
	for i, item := range items {
		rowIDs[i] = identity.RowID(item.Tier.Author)
	}
	stored, err := im.Identities.Rows(ctx, rowIDs)
	if err != nil {
		return err
	}
	var added, lowered []identity.Claim
	for i, item := range items {
		var here trust.Level
		if row, exists := stored[rowIDs[i]]; exists {
			_, here = im.Identities.Read(row)
		}
		var unread error
		set, why := policy.ImportTier(item.Tier.Level, here, im.opts.Tiers, func() trust.Level {
			unread = im.readStakes(ctx)
			return cmp.Or(im.stakes[item.Tier.Author], trust.Untrusted)
		})
		claim := identity.Claim{Author: item.Tier.Author, Tier: item.Tier.Level, Signer: item.Signer}
		switch {
		case unread != nil:
			return unread
		case why != nil:
			im.refuse(item.Line, fmt.Errorf("the author %.64q %s", claim.Author, why.Error()))
		case set && here == "":
			added = append(added, claim)
		case set:
			lowered = append(lowered, claim)
		}
	}
	n, err := im.Identities.Add(ctx, added)
	if err == nil {
		err = im.Identities.SetClaims(ctx, lowered)
	}
	if err == nil {
		n += len(lowered)
	}
	im.result.Tiers += n
	im.op.changed += n
	return err
}

// readStakes reads the collection once. An export's tiers come before its records, so it finds none of those.
func (im *importer) readStakes(ctx context.Context) error {
	if im.stakes != nil {
		return nil
	}
	im.stakes = policy.Stakes{}
	return im.op.scan(ctx, filter.Expr{}, func(page []*stamp.Entry) error {
		for _, e := range page {
			im.stakes.Add(im.op.Rules, &e.Stored)
		}
		return nil
	})
}
