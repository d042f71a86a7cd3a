package memgate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Conversation is a store that remembers what has passed through it. All that
// it has returned, observed or written is a source of all that it then writes,
// and caps what it may replace or delete. Use one for each context window.
//
// It keeps the latest 1,000 source ids, and never forgets a level or an author.
type Conversation struct{ handle }

var _ TrustAwareStore = (*Conversation)(nil)

// Conversation starts a conversation with the receiver's limits. Views and
// conversations made from it share its memory.
func (h handle) Conversation() *Conversation {
	if h.memory == nil {
		h.memory = &memory{seen: newLineage()}
	}
	h.bare = false
	return &Conversation{h}
}

// Observe notes hits that reached the agent some other way, such as from
// another store. A hit that is not valid is an error, and counts as untrusted.
func (c *Conversation) Observe(hits ...Hit) error {
	var first error
	for _, h := range hits {
		if err := checkSource(h); err != nil {
			first, h = cmp.Or(first, err), Hit{Trust: trust.Untrusted}
		}
		c.remember(h)
	}
	return c.wrap("observe in", first)
}

// ObserveLevel notes that text of this level reached the agent, such as a web
// page or a user's message. An unknown level is an error, and counts as untrusted.
func (c *Conversation) ObserveLevel(level trust.Level) error { return c.Observe(Hit{Trust: level}) }

type memory struct {
	mu   sync.Mutex
	seen *lineage // with its sources oldest first, and repeated, until they are trimmed
}

func (h handle) remember(hits ...Hit) {
	m := h.memory
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, hit := range hits {
		m.seen.inherit(hit)
		if hit.ID != "" {
			m.seen.sources = append(m.seen.sources, Source{cmp.Or(hit.Provenance.Collection, h.name), hit.ID})
		}
	}
	if len(m.seen.sources) > 2*maxSources {
		m.seen.sources = latest(m.seen.sources)
		slices.Reverse(m.seen.sources)
	}
}

// recall returns a copy of what the handle remembers, latest first.
func (h handle) recall() *lineage {
	l := newLineage()
	if m := h.memory; m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		l.merge(m.seen)
		l.sources = latest(l.sources)
	}
	return l
}

// latest returns the last maxSources different sources, latest first.
func latest(sources []Source) []Source {
	sources = slices.Clone(sources)
	slices.Reverse(sources)
	sources = distinct(sources)
	return sources[:min(len(sources), maxSources)]
}

func (w writer) rememberWritten(records []stamp.Record) {
	if w.handle.memory == nil {
		return
	}
	for _, r := range records {
		level, _ := w.lowest(r.Stamp)
		w.handle.remember(Hit{ID: r.ID, Trust: level, Provenance: Provenance{Author: r.Author, SourceAuthors: r.Lineage.Authors}})
	}
}
