package memgate

import (
	"context"
	"iter"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/search"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/internal/write"
	"github.com/memgate/memgate/trust"
)

// A handle is the collection as one holder may use it. Its methods convert between
// this package's types and the table's, and hand each call over.
//
// Store, View and Conversation each keep one under a different name, so that Go
// converts none of them to another.
type handle struct {
	table.Handle
	searcher *search.Searcher
}

func (h handle) put(ctx context.Context, records []Record) ([]string, error) {
	drafts := make([]table.Draft, len(records))
	for i, r := range records {
		drafts[i] = table.Draft{ID: r.ID, Text: r.Text, Vector: r.Vector, Metadata: r.Metadata, Trust: r.Trust, Origin: r.Origin, Expires: r.Expires}
		for _, source := range r.Sources {
			// With no embedder, only an edit is refused: a new record may take its source's place in a search.
			if r.hasVectorOfOldText(source) && (h.Embedder != nil || source.ID == r.ID) {
				drafts[i].Vector, drafts[i].Edited = nil, true
			}
			drafts[i].Sources = append(drafts[i].Sources, h.cite(source))
		}
	}
	return write.Put(ctx, h.Handle, drafts)
}

func (h handle) update(ctx context.Context, id string, metadata map[string]any) error {
	return write.Update(ctx, h.Handle, id, metadata)
}

func (h handle) delete(ctx context.Context, ids []string) error {
	return write.Delete(ctx, h.Handle, ids)
}

func (h handle) deleteWhere(ctx context.Context, where filter.Expr) (int, error) {
	return write.DeleteWhere(ctx, h.Handle, where)
}

func (h handle) search(ctx context.Context, q Query) ([]Hit, error) {
	found, err := h.searcher.Search(ctx, h.Handle, search.Query(q))
	if err != nil && len(found) == 0 {
		return nil, err
	}
	return h.hits(found), err
}

func (h handle) get(ctx context.Context, sel Selection, ids []string) ([]Hit, error) {
	found, err := search.Get(ctx, h.Handle, table.Selection(sel), ids)
	if len(found) == 0 {
		return nil, err
	}
	return h.hits(found), err
}

func (h handle) list(ctx context.Context, sel Selection) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		reader := h.Handle
		if h.Memory != nil && intent.Defer(ctx, (&Conversation{h}).Observe) {
			reader.Memory, reader.Named = nil, nil
		}
		err := search.List(ctx, reader, table.Selection(sel), func(found table.Hit) bool { return yield(h.hit(found), nil) })
		if err != nil {
			yield(Hit{}, err)
		}
	}
}

func (h handle) page(ctx context.Context, sel Selection, p PageOptions) ([]Hit, string, error) {
	found, next, err := search.Page(ctx, h.Handle, table.Selection(sel), search.PageOptions(p))
	if len(found) == 0 {
		return nil, next, err
	}
	return h.hits(found), next, err
}

func (h handle) count(ctx context.Context, sel Selection) (int, error) {
	return search.Count(ctx, h.Handle, table.Selection(sel))
}

// hit returns a record as callers see it.
func (h handle) hit(found table.Hit) Hit {
	p := Provenance{
		Collection:    h.Name,
		Version:       string(h.Rules.Home.Version(&found.Stored)),
		Label:         found.Label,
		Author:        found.StampedAuthor(),
		AuthorTier:    found.AuthorTier,
		Time:          timeOf(found.Time),
		Sources:       sourcesOf(found.Sources(h.Name)),
		SourceAuthors: found.Lineage.Authors,
		QuarantinedBy: policy.HeldBy(&found.Stored),
		Reason:        Reason(found.Reason),
	}
	return Hit{
		ID: found.ID, Text: found.Text, Vector: found.Row.Vector, Metadata: found.Metadata,
		Score: found.Score, Trust: found.Trust, Origin: found.Origin, Expires: timeOf(found.Expires), Provenance: p,
	}
}

func timeOf(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli).UTC()
}

func (h handle) hits(found []table.Hit) []Hit {
	hits := make([]Hit, len(found))
	for i, f := range found {
		hits[i] = h.hit(f)
	}
	return hits
}

func sourcesOf(stored []stamp.Source) (sources []Source) {
	for _, s := range stored {
		sources = append(sources, Source(s))
	}
	return sources
}

// cite returns a hit as the policy sees a source.
func (h handle) cite(hit Hit) policy.Citation {
	p := hit.Provenance
	cited := policy.Citation{
		Trust: hit.Trust, Reason: policy.Reason(p.Reason), Label: p.Label,
		Author: p.Author, AuthorTier: p.AuthorTier, Lineage: stamp.Lineage{Authors: p.SourceAuthors},
	}
	for _, s := range p.Sources {
		cited.Lineage.Sources = append(cited.Lineage.Sources, stamp.Source(s))
	}
	if hit.ID == "" {
		return cited
	}
	cited.Ref = h.Rules.Home.Unknown(stamp.Source{Collection: p.Collection, ID: hit.ID}, time.Now().UnixMilli())
	if p.Version == "" {
		return cited
	}
	ref := &cited.Ref
	ref.Version, ref.Author = stamp.Version(p.Version), stamp.AuthorKey(p.Author)
	if ref.Version.Foreign() {
		ref.At = ref.Version.Life() // which is right in any tenant and layout
	}
	// The time of a broken stamp is only a claim, and such a record is untrusted.
	if !p.Time.IsZero() && (!ref.Version.Foreign() || hit.Trust != trust.Untrusted) {
		ref.Time = p.Time.UnixMilli()
	}
	return cited
}
