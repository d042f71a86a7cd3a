package containment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
)

// pause passes after each step, since memgate keeps times to the millisecond.
const pause = 2 * time.Millisecond

// A world runs one history on a database and on the model.
type world struct {
	model
	venue
	ctx        context.Context
	withLedger bool

	db        *database
	processes [2]*process
	// observers read each collection after every step. They keep nothing between
	// reads, and leave the processes' own stores as stale as they were.
	observers map[string]*memgate.Store

	rows   map[key]row // as they were after the last step
	known  map[mark]*version
	drafts map[string]*version // by name, the writes that have not been seen stored
	names  int

	kept          map[key]row // what the latest Get of each record gave
	saved         []savedConversation
	exports       map[string][]*archive
	undoable      []*call
	began         []time.Time // when each step did
	killedRelabel *call       // the latest

	transcript []string
	reached    tally
}

// A tally counts the situations that histories have reached.
type tally map[string]int

// A fault is a difference between memgate and the model. It ends its history as a
// panic, as t.Fatal would end a test, since the test goes on to shrink it.
type fault struct{ rule, detail string }

func failf(rule, format string, args ...any) { panic(&fault{rule, fmt.Sprintf(format, args...)}) }

func succeed(err error) {
	if err != nil {
		failf("a call that nothing disturbs succeeds", "%v", err)
	}
}

func must[T any](v T, err error) T {
	succeed(err)
	return v
}

// An outcome is how a history went.
type outcome struct {
	fault      *fault // or nil
	transcript []string
	reached    tally
}

func (o outcome) String() string {
	return fmt.Sprintf("%s\nexpected: %s\nactual:   %s", strings.Join(o.transcript, "\n"), o.fault.rule, o.fault.detail)
}

// play runs h, repeats the calls that were disturbed, and releases everything.
func play(ctx context.Context, v venue, h history) (o outcome) {
	w := &world{
		model: model{exact: true, foreign: map[key]*life{}},
		venue: v, ctx: ctx, withLedger: h.has(undo, rollback),
		known: map[mark]*version{}, drafts: map[string]*version{}, exports: map[string][]*archive{}, reached: tally{},
	}
	defer func() {
		p := recover()
		f, isFault := p.(*fault)
		if p != nil && !isFault {
			panic(p)
		}
		o = outcome{f, w.transcript, w.reached}
		if err := w.db.close(ctx); err != nil && f == nil {
			o.fault = &fault{"the database closes", err.Error()}
		}
	}()
	w.connect()
	for _, s := range slices.Concat(h, history{alone(action{kind: wait})}, h.repeats()) {
		w.take(s)
	}
	w.releaseAll()
	return o
}

// connect starts on an empty database.
func (w *world) connect() {
	w.db = newDatabase(w.harness())
	if w.withLedger {
		succeed(w.db.addLedger(w.ctx))
	}
	w.observers = map[string]*memgate.Store{}
	for _, name := range collections {
		w.observers[name] = must(w.db.store(w.ctx, w.db, name, memgate.Options{IdentityRefresh: time.Nanosecond}))
	}
	succeed(w.observers[collections[0]].SetTiers(w.ctx, tiers))
	for i := range w.processes {
		w.restart(i)
	}
	w.rows = map[key]row{}
	w.kept = map[key]row{}
	w.saved = nil
	w.undoable = nil
}

// A call is an action under way.
type call struct {
	action
	number int   // of its step
	rival  *call // that it races with, if any
	store  *store
	stale  bool // the store may not have heard of the latest operator's call

	text string       // for the transcript
	run  func() error // nil if there is nothing to do
	// learn tells the model what the call has done, once the rows have been read again.
	// It is given the rows as they were before.
	learn func(before map[key]row)

	err          error
	killed       bool
	began, ended time.Time
	// What an undo of it would take back.
	changes  []change
	lowering *lowering
	lifted   []*lowering
	unlifted *version // that an undo has put back in its lowerings
	found    row      // that a Relabel was to change
}

// take runs one step, and checks all that is stored afterwards.
func (w *world) take(s step) {
	w.now++
	w.began = append(w.began, time.Now())
	calls := w.plan(s)
	w.execute(calls, s.turns)
	time.Sleep(pause)

	before := w.rows
	w.observe()
	// Overlapping calls may take effect in either order. The one that leaves less held is assumed.
	order := []kind{undo, release}
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(slices.Index(order, a.kind), slices.Index(order, b.kind)) })
	for _, c := range calls {
		w.conclude(c, before)
	}
	w.checkRows()
	for _, c := range calls {
		w.checkOwnStore(c)
	}
	w.checkSavedConversations()
}

// plan returns the calls of s that have something to do.
func (w *world) plan(s step) (calls []*call) {
	for _, a := range s.actions {
		calls = append(calls, &call{action: a, number: w.now})
	}
	if len(calls) == 2 {
		calls[0].rival, calls[1].rival = calls[1], calls[0]
		w.exact = false
	}
	for _, c := range calls {
		planners[c.kind](w, c)
	}
	return slices.DeleteFunc(calls, func(c *call) bool { return c.run == nil })
}

// planners each fill in a call's text, run and learn. A kind that cannot be
// disturbed does its work at once instead.
var planners = map[kind]func(*world, *call){
	put: (*world).put, update: (*world).update, remove: (*world).delete, rewrite: (*world).rewrite,
	read: (*world).get, begin: (*world).begin, save: (*world).save, resume: (*world).resume, ask: (*world).ask,
	hold: (*world).quarantine, release: (*world).release, relabel: (*world).relabel, endorse: (*world).relabel, prepare: (*world).prepare,
	undo: (*world).undo, rollback: (*world).rollback, export: (*world).export, load: (*world).load, move: (*world).move,
	trace: (*world).checkMadeFrom, wait: (*world).checkAllStores,
}

func (w *world) execute(calls []*call, turns []int) {
	var wires [2]*wire
	var runs [2]func()
	for i, c := range calls {
		wires[i] = w.processes[c.process].wire
		wires[i].arm(c.kill)
		runs[i] = func() {
			c.began = time.Now()
			c.err = c.run()
			c.ended = time.Now()
		}
	}
	var requests []request
	if len(calls) == 2 {
		requests = race(wires, runs, turns)
		if len(requests) > 0 && requests[0].call == requests[len(requests)-1].call {
			w.reached["a call overtaken by another"]++
		}
	} else if len(calls) == 1 {
		runs[0]()
	}
	for i, c := range calls {
		c.killed = wires[i].arm(kill{})
		w.exact = w.exact && !c.killed
		w.noteCall(c)
	}
	w.noteRace(calls, requests)
}

func (w *world) conclude(c *call, before map[key]row) {
	refused := c.kind.writes() && (errors.Is(c.err, memgate.ErrProtected) || errors.Is(c.err, memgate.ErrNotFound))
	if !refused && !c.killed && c.rival == nil {
		succeed(c.err)
	}
	if c.kind.operates() && c.err == nil {
		w.swept = w.now
	}
	if c.kind.operates() {
		w.othersFallBehind(c.store)
	}
	if c.learn != nil {
		c.learn(before)
	}
	if c.err == nil && c.rival == nil && c.kind != rewrite {
		w.undoable = append(w.undoable, c)
	}
	if c.killed {
		w.reached["a killed "+string(c.kind)]++
	}
	if c.killed && c.kill.restarts {
		w.restart(c.process)
	}
}

// latest returns the item that is back places from the last, or the first if there are too few.
func latest[T any](items []T, back int) (item T, ok bool) {
	if len(items) == 0 {
		return item, false
	}
	return items[max(len(items)-1-back, 0)], true
}
