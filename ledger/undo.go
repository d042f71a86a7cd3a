package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/table"
)

// UndoOptions configures [Ledger.Undo] and [Ledger.Rollback].
type UndoOptions struct {
	// DryRun reports what would happen, and changes nothing.
	DryRun bool
	// ID limits the call to one record. A Rollback then needs no author: it takes back
	// anyone's writes and deletes of that record since the time or, with none, the last of them.
	ID string
}

// Result is what an undo has done. Each list has the ids of records, or the authors of tiers.
type Result struct {
	Restored []string `json:"restored"`
	Removed  []string `json:"removed"`
	// Already counts those that were as they had been, as after an earlier run.
	Already int    `json:"already"`
	Left    []Left `json:"left"`
	// Copies, after a rollback, counts the records that others wrote once they had been served
	// the author's work, and that name none of it as a source. It leaves those: see [Ledger.CopiesOf].
	Copies int `json:"may_be_copies"`
	// Back is the version that was restored, under UndoOptions.ID.
	Back *Back `json:"back,omitempty"`
}

// Back is a version that an undo has brought back.
type Back struct {
	Author string `json:"author"`
	Text   string `json:"text"`
	// SameAuthor says that its author also wrote the version that it replaces, so it may be no better.
	SameAuthor bool `json:"same_author"`
}

// Left is a record or a tier with a change that was not taken back.
type Left struct {
	Ref
	// Reason reads on from its name.
	Reason string `json:"reason"`
}

// Undo takes back an entry, and the other entries of its call. store must have
// the ledger's hook, since the undo is an entry too. opts may be nil.
//
// It restores each row, unless that has changed since or would rank higher than it
// did. A restored version is in quarantine if it, or anything that it was made from,
// is now. Undoing a release or a raise reaches what has been made from those records
// meanwhile. It can be repeated after an interruption.
func (l *Ledger) Undo(ctx context.Context, store *memgate.Store, entry int64, opts *UndoOptions) (Result, error) {
	return l.undo(ctx, store, "undo", opts, func(ctx context.Context, t target, choose func(*body)) error {
		page, err := l.page(ctx, []int64{entry})
		if err != nil {
			return err
		} else if len(page) == 0 || !page[0].changes() {
			return backend.Invalid("entry %d is not a change, or has been pruned: choose one from the log", entry)
		} else if b := page[0]; !t.has(b, b.Records[0]) {
			return backend.Mismatch("entry %d is about the collection %q on %s, in the store %q, and this is %q: open that one",
				entry, b.Ref(b.Records[0]).Collection, b.Backend, b.Store, t.Store)
		}
		first := cmp.Or(page[0].PartOf, entry)
		parts, err := l.find(ctx, entryKey(partOf, first))
		if err != nil {
			return err
		}
		return l.visit(ctx, append([]int64{first}, parts...), func(b *body) bool {
			if cmp.Or(b.PartOf, b.Number) == first {
				choose(b)
			}
			return true
		})
	})
}

// Rollback is [Ledger.Undo] for all that author has changed since a time. It
// restores what they replaced or deleted, and removes what they added, even from
// quarantine. Their changes to other collections are among those that it leaves.
func (l *Ledger) Rollback(ctx context.Context, store *memgate.Store, author string, since time.Time, opts *UndoOptions) (Result, error) {
	o := *cmp.Or(opts, &UndoOptions{})
	var copies int
	result, err := l.undo(ctx, store, "rollback", opts, func(ctx context.Context, t target, choose func(*body)) (err error) {
		subject, key := Subject{Author: author, Since: since}, keyOf(writer, author)
		switch {
		case o.ID != "":
			subject, key = Subject{ID: o.ID, Since: since}, keyOf(changedID, o.ID)
		case author == "":
			return backend.Invalid("the author is empty")
		}
		copies, err = l.countCopies(ctx, t, subject)
		if err != nil {
			return err
		}
		wanted := func(b *body) bool { return b.changes() && (Filter{Author: author, ID: o.ID, Since: since}).matches(b) }
		if author == "" {
			return l.chooseWrites(ctx, t, o.ID, since.IsZero(), wanted, choose)
		}
		return l.having(ctx, []int64{key}, func(b *body) {
			if wanted(b) {
				choose(b)
			}
		})
	})
	result.Copies = copies
	return result, err
}

// chooseWrites chooses the wanted entries that wrote or deleted the record id, or only the last of them.
func (l *Ledger) chooseWrites(ctx context.Context, t target, id string, onlyLast bool, wanted func(*body) bool, choose func(*body)) error {
	var last *body
	err := l.having(ctx, []int64{keyOf(changedID, id)}, func(b *body) {
		if !wanted(b) || !t.has(b, Record{ID: id}) || !b.Writes() && !strings.HasPrefix(b.Call, "delete") {
			return
		}
		if last = b; !onlyLast {
			choose(b)
		}
	})
	if onlyLast && last != nil {
		choose(last)
	}
	return err
}

// undoBatch is the most rows that an undo holds, and locks, at once.
const undoBatch = 250

// An undoing is one call of Undo or Rollback.
type undoing struct {
	ledger  *Ledger
	target  target
	onlyID  string
	chosen  map[int64]bool
	keys    []admin.Key
	steps   *stepIndex
	sources map[admin.Key][]Ref // of the oldest version of each
	// roots is the part of the result that is about quarantines and lowerings.
	result, roots Result
}

func (l *Ledger) undo(ctx context.Context, store *memgate.Store, name string, opts *UndoOptions, pick func(context.Context, target, func(*body)) error) (Result, error) {
	o := *cmp.Or(opts, &UndoOptions{})
	u := undoing{ledger: l, onlyID: o.ID, chosen: map[int64]bool{}, sources: map[admin.Key][]Ref{}}
	u.result = Result{Restored: []string{}, Removed: []string{}, Left: []Left{}}
	if o.DryRun {
		ctx, _ = table.WithDryRun(ctx)
	}
	err := l.with(ctx, store, name, func(ctx context.Context, t target) error {
		u.target = t
		if l.callOf(ctx) == nil {
			return backend.Invalid("the store lacks this ledger's hook: add it to Options.Hooks")
		}
		elsewhere := map[Ref]bool{}
		if err := pick(ctx, t, func(b *body) { u.choose(b, elsewhere) }); err != nil {
			return err
		}
		if err := t.BeginUndo(ctx); err != nil {
			return err
		}
		u.steps = l.newStepIndex(t, u.keys)
		ordered := u.ordered()
		for kind, keys := range ordered {
			size := undoBatch
			if admin.Kind(kind) == admin.Roots { // each batch of these rewrites whole cases
				size = max(len(keys), 1)
			}
			for batch := range slices.Chunk(keys, size) {
				if err := u.takeBack(ctx, batch); err != nil {
					return err
				}
			}
		}
		u.mergeRoots()
		l.callOf(ctx).back = nil
		return t.EndUndo(ctx, len(ordered[admin.Roots]) > 0)
	})
	return u.result, err
}

func (u *undoing) choose(b *body, elsewhere map[Ref]bool) {
	u.chosen[b.Number] = true
	for _, r := range b.Records {
		_, seen := u.sources[r.key()]
		ref := b.Ref(r)
		switch here := u.target.has(b, r); {
		case u.onlyID != "" && (r.ID != u.onlyID || r.key().Kind == admin.Tier):
		case !here && !elsewhere[ref]:
			elsewhere[ref] = true
			u.result.Left = append(u.result.Left, Left{ref, "is in another collection or database: roll that back too"})
		case here && !seen:
			u.sources[r.key()] = r.Before.Sources
			u.keys = append(u.keys, r.key())
		}
	}
}

// ordered returns the keys of each kind. A record comes after its sources.
func (u *undoing) ordered() (keys [admin.Record + 1][]admin.Key) {
	var visit func(admin.Key)
	visit = func(key admin.Key) {
		sources, pending := u.sources[key]
		delete(u.sources, key)
		for _, s := range sources {
			if s.Collection == u.target.Collection {
				visit(recordKey(s.ID))
			}
		}
		if pending {
			keys[key.Kind] = append(keys[key.Kind], key)
		}
	}
	for _, key := range u.keys {
		visit(key)
	}
	return keys
}

// resultFor returns the result that a key counts in.
func (u *undoing) resultFor(key admin.Key) *Result {
	if key.Kind == admin.Roots {
		return &u.roots
	}
	return &u.result
}

// mergeRoots adds the ids whose quarantines were restored or left, unless the result has them as records.
func (u *undoing) mergeRoots() {
	listed, left := map[string]bool{}, map[string]bool{}
	for _, key := range u.keys {
		listed[key.ID] = listed[key.ID] || key.Kind == admin.Record
	}
	for _, id := range slices.Concat(u.roots.Restored, u.roots.Removed) {
		if !listed[id] {
			u.result.Restored = append(u.result.Restored, id)
		}
	}
	for _, l := range u.result.Left {
		left[l.ID] = true
	}
	u.result.Left = append(u.result.Left, slices.DeleteFunc(u.roots.Left, func(l Left) bool { return left[l.ID] })...)
}

func (u *undoing) leave(key admin.Key, reason string) {
	collection := u.target.Collection
	if key.Kind == admin.Tier {
		collection = u.target.Identities
	}
	result := u.resultFor(key)
	result.Left = append(result.Left, Left{Ref{collection, key.ID}, reason})
}

// plan returns the courses that write something, and notes the others.
func (u *undoing) plan(ctx context.Context, keys []admin.Key) (courses []course, _ error) {
	all, current, err := u.steps.take(ctx, keys)
	if err != nil {
		return nil, err
	}
	chosen := func(n int64) bool { return u.chosen[n] }
	for _, key := range keys {
		c := courseFor(standing(all[key], chosen), chosen)
		switch {
		case c.oldest != nil && (c.newest.idle() || current[key].Digest != c.oldest.Before.Digest):
			courses = append(courses, c)
		case c.blocker == "":
			u.resultFor(key).Already++
		}
		if c.blocker != "" {
			u.leave(key, c.blocker)
		}
	}
	return courses, nil
}

func (u *undoing) takeBack(ctx context.Context, keys []admin.Key) error {
	courses, err := u.plan(ctx, keys)
	if err != nil {
		return err
	}
	hashes := map[place]string{}
	for _, c := range courses {
		if c.oldest.rowHash != "" {
			hashes[c.oldest.at] = c.oldest.rowHash
		}
	}
	rows, err := u.ledger.oldRows(ctx, hashes)
	if err != nil {
		return err
	}

	var steps []admin.Step
	var back *Back
	state := u.ledger.callOf(ctx)
	state.back = map[admin.Key]int64{}
	for _, c := range courses {
		old := c.oldest
		if old.rowHash != "" && rows[old.at] == nil {
			u.leave(old.key(), "has been erased")
			continue
		}
		steps = append(steps, admin.Step{Key: old.key(), After: c.newest.Digest, Row: rows[old.at], Before: old.Before.Digest, Trust: old.Before.Trust})
		state.back[old.key()] = old.entry.Number
		if u.onlyID != "" && old.key().Kind == admin.Record && rows[old.at] != nil {
			back = &Back{Author: old.Before.Author, SameAuthor: old.Before.Author != "" && old.Before.Author == c.newest.entry.Author}
			back.Text, err = u.target.Text(rows[old.at])
		}
	}
	if err != nil {
		return err
	}
	left, err := u.target.Restore(ctx, steps)
	for i := 0; err == nil && i < len(steps); i++ {
		switch s, result := steps[i], u.resultFor(steps[i].Key); {
		case left[i] != nil:
			u.leave(s.Key, left[i].Error())
		case s.Row == nil:
			result.Removed = append(result.Removed, s.ID)
		default:
			result.Restored, result.Back = append(result.Restored, s.ID), back
		}
	}
	return err
}
