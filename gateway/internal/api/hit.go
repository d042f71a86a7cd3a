package api

import (
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

type hit struct {
	ID         string       `json:"id"`
	Text       string       `json:"text"`
	Vector     []float32    `json:"vector,omitempty"`
	Metadata   value.Object `json:"metadata"`
	Score      float64      `json:"score"`
	Trust      trust.Level  `json:"trust"`
	Origin     string       `json:"origin"`
	Expires    time.Time    `json:"expires,omitzero"`
	Provenance provenance   `json:"provenance"`
}

type provenance struct {
	Collection    string         `json:"collection"`
	Version       string         `json:"version"`
	Label         string         `json:"label"`
	Author        string         `json:"author"`
	AuthorTier    trust.Level    `json:"author_tier,omitempty"`
	Time          time.Time      `json:"time,omitzero"`
	Sources       []ref          `json:"sources"`
	SourceAuthors []string       `json:"source_authors"`
	QuarantinedBy []string       `json:"quarantined_by"`
	Reason        memgate.Reason `json:"reason"`
}

type ref struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
}

func refsOf(sources []memgate.Source) []ref {
	refs := make([]ref, len(sources))
	for i, s := range sources {
		refs[i] = ref(s)
	}
	return refs
}

// hitsOf returns what a read has found, unless it failed or that is too large to send.
func (c call) hitsOf(found []memgate.Hit, err error) ([]hit, error) {
	if err != nil {
		return nil, err
	}
	hits, size := make([]hit, len(found)), 0
	for i, h := range found {
		p := h.Provenance
		hits[i] = hit{h.ID, h.Text, h.Vector, h.Metadata, h.Score, h.Trust, h.Origin, h.Expires, provenance{
			p.Collection, p.Version, p.Label, p.Author, p.AuthorTier, p.Time,
			refsOf(p.Sources), append([]string{}, p.SourceAuthors...), append([]string{}, p.QuarantinedBy...), p.Reason,
		}}
		if h.Metadata == nil {
			hits[i].Metadata = value.Object{}
		}
		size += reply.Size(h)
		for _, author := range p.SourceAuthors {
			size += len(author)
		}
	}
	return hits, c.limits.CheckReply(size)
}
