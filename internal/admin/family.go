package admin

import (
	"context"
	"slices"

	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A Family is a record, all that it was made from, and all that was made from it. It has each record once, whatever its versions.
type Family struct {
	// Records starts with the record itself.
	Records []stamp.Source
	// From has, for each of those, its sources among them.
	From map[stamp.Source][]stamp.Source
}

// Family reads all the links, and no record but the one with this id.
func (a *Admin) Family(ctx context.Context, id string) (_ Family, err error) {
	ctx, call := a.Begin(ctx, "count", trust.Untrusted)
	defer func() {
		call.End(ctx, err)
		err = a.Wrap("follow the lineage in", err)
	}()
	snap, err := a.Snapshot(ctx)
	if err != nil {
		return Family{}, err
	}
	work, err := snap.ReadCasework(ctx)
	if err != nil {
		return Family{}, err
	}
	descent, err := snap.MadeFrom(ctx, work, []string{id})
	if err != nil {
		return Family{}, err
	}
	g, err := work.Graph(ctx)
	if err != nil {
		return Family{}, err
	}
	b, err := snap.LoadIDs(ctx, []string{id})
	refs := descent.Refs
	if r := b.Records[id]; r != nil {
		refs = slices.Concat(refs, g.Ancestry().Of(snap.Rules.Home.Ref(r)))
	}
	return familyOf(g, stamp.Source{Collection: a.Name, ID: id}, refs), err
}

func familyOf(g *graph.Graph, self stamp.Source, refs []stamp.Ref) Family {
	f := Family{Records: []stamp.Source{self}, From: map[stamp.Source][]stamp.Source{self: nil}}
	versions := map[stamp.Version]bool{}
	for _, ref := range refs {
		versions[ref.Version] = true
		if _, known := f.From[ref.Source]; !known && ref.ID != "" {
			f.Records, f.From[ref.Source] = append(f.Records, ref.Source), nil
		}
	}
	joined := map[[2]stamp.Source]bool{}
	var join func(child stamp.Source, of stamp.Version)
	join = func(child stamp.Source, of stamp.Version) {
		for _, link := range g.LinksOf(of) {
			for _, from := range link.From {
				switch edge := [2]stamp.Source{from.Source, child}; {
				case from.ID == "": // it stands for the sources that a batch shares
					join(child, from.Version)
				case versions[from.Version] && from.Source != child && !joined[edge]:
					joined[edge], f.From[child] = true, append(f.From[child], from.Source)
				}
			}
		}
	}
	for _, ref := range refs {
		if ref.ID != "" {
			join(ref.Source, ref.Version)
		}
	}
	return f
}
