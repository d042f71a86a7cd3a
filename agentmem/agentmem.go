// Package agentmem is an agent's memory on any [memgate.TrustAwareStore]:
// short-term and long-term memories, summaries, messages and knowledge.
//
// Writes take a [memgate.Record], with its label and origin, and reads a
// [memgate.Query], with its optional MinTrust. All policy is the store's: give
// it a [memgate.Conversation], and what the agent read bounds what it writes.
package agentmem

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
)

// The metadata keys that this package sets. List them in memgate's
// Options.Indexes on a backend that needs indexes.
const (
	KindKey      = "agentmem_kind"
	RecipientKey = "agentmem_to"
)

// Kind is what a record is to the agent.
type Kind string

// The kinds. A record with none is LongTerm.
const (
	ShortTerm Kind = "short_term"
	LongTerm  Kind = "long_term"
	Summary   Kind = "summary"
	Message   Kind = "message"
	Knowledge Kind = "knowledge"
)

// KindOf returns a hit's kind.
func KindOf(h memgate.Hit) Kind {
	kind, _ := h.Metadata[KindKey].(string)
	return cmp.Or(Kind(kind), LongTerm)
}

// OfKind matches the records of any of kinds.
func OfKind(kinds ...Kind) filter.Expr {
	if !slices.Contains(kinds, LongTerm) {
		return filter.In(KindKey, kinds...)
	}
	// The second clause is redundant. It is for backends that cannot test for a missing key.
	others := slices.DeleteFunc([]Kind{ShortTerm, Summary, Message, Knowledge}, func(k Kind) bool { return slices.Contains(kinds, k) })
	return filter.And(filter.Or(filter.In(KindKey, kinds...), filter.Missing(KindKey)), filter.Not(filter.In(KindKey, others...)))
}

// Memory is safe for concurrent use if its store is.
type Memory struct {
	store     memgate.TrustAwareStore
	shortTerm time.Duration
}

// New returns the memory in store.
func New(store memgate.TrustAwareStore) *Memory { return &Memory{store: store} }

// WithShortTerm returns a copy of m whose short-term memories expire after d, unless
// they have an expiry of their own. With 0, which is the default, they never do.
func (m *Memory) WithShortTerm(d time.Duration) *Memory { return &Memory{m.store, d} }

// StoreShortTerm stores a memory of the task in hand. See [Memory.WithShortTerm].
func (m *Memory) StoreShortTerm(ctx context.Context, r memgate.Record) (id string, err error) {
	if m.shortTerm < 0 {
		return r.ID, fmt.Errorf("agentmem: %w: short-term memories cannot last %v: use 0 for ever", memgate.ErrInvalid, m.shortTerm)
	}
	if m.shortTerm > 0 && r.Expires.IsZero() {
		r.Expires = time.Now().Add(m.shortTerm)
	}
	return m.put(ctx, ShortTerm, "", r)
}

// StoreLongTerm stores a memory that outlasts the task.
func (m *Memory) StoreLongTerm(ctx context.Context, r memgate.Record) (id string, err error) {
	return m.put(ctx, LongTerm, "", r)
}

// StoreSummary stores a summary. It ranks no higher than r.Sources, and all that the store's
// conversation has seen. With no source, conversation or label, it is [memgate.ErrInvalid].
func (m *Memory) StoreSummary(ctx context.Context, r memgate.Record) (id string, err error) {
	return m.put(intent.Derived(ctx), Summary, "", r)
}

// StoreKnowledge adds to the knowledge base.
func (m *Memory) StoreKnowledge(ctx context.Context, r memgate.Record) (id string, err error) {
	return m.put(ctx, Knowledge, "", r)
}

// SendMessage stores a message for a recipient. Its sender is its author, from
// the context or the view, and nothing in the message can claim another.
func (m *Memory) SendMessage(ctx context.Context, recipient string, r memgate.Record) (id string, err error) {
	if recipient == "" {
		return r.ID, fmt.Errorf("agentmem: %w: the recipient is empty", memgate.ErrInvalid)
	}
	return m.put(ctx, Message, recipient, r)
}

func (m *Memory) put(ctx context.Context, kind Kind, recipient string, r memgate.Record) (string, error) {
	metadata := map[string]any{}
	maps.Copy(metadata, r.Metadata)
	metadata[KindKey] = string(kind)
	if recipient == "" {
		delete(metadata, RecipientKey)
	} else {
		metadata[RecipientKey] = recipient
	}
	r.Metadata = metadata
	ids, err := m.store.Put(ctx, r)
	if len(ids) == 0 {
		return r.ID, err
	}
	return ids[0], err
}

// SearchShortTerm searches the short-term memories.
func (m *Memory) SearchShortTerm(ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
	return m.search(ctx, ShortTerm, q)
}

// SearchLongTerm searches the long-term memories, and the records that have no kind.
func (m *Memory) SearchLongTerm(ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
	return m.search(ctx, LongTerm, q)
}

// SearchSummaries searches the summaries.
func (m *Memory) SearchSummaries(ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
	return m.search(ctx, Summary, q)
}

// SearchKnowledge searches the knowledge base.
func (m *Memory) SearchKnowledge(ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
	return m.search(ctx, Knowledge, q)
}

func (m *Memory) search(ctx context.Context, kind Kind, q memgate.Query) ([]memgate.Hit, error) {
	q.Where = filter.And(OfKind(kind), q.Where)
	return m.store.Search(ctx, q)
}

// Frontier returns the most relevant context of every kind, weighted by trust.
// Of the messages, it has only those to the context's author: see [memgate.WithAuthor].
func (m *Memory) Frontier(ctx context.Context, q memgate.Query) ([]memgate.Hit, error) {
	readable := filter.Not(OfKind(Message))
	if reader, named := memgate.AuthorFrom(ctx); named {
		readable = filter.Or(readable, filter.Eq(RecipientKey, reader))
	}
	q.Where = filter.And(readable, q.Where)
	q.Weighted = true
	return m.store.Search(ctx, q)
}
