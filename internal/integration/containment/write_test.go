package containment

import (
	"context"
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/trust"
)

var vector = []float32{1, 2}

type writer interface {
	memgate.TrustAwareStore
	Update(ctx context.Context, id string, metadata map[string]any) error
}

func (w *world) writerFor(c *call) (context.Context, writer) {
	ctx := w.ctx
	if c.author != "" {
		ctx = memgate.WithAuthor(ctx, c.author)
	}
	s := w.storeFor(c)
	switch {
	case c.talks:
		return ctx, s.conversation
	case c.gated:
		return ctx, must(s.Restrict(memgate.Scope{MinTrust: trust.Trusted}))
	}
	return ctx, s.Store
}

// targets returns the records that a may write or delete.
func (a action) targets() []key {
	switch {
	case a.kind == put && a.second != "":
		return []key{a.key, {a.collection, a.second}}
	case a.kind.writes():
		return []key{a.key}
	case a.kind == load:
		return keysIn(a.collection)
	case a.kind == undo || a.kind == rollback:
		return keys
	}
	return nil
}

func (c *call) contests(k key) bool { return c.rival != nil && slices.Contains(c.rival.targets(), k) }

func (w *world) newName() string {
	w.names++
	return fmt.Sprint("v", w.names)
}

// draft returns the version that c would store under k, as the start of a life.
func (w *world) draft(c *call, k key, sources []*version) *version {
	v := &version{key: k, name: w.newName(), born: w.now, life: &life{author: c.author}, from: slices.Clone(sources), raced: c.contests(k)}
	if c.talks {
		v.from = append(v.from, c.store.seen...)
	}
	w.drafts[v.name] = v
	return v
}

// cite returns the hits that c gives as sources, and their versions.
func (w *world) cite(c *call) (hits []memgate.Hit, versions []*version) {
	for _, k := range c.sources {
		r, found := w.kept[k]
		if !found {
			r, found = w.readThrough(w.storeOf(c.process, k.collection).Store, k)
		}
		if !found {
			continue
		}
		if !stamped(r.hit) { // such a hit does not say when it was read
			read := r.version
			r.version = w.unstamped(k, read.name)
			for _, l := range w.lowerings {
				l.over[r.version] = l.over[r.version] && (l.over[read] || !read.relabelled)
			}
		}
		hits = append(hits, r.hit)
		versions = append(versions, r.version)
	}
	return hits, versions
}

func (w *world) put(c *call) {
	ctx, s := w.writerFor(c)
	hits, sources := w.cite(c)
	var records []memgate.Record
	var drafts []*version
	for _, k := range c.targets() {
		v := w.draft(c, k, sources)
		old := w.rows[k]
		takeover := c.gated && old.hit.Provenance.Label == string(trust.Untrusted)
		if !v.raced {
			v.putOver(old.version, c.label != "", takeover)
		}
		allowSameInstant(v, sources)
		drafts = append(drafts, v)
		records = append(records, memgate.Record{ID: realIDs[k.id], Text: v.name, Vector: vector, Trust: c.label, Sources: hits})
	}
	c.text = fmt.Sprintf("Put %v %s, label %q, sources %v", drafts, c.caller(), c.label, sources)
	c.run = func() error {
		_, err := s.Put(ctx, records...)
		return err
	}
	c.learn = func(before map[key]row) {
		for _, v := range drafts {
			if !c.stale && c.rival == nil {
				w.checkNotReplaced(c, before[v.key])
			}
			w.wrote(c, v)
		}
	}
}

// allowSameInstant lets a hit with no stamp, which counts as read at the time of the
// Put, count as made from the version that the same Put stores in its place.
func allowSameInstant(v *version, sources []*version) {
	for _, source := range sources {
		if source.foreign && source.key == v.key && source.born == v.born {
			source.from = append(source.from, &version{key: v.key, from: []*version{v}, uncertain: true})
		}
	}
}

func (w *world) update(c *call) {
	ctx, s := w.writerFor(c)
	old := w.rows[c.key]
	if c.idle && c.rival == nil {
		c.text = fmt.Sprintf("Update %s %s, changing nothing", c.key, c.caller())
		c.run = func() error {
			return s.Update(ctx, realIDs[c.id], map[string]any{revision: old.hit.Metadata[revision]})
		}
		return
	}
	v := w.draft(c, c.key, nil)
	if old.version != nil && !v.raced {
		v.updateOf(old.version)
	}
	c.text = fmt.Sprintf("Update %s %s", v, c.caller())
	c.run = func() error { return s.Update(ctx, realIDs[c.id], map[string]any{revision: v.name}) }
	c.learn = func(map[key]row) {
		w.checkStampedIfDerived(c, v)
		w.wrote(c, v)
	}
}

// wrote checks that a write is stored if it says so, and adds it to its conversation.
func (w *world) wrote(c *call, draft *version) {
	v := w.rows[draft.key].version
	stored := v != nil && v.name == draft.name
	if c.rival == nil && !c.killed && stored != (c.err == nil) {
		failf("a write is stored exactly if it succeeds", "%s returned %v, and the record holds %v", draft, c.err, v)
	}
	if !stored && c.stale && w.exact {
		// It may have appended its link before it learnt of the quarantine that refused it.
		draft.uncertain = true
		w.add(draft)
		delete(w.drafts, draft.name)
	}
	if stored && c.talks {
		c.store.seen = append(c.store.seen, v)
	}
}

func (w *world) delete(c *call) {
	ctx, s := w.writerFor(c)
	c.text = fmt.Sprintf("Delete %s %s", c.key, c.caller())
	c.run = func() error { return s.Delete(ctx, realIDs[c.id]) }
}

func (w *world) rewrite(c *call) {
	row := conformance.Row{ID: realIDs[c.id], Text: w.newName(), Vector: vector}
	if c.label != "" {
		row.Metadata = map[string]any{"trust": string(c.label)}
	}
	c.text = fmt.Sprintf("another program stores %s=%s with no stamp, label %q", c.key, row.Text, c.label)
	c.run = func() error {
		return w.processes[c.process].wire.write("REPLACE "+c.collection, func() error { return w.db.replace(w.ctx, c.collection, row) })
	}
}
