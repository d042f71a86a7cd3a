package search

import (
	"context"
	"io"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Export writes the tiers and the records that where matches to w, and returns how many records.
func Export(ctx context.Context, h table.Handle, w io.Writer, where filter.Expr) (written int, err error) {
	err = run(ctx, h, "export", table.Selection{Where: where, Vectors: true}, func(ctx context.Context, r read) error {
		gate, err := r.gate(ctx)
		if err != nil {
			return err
		}
		written, err = export(ctx, gate, w)
		return backend.Typed(ctx, err)
	})
	return written, h.Wrap("export", err)
}

func export(ctx context.Context, gate table.Gate, w io.Writer) (written int, _ error) {
	// What verifies keeps its own signer, so that an export seals nothing.
	signer := func(intact bool, own stamp.Signer) stamp.Signer {
		if intact {
			return own
		}
		return gate.Keys.Current()
	}
	out, err := archive.NewWriter(w, gate.Name)
	if err != nil {
		return 0, err
	}
	err = gate.Identities.Each(ctx, func(claim identity.Claim) error {
		return out.Tier(archive.Tier{Author: claim.Author, Level: claim.Tier}, signer(claim.Intact, claim.Signer))
	})
	if err != nil {
		return 0, err
	}
	err = gate.Each(ctx, func(page []*stamp.Entry) error {
		hits := gate.Hits(page)
		if err := gate.Call.Serve(ctx, hits); err != nil {
			return err
		}
		for _, hit := range hits {
			if gate.LacksKeyOf(hit.Entry) {
				gate.Warn("some records are exported as broken, since they are "+table.OtherKeyAdvice, "id", hit.ID)
			}
			record := archive.Record{Stored: hit.Stored, Vector: hit.Row.Vector, Rank: hit.Trust}
			if err := out.Record(record, signer(hit.State == stamp.Intact, hit.Signer)); err != nil {
				return err
			}
			written++
		}
		return nil
	})
	if err != nil {
		return written, err
	}
	return written, out.End(gate.Keys.Current())
}
