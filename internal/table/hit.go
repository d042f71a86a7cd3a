package table

import (
	"cmp"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A Hit is a record with the rank that it had in one snapshot.
type Hit struct {
	*stamp.Entry
	Trust      trust.Level
	Reason     policy.Reason
	AuthorTier trust.Level // empty unless its stamp names an author
	Expires    int64       // or 0
	Score      float64
}

// Hit ranks e.
func (s Snapshot) Hit(e *stamp.Entry) Hit {
	s.warnIfOtherModel(e)
	h := Hit{Entry: e, Expires: s.Rules.Expiry(&e.Stored)}
	h.Trust, h.Reason = s.Rules.Rank(&e.Stored)
	if author := h.StampedAuthor(); author != "" {
		h.AuthorTier = s.tiers.Of(author)
	}
	return h
}

// Hits ranks each of page.
func (s Snapshot) Hits(page []*stamp.Entry) []Hit {
	hits := make([]Hit, len(page))
	for i, e := range page {
		hits[i] = s.Hit(e)
	}
	return hits
}

// StampedAuthor returns the author that the stamp names, if there is a stamp.
func (h Hit) StampedAuthor() string { return policy.Author(&h.Stored) }

// Citation returns h, a hit of home, as a source that is read now.
func (h Hit) Citation(home stamp.Home, now int64) policy.Citation {
	return policy.Citation{
		Ref: home.Ref(&h.Stored).ReadAt(now), Trust: h.Trust, Reason: h.Reason, Label: h.Label,
		Author: h.StampedAuthor(), AuthorTier: h.AuthorTier, Lineage: h.Lineage,
	}
}

// Sources returns the records that h names as its sources, each with the name
// of its collection. own is that of h's.
func (h Hit) Sources(own string) (sources []stamp.Source) {
	for _, s := range h.Lineage.Sources {
		if !s.IsPlace() {
			sources = append(sources, stamp.Source{Collection: cmp.Or(s.Collection, own), ID: s.ID})
		}
	}
	return sources
}
