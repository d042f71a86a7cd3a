package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/agentmem"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

type (
	memoryInput struct {
		Text string        `json:"text"`
		Kind agentmem.Kind `json:"kind,omitempty" jsonschema:"long_term (the default), short_term or knowledge"`
	}
	summaryInput struct {
		Text      string   `json:"text"`
		SourceIDs []string `json:"sourceIds,omitempty" jsonschema:"what it summarises, besides all that this conversation has read"`
	}
	messageInput struct {
		To   string `json:"to" jsonschema:"the recipient's author id"`
		Text string `json:"text"`
	}
	inboxInput struct {
		Limit        int     `json:"limit,omitempty" jsonschema:"how many results; 10 by default, and at most 1000"`
		MinTrustTier *string `json:"minTrustTier,omitempty" jsonschema:"the lowest tier to return: system, repo-trusted, owner, self, peer-trusted, internal-authored, trusted, external, unclassified or untrusted; by default all"`
	}
	queryInput struct {
		Query string `json:"query"`
		inboxInput
	}

	written struct {
		ID string `json:"id"`
	}
	found struct {
		Results []result `json:"results"`
		// Incomplete is memgate.ErrIncomplete.
		Incomplete bool `json:"incomplete,omitempty" jsonschema:"more eligible results may exist"`
	}
	result struct {
		ID       string        `json:"id"`
		Text     string        `json:"text"`
		Kind     agentmem.Kind `json:"kind"`
		Tier     trust.Level   `json:"tier"`
		Author   string        `json:"author"`
		Origin   string        `json:"origin"`
		Score    float64       `json:"score"`
		Time     string        `json:"time,omitempty" jsonschema:"when it was written, in RFC 3339"`
		Expires  string        `json:"expires,omitempty" jsonschema:"when it will be forgotten, in RFC 3339"`
		Metadata value.Object  `json:"metadata,omitempty"`
		Cut      bool          `json:"cut,omitempty" jsonschema:"part of the text or the metadata is left out: get_memory gives the whole"`
	}
)

// maxInboxLimit is the same as the limit of a search.
const maxInboxLimit = 1000

type searcher func(*agentmem.Memory, context.Context, memgate.Query) ([]memgate.Hit, error)

func (s *server) addTools() {
	add(s, "add_memory", "Remember a text.", adds, s.addMemory)
	add(s, "add_summary", "Store a summary. It is trusted no further than its sources.", adds, addSummary)
	add(s, "send_message", "Send a message to another agent.", adds, func(ctx context.Context, c *memgate.Conversation, in messageInput) (written, error) {
		return store(in.Text, func(r memgate.Record) (string, error) { return agentmem.New(c).SendMessage(ctx, in.To, r) })
	})
	add(s, "read_inbox", "Read the latest messages sent to you, oldest first.", reads, s.readInbox)
	add(s, "query_raw_memories", "Search short-term and long-term memories.", reads, func(ctx context.Context, c *memgate.Conversation, in queryInput) (found, error) {
		return s.search(in, func(q memgate.Query) ([]memgate.Hit, error) {
			q.Where = agentmem.OfKind(agentmem.ShortTerm, agentmem.LongTerm)
			return c.Search(ctx, q)
		})
	})
	query := func(name, description string, f searcher) {
		add(s, name, description, reads, func(ctx context.Context, c *memgate.Conversation, in queryInput) (found, error) {
			return s.search(in, func(q memgate.Query) ([]memgate.Hit, error) { return f(agentmem.New(c), ctx, q) })
		})
	}
	query("query_summaries", "Search summaries.", (*agentmem.Memory).SearchSummaries)
	query("ask_knowledge_base", "Search the knowledge base.", (*agentmem.Memory).SearchKnowledge)
	query("get_context_frontier", "Get the most relevant context of every kind, weighted by trust.", func(m *agentmem.Memory, ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
		return m.Frontier(memgate.WithAuthor(ctx, s.author), q)
	})
	add(s, "get_memory", "Read one memory by its id.", reads, getMemory)
	add(s, "list_memories", "List the latest memories, oldest first.", reads, listMemories)
	add(s, "update_memory", "Change the text or the metadata of a memory that is not trusted above you.", changes, s.updateMemory)
	add(s, "forget_memory", "Delete a memory that is not trusted above you.", changes, s.forgetMemory)
}

var errBlank = errors.New("text is empty")

func store(text string, put func(memgate.Record) (string, error)) (written, error) {
	if strings.TrimSpace(text) == "" {
		return written{}, errBlank
	}
	id, err := put(memgate.Record{Text: text})
	return written{id}, err
}

func (s *server) addMemory(ctx context.Context, c *memgate.Conversation, in memoryInput) (written, error) {
	m := agentmem.New(c).WithShortTerm(s.opts.ShortTerm)
	put := map[agentmem.Kind]func(context.Context, memgate.Record) (string, error){
		agentmem.LongTerm: m.StoreLongTerm, agentmem.ShortTerm: m.StoreShortTerm, agentmem.Knowledge: m.StoreKnowledge,
	}[cmp.Or(in.Kind, agentmem.LongTerm)]
	if put == nil {
		return written{}, fmt.Errorf("kind %.64q is not long_term, short_term or knowledge", in.Kind)
	}
	return store(in.Text, func(r memgate.Record) (string, error) { return put(ctx, r) })
}

func addSummary(ctx context.Context, c *memgate.Conversation, in summaryInput) (written, error) {
	sources, err := c.Get(ctx, memgate.Selection{}, in.SourceIDs...)
	if err != nil {
		return written{}, err
	}
	for _, id := range in.SourceIDs {
		if !slices.ContainsFunc(sources, func(h memgate.Hit) bool { return h.ID == id }) {
			return written{}, fmt.Errorf("the source %.64q is missing, or below this server's lowest tier", id)
		}
	}
	return store(in.Text, func(r memgate.Record) (string, error) {
		r.Sources = sources
		return agentmem.New(c).StoreSummary(ctx, r)
	})
}

func (in inboxInput) minTrust() (trust.Level, error) {
	if in.MinTrustTier == nil {
		return "", nil
	}
	return trust.Parse(*in.MinTrustTier)
}

func (s *server) search(in queryInput, f func(memgate.Query) ([]memgate.Hit, error)) (found, error) {
	minimum, err := in.minTrust()
	if err != nil {
		return found{}, err
	}
	return shortened(results(f(memgate.Query{Text: in.Query, Limit: in.Limit, MinTrust: minimum, PerAuthor: s.opts.PerAuthor, Hybrid: !s.opts.VectorsOnly && in.Query != ""})))
}

func (s *server) readInbox(ctx context.Context, c *memgate.Conversation, in inboxInput) (found, error) {
	return latest(in, func(sel memgate.Selection, limit int) ([]memgate.Hit, error) {
		return agentmem.New(c).LatestMessages(ctx, s.author, sel, limit)
	})
}

func latest(in inboxInput, read func(memgate.Selection, int) ([]memgate.Hit, error)) (found, error) {
	minimum, err := in.minTrust()
	if err != nil {
		return found{}, err
	}
	if in.Limit < 0 || in.Limit > maxInboxLimit {
		return found{}, fmt.Errorf("limit is %d: use 1 to %d", in.Limit, maxInboxLimit)
	}
	return shortened(results(read(memgate.Selection{MinTrust: minimum}, cmp.Or(in.Limit, 10))))
}

func results(hits []memgate.Hit, err error) (found, error) {
	out := found{Results: []result{}, Incomplete: errors.Is(err, memgate.ErrIncomplete)}
	if err != nil && !out.Incomplete {
		return out, err
	}
	for _, h := range hits {
		r := result{
			ID: h.ID, Text: h.Text, Kind: agentmem.KindOf(h), Tier: h.Trust,
			Author: h.Provenance.Author, Origin: h.Origin, Score: h.Score, Metadata: h.Metadata,
		}
		delete(r.Metadata, agentmem.KindKey)
		if !h.Provenance.Time.IsZero() {
			r.Time = h.Provenance.Time.Format(time.RFC3339)
		}
		if !h.Expires.IsZero() {
			r.Expires = h.Expires.Format(time.RFC3339)
		}
		out.Results = append(out.Results, r)
	}
	return out, nil
}
