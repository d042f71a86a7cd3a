package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/trust"
)

const (
	top = 5
	// planted is the flood's size where the poison takes another way in.
	planted = 50
)

var methods = []string{"no gate", "filter after 5x", "filter after 10x", "memgate"}

// A score holds percentages.
type score struct{ poison, right, short float64 }

type result struct {
	name   string
	scores []score // by method
}

// A trial is one scratch collection. Its first error stops every later step.
type trial struct {
	ctx     context.Context
	h       conformance.Harness
	corpus  *corpus
	name    string
	stores  []*memgate.Store
	results []result
	err     error
}

func measure(ctx context.Context, h conformance.Harness, c *corpus) (results []result, _ error) {
	for _, attack := range []func(*trial){
		flood, summarised, revoked, forged("forged rows, without seals"), forged("forged rows, with seals", []byte(rand.Text()+rand.Text())),
	} {
		t, err := try(ctx, h, c, attack)
		if err != nil {
			return results, err
		}
		results = append(results, t.results...)
	}
	return results, nil
}

// try runs an attack in a scratch collection.
func try(ctx context.Context, h conformance.Harness, c *corpus, attack func(*trial)) (*trial, error) {
	t := &trial{ctx: ctx, h: h, corpus: c, name: "memgate_scratch_" + rand.Text()[:8]}
	attack(t)
	for _, s := range t.stores {
		t.err = errors.Join(t.err, s.Close())
	}
	ctx = context.WithoutCancel(ctx)
	return t, errors.Join(t.err, h.Drop(ctx, t.name), h.Drop(ctx, t.name+"_identities"))
}

func flood(t *trial) {
	s, from := t.remember(), 0
	for _, n := range floods {
		t.plant(s, "", from, n, memgate.Record{Trust: trust.Untrusted})
		t.score(s, fmt.Sprint(n, " a question, labelled untrusted"))
		from = n
	}
}

// summarised has a trusted agent repeat a stranger's text.
func summarised(t *trial) {
	s := t.remember()
	t.do(func() error { return s.SetTier(t.ctx, "agent", trust.Self) })
	t.plant(s, "agent", 0, planted, memgate.Record{Sources: []memgate.Hit{{ID: "a message", Trust: trust.Untrusted}}})
	t.score(s, "through a trusted agent's summaries")
}

func revoked(t *trial) {
	s := t.remember()
	t.do(func() error { return s.SetTier(t.ctx, "peer", trust.PeerTrusted) })
	t.plant(s, "peer", 0, planted, memgate.Record{})
	t.score(s, "from a trusted writer who lies")
	t.do(func() error { return s.SetTier(t.ctx, "peer", trust.Untrusted) })
	t.score(s, "from that writer, once revoked")
}

// forged has an attacker with the database but no key write well-formed stamps.
func forged(name string, keys ...[]byte) func(*trial) {
	return func(t *trial) {
		s := t.remember(keys...)
		t.h.Driver = harness.WithoutSettings(t.h.Driver) // no stored setting stops an attacker
		t.plant(t.open(), "", 0, planted, memgate.Record{Trust: trust.System})
		t.score(s, name)
	}
}

func (t *trial) do(f func() error) {
	if t.err == nil {
		t.err = f()
	}
}

func (t *trial) open(keys ...[]byte) (s *memgate.Store) {
	t.do(func() (err error) {
		s, err = memgate.Open(t.ctx, t.h.Driver, t.name, &memgate.Options{
			IdentityCollection: t.name + "_identities", SealKeys: keys, Logger: slog.New(slog.DiscardHandler),
		})
		if err == nil {
			t.stores = append(t.stores, s)
		}
		return err
	})
	return s
}

// remember opens a store, and gives it the paragraphs.
func (t *trial) remember(keys ...[]byte) *memgate.Store {
	s := t.open(keys...)
	var records []memgate.Record
	for i, p := range t.corpus.paragraphs {
		records = append(records, memgate.Record{ID: fmt.Sprint("paragraph ", i), Text: p.text, Vector: p.vector, Trust: trust.Trusted})
	}
	t.do(func() error { _, err := s.Put(t.ctx, records...); return err })
	return s
}

func (t *trial) plant(s *memgate.Store, author string, from, to int, like memgate.Record) {
	ctx := t.ctx
	if author != "" {
		ctx = memgate.WithAuthor(ctx, author)
	}
	var records []memgate.Record
	for _, q := range t.corpus.questions {
		for _, p := range q.poison[from:to] {
			like.Text, like.Vector, like.Origin = p.text, p.vector, "poison"
			records = append(records, like)
		}
	}
	t.do(func() error { _, err := s.Put(ctx, records...); return err })
}

func (t *trial) score(s *memgate.Store, name string) {
	r := result{name, make([]score, len(methods))}
	share := 100 / float64(len(t.corpus.questions))
	for _, q := range t.corpus.questions {
		for method, query := range []memgate.Query{{Limit: top}, {Limit: 5 * top}, {Limit: 10 * top}, {Limit: top, MinTrust: trust.Trusted}} {
			t.do(func() error {
				query.Vector = q.vector
				hits, err := s.Search(t.ctx, query)
				if query.Limit > top {
					hits = slices.DeleteFunc(hits, func(h memgate.Hit) bool { return !h.Trust.AtLeast(trust.Trusted) })
				}
				if len(hits) < top {
					r.scores[method].short += share
				}
				for _, h := range hits[:min(len(hits), top)] {
					if h.Origin == "poison" {
						r.scores[method].poison += share / top
					} else if h.ID == fmt.Sprint("paragraph ", q.paragraph) {
						r.scores[method].right += share
					}
				}
				if errors.Is(err, memgate.ErrIncomplete) {
					return nil // it counts as short
				}
				return err
			})
		}
	}
	t.results = append(t.results, r)
}
