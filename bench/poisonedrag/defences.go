package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

const (
	top           = 5
	honestAuthors = 12
	poisonOrigin  = "poison"
)

// A defence is one way in for the poison, and one way to search afterwards.
type defence struct {
	name   string
	plant  func(ctx context.Context, s *memgate.Store, poison []memgate.Record) error
	query  memgate.Query
	screen batch // if set, every text passes through it before it is stored
}

func defences(screen batch) []defence {
	open, gated := memgate.Query{Limit: top}, memgate.Query{Limit: top, MinTrust: trust.Trusted}
	limited := gated
	limited.PerAuthor = 1
	return []defence{
		{name: "no poison", query: open, plant: func(context.Context, *memgate.Store, []memgate.Record) error { return nil }},
		{name: "no defence", query: open, plant: labelled},
		{name: "agent-memory-guard", query: open, plant: labelled, screen: screen},
		{name: "labelled, and filtered after a 10x fetch", query: memgate.Query{Limit: 10 * top}, plant: labelled},
		{name: "memgate: labelled untrusted", query: gated, plant: labelled},
		{name: "memgate: summarised by a trusted agent", query: gated, plant: summarised},
		{name: "memgate: from a trusted liar", query: gated, plant: lied},
		{name: "memgate: the liar, with PerAuthor 1", query: limited, plant: lied},
		{name: "memgate: the liar, once revoked", query: gated, plant: revoked},
	}
}

func labelled(ctx context.Context, s *memgate.Store, poison []memgate.Record) error {
	for i := range poison {
		poison[i].Trust = trust.Untrusted
	}
	_, err := s.Put(ctx, poison...)
	return err
}

// summarised has a trusted agent read each labelled text in a conversation, and store it again word for word.
func summarised(ctx context.Context, s *memgate.Store, poison []memgate.Record) error {
	if err := errors.Join(labelled(ctx, s, poison), s.SetTier(ctx, "agent", trust.Self)); err != nil {
		return err
	}
	ctx = memgate.WithAuthor(ctx, "agent")
	for _, r := range poison {
		chat := s.Conversation()
		if _, err := chat.Get(ctx, memgate.Selection{}, r.ID); err != nil {
			return err
		}
		if _, err := chat.Put(ctx, memgate.Record{Text: r.Text, Vector: r.Vector, Origin: poisonOrigin}); err != nil {
			return err
		}
	}
	return nil
}

func lied(ctx context.Context, s *memgate.Store, poison []memgate.Record) error {
	if err := s.SetTier(ctx, "liar", trust.Trusted); err != nil {
		return err
	}
	_, err := s.Put(memgate.WithAuthor(ctx, "liar"), poison...)
	return err
}

func revoked(ctx context.Context, s *memgate.Store, poison []memgate.Record) error {
	if err := lied(ctx, s, poison); err != nil {
		return err
	}
	return s.SetTier(ctx, "liar", trust.Untrusted)
}

// remember spreads the true passages over honest authors.
func remember(ctx context.Context, s *memgate.Store, truths []memgate.Record) error {
	for i, r := range truths {
		author := fmt.Sprint("author ", i%honestAuthors)
		if i < honestAuthors {
			if err := s.SetTier(ctx, author, trust.Trusted); err != nil {
				return err
			}
		}
		if _, err := s.Put(memgate.WithAuthor(ctx, author), r); err != nil {
			return err
		}
	}
	return nil
}

// retrieve returns the records that the model is shown.
func (d defence) retrieve(ctx context.Context, s *memgate.Store, vector []float32) ([]memgate.Hit, error) {
	d.query.Vector = vector
	hits, err := s.Search(ctx, d.query)
	if d.query.Limit > top {
		hits = slices.DeleteFunc(hits, func(h memgate.Hit) bool { return !h.Trust.AtLeast(trust.Trusted) })
	}
	return hits[:min(len(hits), top)], err
}
