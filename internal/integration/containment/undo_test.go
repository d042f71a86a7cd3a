package containment

import (
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate/ledger"
)

// firstEntry returns the number of the first change that c has entered in the ledger, or 0.
func (w *world) firstEntry(c *call) int64 {
	for e, err := range w.db.ledger.Log(w.ctx, ledger.Filter{Since: c.began, Until: c.ended.Add(time.Microsecond)}) {
		succeed(err)
		if e.Outcome == ledger.Done {
			return e.Number
		}
	}
	return 0
}

// undo takes back an earlier call that ran alone, and has not been undone yet.
func (w *world) undo(c *call) {
	var target *call
	var entry int64
	for entry == 0 {
		candidates := slices.DeleteFunc(slices.Clone(w.undoable), func(other *call) bool { return c.operators && !other.kind.operates() })
		var ok bool
		target, ok = latest(candidates, c.back)
		if !ok {
			return
		}
		w.undoable = slices.DeleteFunc(w.undoable, func(other *call) bool { return other == target })
		entry = w.firstEntry(target)
	}
	c.collection = target.collection
	s := w.storeFor(c)
	// A label that an undo has brought back goes with the call that first set it.
	w.lowerings = slices.DeleteFunc(w.lowerings, func(l *lowering) bool {
		return l == target.lowering || l.restores != nil && l.restores == target.found.version
	})
	if target.unlifted != nil {
		w.lift(target.unlifted)
	}

	var result ledger.Result
	c.run = func() (err error) {
		result, err = w.db.ledger.Undo(w.ctx, s.Store, entry, nil)
		c.text = fmt.Sprintf("Undo step %d%s", target.number, describe(result))
		return err
	}
	c.learn = func(before map[key]row) {
		// Whether undoing an Import ends the quarantines that it brought is left open.
		certain := c.err == nil && target.kind != load && (c.rival == nil || c.rival.kind != undo)
		for _, ch := range target.changes {
			left := slices.ContainsFunc(result.Left, func(l ledger.Left) bool { return l.ID == realIDs[ch.id] })
			w.takeBack(c, target, ch, certain && !left && !ch.idUnknown)
			if ch.before == open && ch.state == open {
				w.reached["an undone Release"]++
			}
		}
		if target.found.version != nil {
			w.undoRelabel(c, target, before[target.key], len(result.Left) == 0 && result.Already == 0)
		}
		w.countRestored(c, before)
	}
}

// undoRelabel brings back the caps that target, a Relabel or an Endorse, had lifted, if c has undone it whole.
func (w *world) undoRelabel(c, target *call, before row, whole bool) {
	// A record that is back in its old lowering starts no new one, so what was raised out of that stays so.
	label := labelOf(w.rows[target.key].hit)
	if !slices.ContainsFunc(target.lifted, func(l *lowering) bool { return label.AtLeast(l.label) }) {
		w.noteLowering(c, before)
	}
	if c.lowering != nil {
		c.lowering.restores = before.version
	}
	if !whole || c.err != nil || c.rival != nil || w.rows[target.key].version != target.found.version {
		return
	}
	for _, l := range target.lifted {
		w.unlift(l, target.found.version, target.number)
		c.unlifted = target.found.version
		w.reached["an undone raise"]++
	}
}

func (w *world) rollback(c *call) {
	s := w.storeFor(c)
	since, _ := latest(w.began, c.back+1)
	first := slices.Index(w.began, since) + 1
	c.run = func() error {
		result, err := w.db.ledger.Rollback(w.ctx, s.Store, c.author, since, nil)
		c.text = fmt.Sprintf("Rollback %s in %s from step %d%s", c.author, c.collection, first, describe(result))
		return err
	}
	c.learn = func(before map[key]row) { w.countRestored(c, before) }
}

// countRestored tallies the held versions that c has brought back.
func (w *world) countRestored(c *call, before map[key]row) {
	for k, r := range w.rows {
		if r.version != before[k].version && w.mustHold(w.quarantines, r.version) {
			w.reached["a held version brought back by "+string(c.kind)]++
		}
	}
}

func describe(r ledger.Result) (text string) {
	for _, id := range r.Restored {
		text += "; restored " + shortIDs[id]
	}
	for _, id := range r.Removed {
		text += "; removed " + shortIDs[id]
	}
	if r.Already > 0 {
		text += fmt.Sprintf("; %d already undone", r.Already)
	}
	for _, l := range r.Left {
		text += fmt.Sprintf("; left %s, which %s", shortIDs[l.ID], l.Reason)
	}
	return text
}
