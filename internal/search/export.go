package search

import (
	"context"
	"io"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Export writes the tiers and the records that where matches to w, with their links
// and quarantines, and returns how many records.
func Export(ctx context.Context, h table.Handle, w io.Writer, where filter.Expr) (written int, err error) {
	err = run(ctx, h, "export", table.Selection{Where: where, Vectors: true}, func(ctx context.Context, r read) error {
		if _, err := r.Latest(ctx); err != nil { // a backup must not lack a quarantine that has returned
			return err
		}
		gate, err := r.gate(ctx)
		if err != nil {
			return err
		}
		x := exporter{Gate: gate, linked: map[stamp.Version]bool{}}
		found, err := r.Rows.Describe(ctx)
		if err != nil {
			return err
		}
		x.out, err = archive.NewWriter(w, gate.Name, found.Distance)
		if err == nil {
			err = x.export(ctx)
		}
		written = x.records
		return backend.Typed(ctx, err)
	})
	return written, h.Wrap("export", err)
}

// An exporter is one call of Export.
type exporter struct {
	table.Gate
	out     *archive.Writer
	records int

	work     *lineage.Casework
	graph    *graph.Graph
	ancestry *graph.Ancestry
	linked   map[stamp.Version]bool // those whose links have been written
	roots    []stamp.Root           // of the open quarantines; one that has been written is zero
	taking   policy.Roots
}

func (x *exporter) export(ctx context.Context) error {
	err := x.Identities.Each(ctx, func(claim identity.Claim) error {
		return x.out.Tier(archive.Tier{Author: claim.Author, Level: claim.Tier}, x.signer(claim.Intact, claim.Signer))
	})
	if err != nil {
		return err
	}
	if err := x.writeLineage(ctx); err != nil {
		return err
	}
	if err := x.Each(ctx, func(page []*stamp.Entry) error { return x.writeRecords(ctx, page) }); err != nil {
		return err
	}
	return x.out.End(x.Keys.Current())
}

// signer keeps the signer of what verifies, so that an export seals nothing.
func (x *exporter) signer(intact bool, own stamp.Signer) stamp.Signer {
	if intact {
		return own
	}
	return x.Keys.Current()
}

// writeLineage writes the links and the quarantines before any record, so that an import never has one without them.
func (x *exporter) writeLineage(ctx context.Context) (err error) {
	x.work, err = x.ReadCasework(ctx)
	if err != nil {
		return err
	}
	x.graph, err = x.work.Graph(ctx)
	if err != nil {
		return err
	}
	x.ancestry = x.graph.Ancestry()
	x.roots = slices.DeleteFunc(x.work.Roots(), func(root stamp.Root) bool { return !root.IsQuarantine() })
	x.taking = policy.NewRoots(x.roots)
	for i, root := range x.roots {
		// A whole collection takes the quarantines of its deleted records with it.
		if x.Where.IsZero() && x.Rules.Home.Has(root.Source, root.At) {
			if err := x.writeRoot(i); err != nil {
				return err
			}
		}
	}
	if x.graph.IsEmpty() && len(x.roots) == 0 {
		return nil
	}
	firstPass := x.Gate
	firstPass.Vectors = false
	return firstPass.Each(ctx, x.writeLineageOf)
}

func (x *exporter) writeLineageOf(page []*stamp.Entry) error {
	for _, e := range page {
		own := x.Rules.Home.Ref(&e.Stored)
		for _, ref := range append(x.ancestry.Of(own), own) {
			if err := x.writeLinks(ref.Version); err != nil {
				return err
			}
			for _, i := range x.taking.Taking(ref) {
				if err := x.writeRoot(int(i)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (x *exporter) writeLinks(v stamp.Version) error {
	links := x.graph.LinksOf(v)
	if len(links) == 0 || x.linked[v] {
		return nil
	}
	x.linked[v] = true
	for _, link := range links {
		if err := x.out.Link(link, x.Keys.Current()); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) writeRoot(i int) error {
	root := x.roots[i]
	if root.ID == "" {
		return nil
	}
	x.roots[i] = stamp.Root{}
	return x.out.Root(root, x.Keys.Current())
}

func (x *exporter) writeRecords(ctx context.Context, page []*stamp.Entry) error {
	hits := x.Hits(page)
	if err := x.Call.Serve(ctx, hits); err != nil {
		return err
	}
	// A record may have been written since the first pass.
	if slices.ContainsFunc(page, func(e *stamp.Entry) bool { return e.Lineage.Linked && x.graph.LinksOf(e.Lineage.Version) == nil }) {
		if _, err := x.work.Rescan(ctx); err != nil {
			return err
		}
		x.ancestry = x.graph.Ancestry()
	}
	if err := x.writeLineageOf(page); err != nil {
		return err
	}
	for _, hit := range hits {
		if x.LacksKeyOf(hit.Entry) {
			x.Warn("some records are exported as broken, since they are "+table.OtherKeyAdvice, "id", hit.ID)
		}
		record := archive.Record{Stored: x.Rules.Exported(hit.Stored), At: x.Rules.Home.At(stamp.Source{ID: hit.ID}), Vector: hit.Row.Vector, Rank: hit.Trust}
		if err := x.out.Record(record, x.signer(hit.State == stamp.Intact, hit.Signer)); err != nil {
			return err
		}
		x.records++
	}
	return nil
}
