package named

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

// A Conversation is the way to one. It holds nothing of what that has seen, and is safe for concurrent use.
type Conversation struct {
	all  *Conversations
	head Head
}

// Join makes no request. With an idle time, the conversation ends after that long with no call.
func (all *Conversations) Join(owner string, scope map[string]string, name string, idle time.Duration) *Conversation {
	if len(scope) == 0 {
		scope = nil
	}
	sortedScope, _ := json.Marshal(scope) // strings always marshal
	key := uuid.Named(fmt.Sprintf("%q %q %q %s", all.tenant, owner, name, sortedScope))
	return &Conversation{all, Head{Key: key, Name: name, Owner: owner, Scope: scope, Tenant: all.tenant, Idle: idle.Milliseconds()}}
}

// Name returns the one that it was joined by, or "" if c is nil.
func (c *Conversation) Name() string {
	if c == nil {
		return ""
	}
	return c.head.Name
}

// noteUseEvery returns how old h's Used may get before a call stores it again.
func (h Head) noteUseEvery() int64 {
	return min(time.Hour.Milliseconds(), cmp.Or(h.Idle/8, time.Hour.Milliseconds()))
}

// idleFor reports whether h's conversation has surely had no call for this many milliseconds.
func (h Head) idleFor(span, now int64) bool { return span > 0 && now-h.Used > span+h.noteUseEvery() }

// A visit is what one call finds.
type visit struct {
	epoch
	stored Head // zero if there is none
	// due are the rows that record this call, if the stored ones are too old to stand for it.
	due []driver.Row
}

func (c *Conversation) visit(ctx context.Context, r rows) (v visit, _ error) {
	v.Key = c.head.Key
	found, err := r.get(ctx, headID(v.Key), endID(v.Key))
	if row, exists := found[endID(v.Key)]; exists {
		var e end
		e, err = bodyOf[end](row)
		v.Epoch = e.Epoch
	}
	row, exists := found[headID(v.Key)]
	if err != nil || !exists {
		return v, err
	}
	v.stored, err = bodyOf[Head](row)
	v.Epoch = max(v.Epoch, v.stored.Epoch)
	now := time.Now().UnixMilli()
	if v.Epoch == v.stored.Epoch && c.head.Idle > 0 && v.stored.idleFor(max(c.head.Idle, v.stored.Idle), now) {
		v.Epoch++
		v.due = append(v.due, rowOf(endID(v.Key), ends, end(v.epoch)))
	}
	if v.Epoch != v.stored.Epoch || now-v.stored.Used > v.stored.noteUseEvery() {
		v.due = append(v.due, c.newHead(v.epoch))
	}
	return v, err
}

func (c *Conversation) newHead(e epoch) driver.Row {
	h := c.head
	h.Epoch, h.Used, h.Token = e.Epoch, time.Now().UnixMilli(), stamp.NewKey()
	return rowOf(headID(h.Key), heads, h)
}

// Read adds sources that the conversation is about to be given, in at most one write.
func (c *Conversation) Read(ctx context.Context, sources []policy.Citation) error {
	notes := recall.NotesOf(sources, false, time.Now().UnixMicro())
	if len(sources) == 0 {
		return c.Add(ctx, nil)
	}
	return c.Add(ctx, append(notes, recall.Blame(sources)))
}

// Add stores those of notes that are new. One that only explains is no news by itself.
func (c *Conversation) Add(ctx context.Context, notes []recall.Note) error {
	return c.all.with(ctx, func(r rows) error {
		v, err := c.visit(ctx, r)
		if err != nil {
			return err
		}
		ids := make([]string, len(notes))
		for i, n := range notes {
			ids[i] = v.noteID(n)
		}
		known, err := r.get(ctx, policy.Distinct(ids)...)
		if err != nil {
			return err
		}
		var news []recall.Note
		for i, n := range notes {
			if _, isKnown := known[ids[i]]; !isKnown {
				news, known[ids[i]] = append(news, n), driver.Row{}
			}
		}
		if !slices.ContainsFunc(news, func(n recall.Note) bool { return n.ReadAt == "" }) {
			return r.put(ctx, v.due...)
		}
		if v.stored.Key == "" {
			v.due = append(v.due, c.newHead(v.epoch))
		}
		return r.put(ctx, append(v.due, v.rows(open, news)...)...)
	})
}

// Loaded is a conversation at one moment.
type Loaded struct {
	// Notes are all that bear on its next write.
	Notes []recall.Note
	epoch epoch
}

// maxLoads is how often Load starts again. Each time, another call's write has gone through.
const maxLoads = 200

var errBusy = fmt.Errorf("%w: too many writes are under way in the conversation at once: repeat the call", driver.ErrUnavailable)

// Load returns the conversation as it is now.
//
// A scan is no snapshot. It could miss both a write's own note, which is added behind it, and
// the notes which that write takes off the shelf ahead of it. The token changes between the two.
func (c *Conversation) Load(ctx context.Context) (l Loaded, _ error) {
	err := c.all.with(ctx, func(r rows) error {
		before, err := c.visit(ctx, r)
		for try := 0; err == nil && try < maxLoads; try++ {
			l.epoch = before.epoch
			l.Notes, err = onShelf[recall.Note](ctx, r, before.shelf(open))
			if err != nil {
				return err
			}
			whole, err := l.hasEveryLevel(ctx, r)
			if err != nil {
				return err
			}
			after, err := c.visit(ctx, r)
			if err != nil {
				return err
			}
			if whole && after.epoch == before.epoch && after.stored.Token == before.stored.Token {
				return r.put(ctx, after.due...)
			}
			before = after
		}
		return cmp.Or(err, errBusy)
	})
	return l, err
}

// hasEveryLevel checks a scan that a replica may have answered against the notes whose ids are known beforehand.
func (l Loaded) hasEveryLevel(ctx context.Context, r rows) (bool, error) {
	if r.Info.ScansMayLag == nil || !r.Info.ScansMayLag() {
		return true, nil
	}
	var ids []string
	for _, level := range trust.Levels() {
		ids = append(ids, l.epoch.noteID(recall.Note{Level: level}), l.epoch.noteID(recall.Note{ReadAt: level, Causes: make([]stamp.Source, 1)}))
	}
	missed, err := r.get(ctx, ids...)
	for _, n := range l.Notes {
		delete(missed, l.epoch.noteID(n))
	}
	return len(missed) == 0, err
}

// Cited returns the notes that writes had linked to by the time of l, or have since.
func (c *Conversation) Cited(ctx context.Context, l Loaded) (notes []recall.Note, _ error) {
	err := c.all.with(ctx, func(r rows) (err error) {
		notes, err = onShelf[recall.Note](ctx, r, l.epoch.shelf(cited))
		return err
	})
	return notes, err
}

// Wrote adds new versions, whose links to all of l have been stored.
func (c *Conversation) Wrote(ctx context.Context, l Loaded, versions []policy.Citation) error {
	known := map[string]bool{}
	var linked []recall.Note
	for _, n := range l.Notes {
		known[n.Name()] = true
		if n.Item != nil {
			linked = append(linked, n)
		}
	}
	news := slices.DeleteFunc(recall.NotesOf(versions, true, time.Now().UnixMicro()), func(n recall.Note) bool { return known[n.Name()] })
	return c.all.with(ctx, func(r rows) error {
		for _, step := range [][]driver.Row{l.epoch.rows(open, news), {c.newHead(l.epoch)}, l.epoch.rows(cited, linked)} {
			if err := r.put(ctx, step...); err != nil {
				return err
			}
		}
		return nil
	})
}
