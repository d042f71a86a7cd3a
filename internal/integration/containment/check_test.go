package containment

import (
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

func (r row) held() bool { return r.hit.Provenance.Reason == memgate.ReasonQuarantined }

// checkRow compares a record with the rule, as a store that is up to date reads it.
func (w *world) checkRow(r row) {
	w.checkHeld(w.quarantines, r)
	if w.exact && r.held() && !w.mayHold(r.version) {
		failf("a record that no open quarantine reaches is free", "%s", r)
	}
	ceiling := w.ceiling(r.version)
	if !ceiling.AtLeast(r.hit.Trust) {
		failf("no record ranks above a lowering that reaches it", "%s, above %s", r, ceiling)
	}
	if ceiling != trust.System && len(r.version.from) > 0 {
		w.reached["a lowered descendant"]++
	}
	if r.hit.Provenance.Reason == memgate.ReasonBroken && (w.exact || w.conditional) {
		failf("only a race on a backend with no conditional write breaks a record", "%s", r)
	}
	if w.exact && !r.version.foreign && r.hit.Provenance.Version != r.version.id {
		failf("only a write changes Provenance.Version", "%s has %q, and had %q", r.version, r.hit.Provenance.Version, r.version.id)
	}
}

// checkHeld fails if r has escaped one of quarantines. A record that was written from a
// held source may be labelled untrusted in place of being held, until the next operator's call.
func (w *world) checkHeld(quarantines []*quarantine, r row) {
	if !w.mustHold(quarantines, r.version) {
		return
	}
	if r.hit.Trust != trust.Untrusted {
		failf("a record that an open quarantine reaches ranks untrusted", "%s", r)
	}
	if r.version.born < w.swept && !r.held() && (w.exact || !w.isBroken(r.version.key)) {
		failf("after an operator's call, a record that an open quarantine reaches is held", "%s", r)
	}
	w.countHeld(r.version)
}

func (w *world) checkRows() {
	for _, k := range keys {
		if r, found := w.rows[k]; found {
			w.checkRow(r)
		}
	}
}

// rowsOf returns the records as a process's own store reads them.
func (w *world) rowsOf(s *store) (rows []row) {
	hits := w.list(s.Store, filter.Expr{})
	for _, k := range keys {
		if hit, found := hits[k]; found {
			rows = append(rows, row{hit, w.rows[k].version})
		}
	}
	return rows
}

// checkOwnStore checks that a Quarantine holds in its own store as soon as it returns.
func (w *world) checkOwnStore(c *call) {
	if c.kind != hold || c.err != nil {
		return
	}
	var started []*quarantine
	for _, ch := range c.changes {
		started = append(started, ch.quarantine)
	}
	for _, r := range w.rowsOf(c.store) {
		w.checkHeld(started, r)
	}
}

// checkAllStores waits for IdentityRefresh, and checks what each process then reads.
func (w *world) checkAllStores(*call) {
	w.notef("%s, and read in each process", wait)
	time.Sleep(w.refresh + pause)
	w.eachStore(func(_ int, _ string, s *store) {
		for _, r := range w.rowsOf(s) {
			w.checkRow(r)
		}
		// A gated read also goes through the database's own filter.
		for _, hit := range must(s.Search(w.ctx, memgate.Query{Vector: vector, MinTrust: trust.External})) {
			w.checkRow(row{hit, w.rows[key{hit.Provenance.Collection, shortIDs[hit.ID]}].version})
		}
	})
}

func (w *world) checkNothingHeld() {
	for _, k := range keys {
		if r := w.rows[k]; r.held() {
			failf("nothing is held once all is released", "%s", r)
		}
	}
}

// taint returns a version among seen that must be held, or nil.
func (w *world) taint(seen []*version) *version {
	i := slices.IndexFunc(seen, func(v *version) bool { return w.mustHold(w.quarantines, v) })
	if i < 0 {
		return nil
	}
	return seen[i]
}

func (w *world) checkTainted(c *memgate.Conversation, source *version) {
	level, _, err := c.Trust(w.ctx)
	succeed(err)
	if level != trust.Untrusted {
		failf("a conversation that has read a held version is untrusted", "it has seen %s, and its Trust is %s", source, level)
	}
	w.reached["a tainted conversation"]++
}

// checkSavedConversations checks a copy of each conversation. To ask the
// conversation itself would bring its store up to date.
func (w *world) checkSavedConversations() {
	w.eachStore(func(_ int, collection string, s *store) {
		if source := w.taint(s.seen); source != nil {
			w.checkTainted(must(w.observers[collection].Resume(s.conversation.Save())), source)
		}
	})
}

func (w *world) checkNotReplaced(c *call, old row) {
	if !old.held() || !w.mustHold(w.quarantines, old.version) {
		return
	}
	// As in checkHeld, an open quarantine may so far have only labelled it. The observer can
	// then still see the hold of another, which a killed call has ended and not announced.
	inDoubt := func(q *quarantine) bool { return q.state == doubtful && q.mayHold(old.version) }
	if old.version.born >= w.swept && slices.ContainsFunc(w.quarantines, inDoubt) {
		return
	}
	if c.err == nil {
		failf("a Put over a held record is refused", "it has replaced %s", old.version)
	}
	w.reached["a Put over a held record"]++
}

// checkStampedIfDerived fails if an Update has left what its conversation saw in a row that cannot name it.
func (w *world) checkStampedIfDerived(c *call, draft *version) {
	r := w.rows[c.key]
	if c.talks && len(c.store.seen) > 0 && r.version != nil && r.version.name == draft.name && !stamped(r.hit) && !draft.raced {
		failf("an Update by a conversation that has seen a record stamps its row", "%s has no stamp", r.version)
	}
}

func (w *world) checkNewVersion(v *version) {
	reused := slices.ContainsFunc(w.versions, func(other *version) bool { return other.id == v.id })
	if w.exact && (v.id == "" || reused) {
		failf("each write has its own Provenance.Version", "%s has %q", v, v.id)
	}
}

// checkMadeFrom compares MadeFrom with the model. Whether a record is made from its own id is left open.
func (w *world) checkMadeFrom(c *call) {
	w.notef("p%d List MadeFrom %s", c.process, c.key)
	found := w.list(w.storeFor(c).Store, memgate.MadeFrom(realIDs[c.id]))
	least, most := w.byID(c.key, w.rows[c.key].version)
	for _, k := range keysIn(c.collection) {
		r, stored := w.rows[k]
		if !stored || k == c.key {
			continue
		}
		_, listed := found[k]
		if !listed && holds(least, r.version, tracedLinks(least)) {
			failf("MadeFrom finds every descendant", "it lacks %s", r.version)
		}
		if listed && w.exact && !holds(most, r.version, everyLink) {
			failf("MadeFrom finds only descendants", "it has %s", r.version)
		}
		if listed {
			w.reached["a record found by MadeFrom"]++
		}
	}
}

// countHeld tallies the ways in which v, which is held, has come to be.
func (w *world) countHeld(v *version) {
	w.reached["a held record"]++
	if v.foreign {
		w.reached["a held row with no stamp"]++
	}
	if !w.exact {
		w.reached["a held record after a race or a kill"]++
	}
	for _, source := range v.from {
		if source.key == v.key || !w.mustHold(w.quarantines, source) {
			continue
		}
		if source.collection != v.collection {
			w.reached["a hold from the other collection"]++
		}
		if w.rows[source.key].version == nil {
			w.reached["a hold through a deleted record"]++
		}
	}
}
