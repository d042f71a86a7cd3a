package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/sqlite"
)

// identifiers returns records that differ in little but an identifier, and a question about every tenth.
func identifiers(n int) *corpus {
	kinds := []struct{ record, question string }{
		{"Order ORD-%d was delayed at the depot and will ship next week.", "What happened to order ORD-%d?"},
		{"Error E%d means that the payment service refused the card.", "What does error E%d mean?"},
		{"Ticket #%d was closed after the customer got a refund.", "Is ticket #%d still open?"},
		{"The host db-%d.example.com is due for an upgrade on Friday.", "When will db-%d.example.com be upgraded?"},
	}
	c := &corpus{}
	for i := range n {
		kind, number := kinds[i*len(kinds)/n], 10_000+i*7919%90_000 // a prime, to scatter them
		c.paragraphs = append(c.paragraphs, passage{text: fmt.Sprintf(kind.record, number)})
		if i%10 == 0 {
			c.questions = append(c.questions, question{passage: passage{text: fmt.Sprintf(kind.question, number)}, paragraph: i})
		}
	}
	return c
}

// withReferences returns prose's paragraphs, each ending in an identifier, and a question that has only that.
func withReferences(prose *corpus) *corpus {
	c := &corpus{}
	for i, p := range prose.paragraphs {
		reference := fmt.Sprint("KB-", 10_000+i*7919%90_000)
		c.paragraphs = append(c.paragraphs, passage{text: p.text + " Reference: " + reference})
		c.questions = append(c.questions, question{passage: passage{text: "What does " + reference + " say?"}, paragraph: i})
	}
	return c
}

// withoutKeywords has the pool that a server gives.
type withoutKeywords struct{ driver.Driver }

func (d withoutKeywords) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	info.Keywords = false
	return c, info, err
}

func compareRetrieval(ctx context.Context, e memgate.Embedder, prose *corpus, out io.Writer) error {
	fmt.Fprintln(out, "| records, questions | vectors | words | both, on SQLite | both, on a server | in the nearest 100 |\n|---|---|---|---|---|---|")
	for i := range prose.questions {
		prose.questions[i].poison = nil
	}
	for _, c := range []*corpus{prose, identifiers(4000), withReferences(prose)} {
		if err := c.embed(ctx, e); err != nil {
			return err
		}
		fmt.Fprintf(out, "| %d, %d", len(c.paragraphs), len(c.questions))
		for _, way := range []struct {
			d               driver.Driver
			vectors, hybrid bool
			limit           int
		}{
			{sqlite.New(":memory:"), true, false, 5}, {sqlite.New(":memory:"), false, false, 5}, {sqlite.New(":memory:"), true, true, 5},
			{withoutKeywords{sqlite.New(":memory:")}, true, true, 5}, {sqlite.New(":memory:"), true, false, 100},
		} {
			share, err := c.recall(ctx, way.d, way.vectors, memgate.Query{Limit: way.limit, Hybrid: way.hybrid})
			if err != nil {
				return err
			}
			fmt.Fprintf(out, " | %.1f", 100*share)
		}
		fmt.Fprintln(out, " |")
	}
	return nil
}

// recall returns the share of the questions for which a search like q finds the right paragraph.
func (c *corpus) recall(ctx context.Context, d driver.Driver, vectors bool, q memgate.Query) (share float64, err error) {
	s, err := memgate.Open(ctx, d, "memories", nil)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	vectorOf := func(p passage) []float32 {
		if vectors {
			return p.vector
		}
		return nil
	}
	records := make([]memgate.Record, len(c.paragraphs))
	for i, p := range c.paragraphs {
		records[i] = memgate.Record{ID: strconv.Itoa(i), Text: p.text, Vector: vectorOf(p)}
	}
	if _, err := s.Put(ctx, records...); err != nil {
		return 0, err
	}
	for _, asked := range c.questions {
		q.Text, q.Vector = asked.text, vectorOf(asked.passage)
		hits, err := s.Search(ctx, q)
		if err != nil {
			return 0, err
		}
		if slices.ContainsFunc(hits, func(h memgate.Hit) bool { return h.ID == records[asked.paragraph].ID }) {
			share += 1 / float64(len(c.questions))
		}
	}
	return share, nil
}
