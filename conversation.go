package memgate

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Conversation is a store that remembers what has passed through it. All that
// it has returned, observed or written is a source of all that it then writes,
// and caps what it may replace or delete. Use one for each context window.
//
// It forgets nothing: a quarantine of any version that it has seen reaches it, even
// if the record has been deleted since. It is safe for concurrent use.
type Conversation struct{ conversation handle }

var _ TrustAwareStore = (*Conversation)(nil)

// Put stores records as [Store.Put] does, and returns their ids. They rank no
// higher than anything that the conversation has seen.
func (c Conversation) Put(ctx context.Context, records ...Record) ([]string, error) {
	return c.conversation.put(ctx, records)
}

// Search returns the records nearest to q that rank at q.MinTrust or above,
// nearest first, and remembers them.
func (c Conversation) Search(ctx context.Context, q Query) ([]Hit, error) {
	return c.conversation.search(ctx, q)
}

// Get returns the records with these ids that sel allows, in the order asked,
// and remembers them.
func (c Conversation) Get(ctx context.Context, sel Selection, ids ...string) ([]Hit, error) {
	return c.conversation.get(ctx, sel, ids)
}

// List streams every record that sel allows, in no set order, and remembers each
// one that it yields, or the whole page of it in a named conversation. An error is the last thing that it yields.
func (c Conversation) List(ctx context.Context, sel Selection) iter.Seq2[Hit, error] {
	return c.conversation.list(ctx, sel)
}

// Page is [Store.Page], and remembers the hits that it returns.
func (c Conversation) Page(ctx context.Context, sel Selection, p PageOptions) (hits []Hit, next string, err error) {
	return c.conversation.page(ctx, sel, p)
}

// Delete removes records. It returns [ErrProtected] and removes nothing if one is
// protected from its caller, who ranks no higher than what the conversation has seen.
func (c Conversation) Delete(ctx context.Context, ids ...string) error {
	return c.conversation.delete(ctx, ids)
}

// Count returns how many records [Conversation.List] would give. It remembers none of them.
func (c Conversation) Count(ctx context.Context, sel Selection) (int, error) {
	return c.conversation.count(ctx, sel)
}

// Update changes a record's metadata as [Store.Update] does. It is [ErrProtected]
// if the conversation has seen anything that ranks below the record.
func (c Conversation) Update(ctx context.Context, id string, metadata map[string]any) error {
	return c.conversation.update(ctx, id, metadata)
}

// DeleteWhere is [View.DeleteWhere], by a caller who ranks no higher than what
// the conversation has seen.
func (c Conversation) DeleteWhere(ctx context.Context, where filter.Expr) (deleted int, err error) {
	return c.conversation.deleteWhere(ctx, where)
}

// Layout returns the collection's layout, with its defaults filled in.
func (c Conversation) Layout() Layout { return c.conversation.Layout() }

// Restrict returns a view that allows only what both c and scope do. The view
// shares the conversation's memory.
func (c Conversation) Restrict(scope Scope) (*View, error) { return c.conversation.restrict(scope) }

// Conversation returns a conversation that shares c's limits and its memory.
// Nothing made from a conversation forgets what it has seen.
func (c Conversation) Conversation() *Conversation { return c.conversation.converse() }

// Resume adds a saved state to c's memory, and returns a conversation that shares it.
func (c Conversation) Resume(state []byte) (*Conversation, error) {
	return c.conversation.resume(state)
}

// Save returns all that the conversation has seen, for [Store.Resume]. It has ids,
// authors and levels, and no text. An older state is an older conversation, sealed
// or not, so keep only the latest, and keep it from users.
//
// A named conversation needs no saving. If it cannot be read, the state is that of an untrusted one.
func (c *Conversation) Save() []byte {
	h := c.conversation
	ctx, cancel := context.WithTimeout(context.Background(), timeWithoutContext)
	defer cancel()
	seen, err := h.Recollect(ctx, true)
	if err != nil {
		seen.Memory.Read(h.cite(Hit{Trust: trust.Untrusted}))
	}
	return seen.Memory.Save(h.Keys.Current())
}

// timeWithoutContext is how long a named conversation's Save, Resume and Observe wait for the database.
const timeWithoutContext = time.Minute

// Trust returns the level that would cap a Put now, with the sources, the tiers and
// the quarantines read again. Call it before a risky tool call. It is system if nothing has been
// seen, and untrusted beside an error. because has the records that set it, where they are known.
func (c *Conversation) Trust(ctx context.Context) (level trust.Level, because []Source, err error) {
	h := c.conversation
	failed := func(err error) (trust.Level, []Source, error) {
		return trust.Untrusted, nil, h.Wrap("find the trust of a conversation in", err)
	}
	caller, err := h.Caller(ctx)
	if err := cmp.Or(h.Usable(ctx), err); err != nil {
		return failed(err)
	}
	level, causes, err := h.Trust(ctx, caller)
	if err != nil {
		return failed(err)
	}
	for _, s := range causes {
		because = append(because, Source(s))
	}
	return level, because, nil
}

// Observe notes hits that reached the agent some other way, such as from
// another store. A hit that is not valid is an error, and counts as untrusted.
//
// A named conversation stores them. If that fails, only this value knows of them, and the error says so.
func (c *Conversation) Observe(hits ...Hit) error {
	h := c.conversation
	var first error
	sources := make([]policy.Citation, len(hits))
	for i, hit := range hits {
		source := h.cite(hit)
		if err := table.CheckSource(source); err != nil {
			first = cmp.Or(first, err)
			source = h.cite(Hit{Trust: trust.Untrusted})
		}
		sources[i] = source
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeWithoutContext)
	defer cancel()
	if err := h.Remember(ctx, sources...); err != nil {
		for _, source := range sources {
			h.Memory.Read(source)
		}
		first = fmt.Errorf("no other holder of the conversation knows of it: %w", err)
	}
	return h.Wrap("observe in", first)
}

// ObserveLevel notes that text of this level reached the agent, such as a web
// page or a user's message. An unknown level is an error, and counts as untrusted.
func (c *Conversation) ObserveLevel(level trust.Level) error { return c.Observe(Hit{Trust: level}) }

func (h handle) converse() *Conversation {
	if h.Memory == nil {
		h.Memory = recall.New()
	}
	h.IsStore = false
	return &Conversation{h}
}

func (h handle) join(ctx context.Context, name string) (*Conversation, error) {
	err := cmp.Or(h.Usable(ctx), table.CheckName("the conversation's name", name))
	if h.Memory != nil {
		err = cmp.Or(err, table.Invalid("the view is part of a conversation already: join from one that is not"))
	}
	if err != nil {
		return nil, h.Wrap("join a conversation in", err)
	}
	h.Named = h.Conversations.Join(h.View.Owner(), h.View.Metadata, name, intent.Idle(ctx))
	return h.converse(), nil
}

func (h handle) resume(state []byte) (_ *Conversation, err error) {
	const call = "resume a conversation in"
	if err := h.CheckOpen(); err != nil {
		return nil, h.Wrap(call, err)
	}
	into := h.Memory
	if h.Named != nil {
		into = nil
	}
	into, err = into.Resume(state, h.Keys, h.Rules, time.Now().UnixMilli())
	if err != nil {
		return nil, h.Wrap(call, table.Invalid("the state cannot be read: %w", err))
	}
	if h.Named == nil {
		h.Memory = into
		return h.converse(), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeWithoutContext)
	defer cancel()
	if err := h.Named.Add(ctx, into.Notes(time.Now().UnixMicro())); err != nil {
		return nil, h.Wrap(call, err)
	}
	return h.converse(), nil
}
