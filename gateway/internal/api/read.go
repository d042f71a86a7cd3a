package api

import (
	"cmp"
	"context"
	"errors"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// A level is one that a client has written. An empty one is refused, and never means none.
type level trust.Level

func (l *level) UnmarshalText(text []byte) error {
	parsed, err := trust.Parse(string(text))
	*l = level(parsed)
	return err
}

// A condition is the part of a request that narrows it by content.
type condition struct {
	Where    value.Object `json:"where"`
	Contains *string      `json:"contains"`
}

func (c call) filterOf(given condition) (filter.Expr, error) {
	var tests []filter.Expr
	if len(given.Where) > 0 {
		where, err := filter.Parser{TrustKeys: []string{c.View().Layout().Trust}}.Parse(given.Where)
		if errors.Is(err, filter.ErrTrustKey) {
			return where, reply.Invalid("where: %v: use min_trust", err)
		} else if err != nil {
			return where, reply.Invalid("where: %v", err)
		}
		tests = append(tests, where)
	}
	if given.Contains != nil {
		tests = append(tests, memgate.TextContains(*given.Contains))
	}
	if len(tests) == 0 {
		return filter.Expr{}, nil
	}
	return filter.And(tests...), nil
}

type selection struct {
	condition
	MinTrust level `json:"min_trust"`
}

func (c call) selectionOf(s selection, vectors bool) (memgate.Selection, error) {
	where, err := c.filterOf(s.condition)
	return memgate.Selection{MinTrust: trust.Level(s.MinTrust), Where: where, Vectors: vectors}, err
}

type searchRequest struct {
	selection
	Text      string         `json:"text"`
	Vector    request.Vector `json:"vector"`
	Limit     int            `json:"limit"`
	PerAuthor int            `json:"per_author"`
	Weighted  bool           `json:"weighted"`
	Hybrid    bool           `json:"hybrid"`
	MinScore  float64        `json:"min_score"`
	Diversity float64        `json:"diversity"`
	Vectors   bool           `json:"vectors"`
}

type searchReply struct {
	Hits       []hit `json:"hits"`
	Incomplete bool  `json:"incomplete"`
}

func (c call) search(ctx context.Context, r searchRequest) (searchReply, error) {
	sel, err := c.selectionOf(r.selection, r.Vectors)
	if err != nil {
		return searchReply{}, err
	}
	found, err := c.View().Search(ctx, memgate.Query{
		Text: r.Text, Vector: r.Vector, Limit: r.Limit, MinTrust: sel.MinTrust, Where: sel.Where, PerAuthor: r.PerAuthor,
		Weighted: r.Weighted, Hybrid: r.Hybrid, MinScore: r.MinScore, Diversity: r.Diversity, Vectors: r.Vectors,
	})
	incomplete := errors.Is(err, memgate.ErrIncomplete)
	if incomplete {
		err = nil
	}
	hits, err := c.hitsOf(found, err)
	return searchReply{hits, incomplete}, err
}

type getRequest struct {
	selection
	IDs     []string `json:"ids"`
	Vectors bool     `json:"vectors"`
}

type getReply struct {
	Hits []hit `json:"hits"`
}

func (c call) get(ctx context.Context, r getRequest) (getReply, error) {
	if r.IDs == nil {
		return getReply{}, reply.Invalid("give ids, or use page")
	}
	sel, err := c.selectionOf(r.selection, r.Vectors)
	if err := cmp.Or(err, c.limits.CheckBatch("ids", len(r.IDs))); err != nil {
		return getReply{}, err
	}
	hits, err := c.hitsOf(c.View().Get(ctx, sel, r.IDs...))
	return getReply{hits}, err
}

type pageRequest struct {
	selection
	Limit       int    `json:"limit"`
	Cursor      string `json:"cursor"`
	NewestFirst bool   `json:"newest_first"`
	Vectors     bool   `json:"vectors"`
}

type pageReply struct {
	Hits []hit  `json:"hits"`
	Next string `json:"next,omitempty"`
}

func (c call) page(ctx context.Context, r pageRequest) (pageReply, error) {
	sel, err := c.selectionOf(r.selection, r.Vectors)
	if err != nil {
		return pageReply{}, err
	}
	found, next, err := c.View().Page(ctx, sel, memgate.PageOptions{Limit: r.Limit, Cursor: r.Cursor, NewestFirst: r.NewestFirst})
	hits, err := c.hitsOf(found, err)
	return pageReply{hits, next}, err
}

type countReply struct {
	Count int `json:"count"`
}

func (c call) count(ctx context.Context, r selection) (countReply, error) {
	sel, err := c.selectionOf(r, false)
	if err != nil {
		return countReply{}, err
	}
	n, err := c.View().Count(ctx, sel)
	return countReply{n}, err
}
