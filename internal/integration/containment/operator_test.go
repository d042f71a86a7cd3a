package containment

import (
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func errOf[T any](_ T, err error) error { return err }

// selection returns the filter of a Quarantine or a Release, and the version if it names
// one. It reports false if it should name one, and the record has had none.
func (w *world) selection(c *call) (where filter.Expr, named *version, ok bool) {
	switch {
	case c.by == byID:
		c.text = fmt.Sprintf("%s ByID %s", c.kind, c.key)
		return memgate.ByID(realIDs[c.id]), nil, true
	case c.by == byAuthor && c.author == "":
		c.text = fmt.Sprintf("%s all of %s", c.kind, c.collection)
		return filter.Not(memgate.ByOrigin("nowhere")), nil, true
	case c.by == byAuthor:
		c.text = fmt.Sprintf("%s ByAuthor %s in %s", c.kind, c.author, c.collection)
		return memgate.ByAuthor(c.author), nil, true
	}
	named, ok = latest(slices.DeleteFunc(w.under(c.key), func(v *version) bool { return v.id == "" }), c.back)
	if !ok {
		return where, nil, false
	}
	c.text = fmt.Sprintf("%s ByVersion %s", c.kind, named)
	return memgate.ByVersion(named.id), named, true
}

// matches reports whether a selection by author matches r, which may be missing.
func (c *call) matches(r row) bool {
	return r.version != nil && (c.author == "" || r.hit.Provenance.Author == c.author)
}

func (w *world) quarantine(c *call) {
	where, named, ok := w.selection(c)
	if !ok {
		return
	}
	s := w.storeFor(c)
	c.run = func() error { return errOf(s.Quarantine(w.ctx, where)) }
	c.learn = func(before map[key]row) {
		for _, k := range keysIn(c.collection) {
			// In a race the call may have found either row.
			if q := w.started(c, k, named, before[k], w.rows[k]); q != nil {
				w.start(c, q)
			}
		}
	}
}

// started returns the quarantine that c starts on k, which has held these rows, or nil.
func (w *world) started(c *call, k key, named *version, rows ...row) *quarantine {
	q := &quarantine{key: k, version: named}
	if rows[0].version != nil {
		q.life = rows[0].version.life
	}
	switch {
	case c.by == byAuthor && slices.ContainsFunc(rows, c.matches):
		for _, r := range rows {
			var taken roots
			if c.matches(r) {
				taken.lives = []*life{r.version.life}
			}
			q.readings = append(q.readings, taken)
		}
	case c.by == byAuthor || k != c.key:
		return nil
	case c.by == byVersion:
		q.life = named.life
		q.idUnknown = !w.traced(named) && slices.ContainsFunc(rows, func(r row) bool { return r.version != named })
		taken := roots{versions: []*version{named}}
		if q.idUnknown {
			taken.untraced = taken.versions
		}
		q.readings = []roots{taken}
	default:
		for _, r := range rows {
			least, most := w.byID(k, r.version)
			q.readings = append(q.readings, least, most)
		}
	}
	return q
}

func (w *world) release(c *call) {
	where, named, ok := w.selection(c)
	if !ok {
		return
	}
	s := w.storeFor(c)
	c.run = func() error { return errOf(s.Release(w.ctx, where)) }
	c.learn = func(before map[key]row) {
		for _, q := range w.quarantines {
			old := before[q.key]
			switch {
			case q.collection != c.collection:
			case c.by == byVersion && q.version == named:
				w.end(c, q, true)
			case c.by == byID && q.key == c.key:
				w.end(c, q, !q.idUnknown)
			case c.by != byAuthor || !c.matches(old) && !c.matches(w.rows[q.key]):
			case !w.exact:
				w.end(c, q, false) // the model may not know the record's life
			case q.life == old.version.life:
				w.end(c, q, !q.idUnknown)
			case slices.ContainsFunc(q.readings, func(r roots) bool { return slices.Contains(r.lives, old.version.life) }):
				w.end(c, q, false) // it took this life, but was started on another or on none
			}
		}
	}
}

// labelOf returns the highest that a record can rank by its own label.
func labelOf(hit memgate.Hit) trust.Level {
	switch label := trust.Level(hit.Provenance.Label); {
	case label == "":
		return trust.Trusted
	case label.Valid():
		return label
	}
	return trust.System // it goes by its author
}

func (w *world) relabel(c *call) {
	s := w.storeFor(c)
	set := s.Relabel
	if c.kind == endorse {
		set = s.Endorse
	}
	vouch := func(v *version) {
		if v != nil {
			c.lifted = append(c.lifted, w.lift(v)...)
			v.endorsed = v.endorsed || c.kind == endorse
		}
	}
	vouch(w.rows[c.key].version) // before a racing write can inherit its caps
	c.text = fmt.Sprintf("%s ByID %s as %s", c.kind, c.key, c.label)
	c.run = func() error { return errOf(set(w.ctx, memgate.ByID(realIDs[c.id]), c.label)) }
	c.learn = func(before map[key]row) {
		vouch(w.rows[c.key].version)
		old := before[c.key]
		// A call that repeats a killed one must finish it, wherever that stopped.
		if k := w.killedRelabel; k != nil && k.number == w.now-1 && k.key == c.key && k.label == c.label {
			old = k.found
		}
		c.found = old
		if c.kind == relabel && c.killed && c.rival == nil {
			w.killedRelabel = c
		}
		if c.kind == relabel {
			w.noteLowering(c, old)
		}
	}
}

// noteLowering adds a lowering to the model if c has left old's version with a lower
// label. Of the races, it allows for those with a write to another record.
func (w *world) noteLowering(c *call, old row) {
	if c.err != nil || old.version == nil || c.rival != nil && (!c.rival.kind.writes() || c.contests(old.version.key)) {
		return
	}
	now := w.rows[old.version.key]
	if now.version == old.version && !labelOf(now.hit).AtLeast(labelOf(old.hit)) {
		c.lowering = w.lower(now.version, labelOf(now.hit))
	}
}

func (w *world) prepare(c *call) {
	s := w.storeFor(c)
	c.text = "Prepare " + c.collection
	c.run = func() error { return s.Prepare(w.ctx) }
}

// releaseAll ends every quarantine, whatever has happened, and checks that nothing stays held.
func (w *world) releaseAll() {
	w.now++
	w.notef("p0 Release of every id, and of every version that was quarantined")
	for _, collection := range collections {
		// A needless call could mend what a killed one has left undone.
		if !slices.ContainsFunc(w.quarantines, func(q *quarantine) bool { return q.collection == collection }) {
			continue
		}
		var ids, versions []string
		for _, k := range keysIn(collection) {
			ids = append(ids, realIDs[k.id])
		}
		for _, q := range w.quarantines {
			if q.collection == collection && q.version != nil {
				versions = append(versions, q.version.id)
			}
		}
		s := w.storeOf(0, collection)
		must(s.Release(w.ctx, memgate.ByID(ids...)))
		if len(versions) > 0 {
			must(s.Release(w.ctx, memgate.ByVersion(versions...)))
		}
	}
	time.Sleep(pause)
	w.observe()
	w.checkNothingHeld()
}
