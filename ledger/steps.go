package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// A step is one change to one record or tier.
type step struct {
	Record
	at      place
	entry   *Entry // without its records
	rowHash string
	back    int64 // the entry whose old row it restored, if it is an undo's
}

func (s *step) idle() bool { return s.Digest == s.Before.Digest }

func (s *step) onlyHolds() bool {
	return !s.idle() && stamp.Content(s.Digest) == stamp.Content(s.Before.Digest)
}

// A target is the store that a call is about.
type target struct{ admin.History }

// with runs f as an operator's call on store.
func (l *Ledger) with(ctx context.Context, store *memgate.Store, name string, f func(context.Context, target) error) error {
	if store == nil {
		return failed(ctx, "use", backend.Invalid("the store is nil"))
	}
	return admin.Of(store).WithHistory(ctx, name, func(ctx context.Context, history admin.History) error {
		if err := l.flush(ctx); err != nil {
			return typed(ctx, err)
		}
		return typed(ctx, f(ctx, target{history}))
	})
}

// has reports whether a record of b is in t.
func (t target) has(b *body, r Record) bool {
	if r.key().Kind == admin.Tier {
		return t.sharesDatabase(b) && r.Identities == t.Identities
	}
	return b.Collection == t.Collection && t.mayConcern(b)
}

// mayConcern reports whether b is of t's database, and of no other collection that has t's name.
func (t target) mayConcern(b *body) bool {
	switch {
	case !t.sharesDatabase(b):
		return false
	case b.Collection != t.Collection:
		return true
	case b.Store == "": // its process did not know the settings
		return b.Time.UnixMilli() >= t.Since
	}
	return b.Store == t.Store
}

func (t target) sharesDatabase(b *body) bool {
	theirs, _, _ := strings.Cut(b.Store, "/")
	ours, _, _ := strings.Cut(t.Store, "/")
	return b.Backend == t.Backend && (theirs == "" || theirs == ours)
}

// A stepIndex has the changes to some keys. It reads an entry once for all of them,
// since each batch of an undo can have a key in every entry.
type stepIndex struct {
	ledger  *Ledger
	target  target
	steps   map[admin.Key][]*step // of the keys that are still to be taken
	entries map[int64]*Entry      // that have been read, without their records
}

func (l *Ledger) newStepIndex(t target, keys []admin.Key) *stepIndex {
	x := &stepIndex{ledger: l, target: t, steps: make(map[admin.Key][]*step, len(keys)), entries: map[int64]*Entry{}}
	for _, key := range keys {
		x.steps[key] = nil
	}
	return x
}

// take returns the changes that have taken effect on each of keys, oldest first, and how those are now.
// A key can be taken once.
func (x *stepIndex) take(ctx context.Context, keys []admin.Key) (map[admin.Key][]*step, map[admin.Key]admin.Current, error) {
	// A change is entered before it is made, so the ledger then has all that these show.
	current, err := x.target.Now(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	if err := x.catchUp(ctx, keys); err != nil {
		return nil, nil, err
	}
	taken := make(map[admin.Key][]*step, len(keys))
	for _, key := range keys {
		slices.SortStableFunc(x.steps[key], func(a, b *step) int { return cmp.Compare(a.at.entry, b.at.entry) })
		taken[key] = effective(x.steps[key], current[key].Digest)
		delete(x.steps, key)
	}
	return taken, current, nil
}

// catchUp reads the entries about keys that are new, or that had no outcome yet.
func (x *stepIndex) catchUp(ctx context.Context, keys []admin.Key) error {
	lookups := make([]int64, len(keys))
	for i, key := range keys {
		lookups[i] = keyOf(changedID, key.ID)
	}
	numbers, err := x.ledger.find(ctx, lookups...)
	if err != nil {
		return err
	}
	numbers = slices.DeleteFunc(numbers, func(n int64) bool { return x.entries[n] != nil && x.entries[n].Outcome != Unknown })
	return x.ledger.visit(ctx, numbers, func(b *body) bool {
		x.add(b)
		return true
	})
}

func (x *stepIndex) add(b *body) {
	if known := x.entries[b.Number]; known != nil {
		known.Outcome = b.Outcome
		return
	}
	entry := b.Entry
	entry.Records = nil
	x.entries[b.Number] = &entry
	for i, r := range b.Records {
		if _, wanted := x.steps[r.key()]; wanted && b.changes() && x.target.has(b, r) {
			s := &step{Record: r, at: place{b.Number, int64(i)}, entry: &entry, rowHash: b.Rows[i]}
			if b.Back != nil {
				s.back = b.Back[i]
			}
			x.steps[r.key()] = append(x.steps[r.key()], s)
		}
	}
}

// effective drops the steps that never reached the store. No outcome can say
// which those are, so it follows the digests back from the record as it is now.
func effective(steps []*step, now string) (took []*step) {
	for _, s := range slices.Backward(steps) {
		switch failed := s.entry.Outcome == Failed; {
		case s.idle() && (failed || s.back != 0 && s.entry.Outcome != Done):
		case s.Digest != now && (failed || s.Before.Digest == now):
		default:
			took = append(took, s)
			now = s.Before.Digest
		}
	}
	slices.Reverse(took)
	return took
}

// A layer is a change that stands, on top of those that stood before it.
type layer struct {
	*step
	below *layer
}

// standing returns the last change that stands. An undo takes its changes off the
// pile, and itself with them, unless it is chosen to be undone in turn.
func standing(steps []*step, chosen func(int64) bool) (top *layer) {
	before := map[int64]*layer{}
	for _, s := range steps {
		n := s.entry.Number
		before[n] = top
		switch earlier, known := before[s.back]; {
		case known && !chosen(n) && !top.hasChosenUndoAbove(earlier, s.back, chosen):
			top = earlier
		// Setting a tier again says that it is still meant, but a new vector says nothing.
		case !s.idle() || chosen(n) || s.Identities != "":
			top = &layer{s, top}
		}
	}
	return top
}

// hasChosenUndoAbove reports whether going back to earlier, as an undo of the entry
// back did, passes another undo that is chosen. That one was not taken back, but built on.
func (top *layer) hasChosenUndoAbove(earlier *layer, back int64, chosen func(int64) bool) bool {
	for ; top != nil && top != earlier; top = top.below {
		if n := top.entry.Number; top.back != 0 && n != back && chosen(n) {
			return true
		}
	}
	return false
}

// A course is what an undo does about one record.
type course struct {
	newest, oldest *step  // the chosen changes that it takes back, if any
	blocker        string // why it leaves a chosen change, if it does
}

// courseFor takes back the chosen changes down to the first other that is more than a quarantine or a release.
func courseFor(top *layer, chosen func(int64) bool) (c course) {
	blocker := ""
	for ; top != nil; top = top.below {
		switch n := top.entry.Number; {
		case blocker != "" && chosen(n):
			c.blocker = blocker
			return c
		case blocker != "", !chosen(n) && top.onlyHolds():
		case !chosen(n):
			blocker = fmt.Sprintf("has been changed since, by entry %d", n)
		case c.oldest != nil && stamp.Content(top.Digest) != stamp.Content(c.oldest.Before.Digest):
			c.blocker = fmt.Sprintf("was changed after entry %d, by a program with no ledger", n)
			return c
		default:
			c.newest = cmp.Or(c.newest, top.step)
			c.oldest = top.step
		}
	}
	return c
}
