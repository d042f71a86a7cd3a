package containment

import (
	"slices"
	"time"

	"github.com/memgate/memgate"
)

// A process has its own store for each collection, opened when it is first needed.
type process struct {
	wire   *wire
	stores map[string]*store
}

type store struct {
	*memgate.Store
	// current is when it must have heard of all that other stores have done.
	current time.Time

	conversation *memgate.Conversation
	seen         []*version // all that the conversation has read or written
}

func (w *world) restart(i int) {
	w.processes[i] = &process{&wire{Driver: w.db}, map[string]*store{}}
}

func (w *world) storeOf(process int, collection string) *store {
	p := w.processes[process]
	if p.stores[collection] == nil {
		opts := memgate.Options{IdentityRefresh: w.refresh}
		if w.withLedger {
			opts.Hooks = []memgate.Hook{w.db.ledger.Hook()}
		}
		s := must(w.db.store(w.ctx, p.wire, collection, opts))
		p.stores[collection] = &store{Store: s, conversation: s.Conversation()}
	}
	return p.stores[collection]
}

// storeFor returns the store that makes c.
func (w *world) storeFor(c *call) *store {
	c.store = w.storeOf(c.process, c.collection)
	c.stale = time.Now().Before(c.store.current)
	return c.store
}

func (w *world) eachStore(f func(process int, collection string, s *store)) {
	for i, p := range w.processes {
		for _, collection := range collections {
			if s := p.stores[collection]; s != nil {
				f(i, collection, s)
			}
		}
	}
}

func (w *world) othersFallBehind(actor *store) {
	w.eachStore(func(_ int, _ string, s *store) {
		if s != actor {
			s.current = time.Now().Add(w.refresh)
		}
	})
}

// get reads a record, and keeps the hit for later writes to cite.
func (w *world) get(c *call) {
	s := w.storeFor(c)
	var reader memgate.TrustAwareStore = s.Store
	if c.talks && !c.across {
		reader = s.conversation
	}
	r, found := w.readThrough(reader, c.key)
	if !found {
		return
	}
	w.kept[c.key] = r
	switch {
	case c.across:
		other := collections[1-slices.Index(collections, c.collection)]
		listener := w.storeOf(c.process, other)
		w.notef("p%d Get %s, and the conversation in %s observes it", c.process, r.version, other)
		succeed(listener.conversation.Observe(r.hit))
		listener.seen = append(listener.seen, r.version)
	case c.talks:
		w.notef("p%d Get %s in the conversation", c.process, r.version)
		s.seen = append(s.seen, r.version)
	default:
		w.notef("p%d Get %s", c.process, r.version)
	}
}

func (w *world) readThrough(reader memgate.TrustAwareStore, k key) (r row, found bool) {
	hits := must(reader.Get(w.ctx, memgate.Selection{}, realIDs[k.id]))
	r, found = w.rows[k]
	if found != (len(hits) == 1) {
		failf("every store has the same records", "Get of %s gave %d", k, len(hits))
	}
	if found {
		r.hit = hits[0]
	}
	return r, found
}

type savedConversation struct {
	state []byte
	seen  []*version
	step  int
}

func (w *world) begin(c *call) {
	s := w.storeFor(c)
	w.notef("p%d starts a new conversation in %s", c.process, c.collection)
	s.conversation = s.Conversation()
	s.seen = nil
}

func (w *world) save(c *call) {
	s := w.storeFor(c)
	w.notef("p%d saves the conversation in %s", c.process, c.collection)
	w.saved = append(w.saved, savedConversation{s.conversation.Save(), slices.Clone(s.seen), w.now})
}

// resume puts a saved state in place of the conversation or, if c talks, adds it to that.
func (w *world) resume(c *call) {
	saved, ok := latest(w.saved, c.back)
	if !ok {
		return
	}
	s := w.storeFor(c)
	if !c.talks {
		w.begin(c)
	}
	w.notef("p%d resumes the state of step %d in the conversation in %s", c.process, saved.step, c.collection)
	s.conversation = must(s.conversation.Resume(saved.state))
	s.seen = append(s.seen, saved.seen...)
}

func (w *world) ask(c *call) {
	s := w.storeFor(c)
	w.notef("p%d asks for the Trust of the conversation in %s", c.process, c.collection)
	if source := w.taint(s.seen); source != nil {
		w.checkTainted(s.conversation, source)
	}
}
