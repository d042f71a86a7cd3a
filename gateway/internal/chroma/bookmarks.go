package chroma

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/stamp"
)

const (
	maxBookmarks = 16
	bookmarkLife = time.Minute
)

// Bookmarks is where one key's latest pages of one collection ended. Chroma's clients page by offset,
// and without these each page would read all that come before it. The zero value is ready for concurrent use.
type Bookmarks struct {
	mu  sync.Mutex
	all map[walk]bookmark
}

// A walk is the requests that differ only in their offset.
type walk struct {
	selector [sha256.Size]byte
	filtered bool
	limit    int
}

// A bookmark has the cursor of the page at an offset. The zero one is the first page's.
type bookmark struct {
	offset int
	cursor string
	set    time.Time
	// movable has the ids of the page before it that a write would move to the end, and moved those
	// of the walk that the key has written. The pages to come leave those out.
	movable map[string]bool
	moved   *sync.Map // nil until it has any
}

// hasServed reports whether the walk has served h already, in another place.
func (m bookmark) hasServed(h memgate.Hit) (served bool) {
	if m.moved != nil {
		_, served = m.moved.Load(h.ID)
	}
	return served
}

// after returns the bookmark that follows m's page.
func (m bookmark) after(offset int, page []memgate.Hit, cursor string) bookmark {
	next := bookmark{offset: offset + len(page), cursor: cursor, set: time.Now(), movable: map[string]bool{}, moved: m.moved}
	for _, h := range page {
		if v := stamp.Version(h.Provenance.Version); v.Foreign() || v == stamp.OldVersion(v.Life()) {
			next.movable[h.ID] = true
		}
	}
	return next
}

func walkOf(narrowing string, s selector, limit int) walk {
	data, _ := json.Marshal(s) // it was JSON
	return walk{sha256.Sum256(append(data, narrowing...)), s.IDs != nil || len(s.Where)+len(s.WhereDocument) > 0, limit}
}

// before returns the bookmark from which whole pages lead to offset.
func (b *Bookmarks) before(w walk, offset int) bookmark {
	b.mu.Lock()
	defer b.mu.Unlock()
	mark := b.all[w]
	if time.Since(mark.set) > bookmarkLife || offset < mark.offset || w.limit == 0 || (offset-mark.offset)%w.limit != 0 {
		return bookmark{}
	}
	return mark
}

func (b *Bookmarks) set(w walk, mark bookmark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.all == nil {
		b.all = map[walk]bookmark{}
	}
	oldest := w
	b.all[w] = mark
	for other, mark := range b.all {
		if mark.set.Before(b.all[oldest].set) {
			oldest = other
		}
	}
	if len(b.all) > maxBookmarks {
		delete(b.all, oldest)
	}
}

// deleted forgets where the pages ended, since the key may count on its delete having moved the offsets.
func (b *Bookmarks) deleted() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forget(func(walk) bool { return true })
}

// wrote is for a write by the key. That can change which records match, and moves those that had no place yet.
func (b *Bookmarks) wrote(ids []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for w, mark := range b.all {
		for _, id := range ids {
			if mark.movable[id] {
				mark.moved = cmp.Or(mark.moved, new(sync.Map))
				mark.moved.Store(id, true)
			}
		}
		b.all[w] = mark
	}
	b.forget(func(w walk) bool { return w.filtered })
}

// forget spares a walk whose records have moved, since to count from the start would then skip some.
func (b *Bookmarks) forget(affected func(walk) bool) {
	maps.DeleteFunc(b.all, func(w walk, mark bookmark) bool { return affected(w) && mark.moved == nil })
}
