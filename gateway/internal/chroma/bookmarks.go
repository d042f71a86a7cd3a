package chroma

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"time"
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
}

func walkOf(s selector, limit int) walk {
	data, _ := json.Marshal(s) // it was JSON
	return walk{sha256.Sum256(data), s.IDs != nil || len(s.Where)+len(s.WhereDocument) > 0, limit}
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

func (b *Bookmarks) set(w walk, offset int, cursor string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.all == nil {
		b.all = map[walk]bookmark{}
	}
	oldest := w
	b.all[w] = bookmark{offset, cursor, time.Now()}
	for other, mark := range b.all {
		if mark.set.Before(b.all[oldest].set) {
			oldest = other
		}
	}
	if len(b.all) > maxBookmarks {
		delete(b.all, oldest)
	}
}

// clear is for a delete by the key, which may then count on the offsets having moved.
func (b *Bookmarks) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.all = nil
}

// clearFiltered is for a write by the key. That moves no record, but can change which ones match.
func (b *Bookmarks) clearFiltered() {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.all, func(w walk, _ bookmark) bool { return w.filtered })
}
