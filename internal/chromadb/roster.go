package chromadb

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
)

// The rows that lack a key are paged in the order of their ids. The order in which they were added would not do:
// Chroma names a place in that only by an offset, which counts hidden rows and moves with every delete.
//
// Chroma cannot select a range of ids either, so they are listed and sorted here. A walk is one run through the
// pages, and its cursors have its random name. A list will do for every walk that was known before it was made.

const (
	// rosterLife is how long a list is kept after its last use.
	rosterLife = time.Minute
	maxWalks   = 1000
	// walkName is the length of a walk's name, which has 60 random bits.
	walkName    = 12
	idsPerList  = 100_000
	rowsPerRead = 1000
	// worthFiltering is the fewest ids that are sent with a filter, which costs as much as
	// all the server's rows that have its keys. memgate asks for more as it drops rows.
	worthFiltering = 250
)

// A roster is the latest list of the ids that may lack a key.
type roster struct {
	mu    sync.Mutex
	clock int            // orders what follows
	walks map[string]int // when each was first seen
	list  idList
	timer *time.Timer // frees the rest
}

type idList struct {
	of    listed
	began int
	ids   []string // sorted
}

// listed is what a list is of.
type listed struct{ collectionID, key string }

// lookUp returns a list that will do for a walk. If there is none, it returns an empty one to fill and keep.
func (r *roster) lookUp(walk string, of listed) (_ idList, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.walks[walk] == 0 {
		if r.walks == nil || len(r.walks) == maxWalks {
			r.walks = map[string]int{}
		}
		r.clock++
		r.walks[walk] = r.clock
	}
	r.postpone()
	if r.list.of == of && r.list.began > r.walks[walk] {
		return r.list, true
	}
	r.clock++
	return idList{of: of, began: r.clock}, false
}

func (r *roster) keep(list idList) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if list.began > r.list.began {
		r.list = list
	}
	r.postpone()
}

func (r *roster) postpone() {
	if r.timer != nil {
		r.timer.Stop()
	}
	r.timer = time.AfterFunc(rosterLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.walks, r.list = nil, idList{}
	})
}

// lacking is Ordered for the rows without o.Key.
func (c *collection) lacking(ctx context.Context, d *description, q driver.Query, o driver.Order) (driver.Page, error) {
	walk, after := rand.Text()[:walkName], ""
	if len(q.Cursor) > walkName {
		walk, after = strings.Clone(q.Cursor[:walkName]), q.Cursor[walkName:]
	} else if q.Cursor != "" {
		return driver.Page{}, backend.Invalid("unreadable cursor")
	}
	list, found := c.roster.lookUp(walk, listed{d.ID, o.Key})
	if !found {
		var err error
		list.ids, err = c.idsWithout(ctx, d, o.Key)
		if err != nil {
			return driver.Page{}, err
		}
		c.roster.keep(list)
	}
	rest := beyond(list.ids, after, o.Descending)
	most := rowsPerRead
	if c.db.Cloud {
		most = MaxCloudRows
	}
	page, err := backend.Gather(q.Limit, most, func(n int) ([]driver.Row, bool, error) {
		n = min(n, len(rest))
		if n == 0 {
			return nil, true, nil
		}
		var ids []string
		if o.Descending {
			rest, ids = rest[:len(rest)-n], rest[len(rest)-n:]
		} else {
			ids, rest = rest[:n], rest[n:]
		}
		these := q
		if n < worthFiltering {
			these.Filter = filter.Expr{}
		}
		rows, err := c.get(ctx, d, read{IDs: ids}, these)
		slices.SortFunc(rows, backend.ByID)
		if o.Descending {
			slices.Reverse(rows)
		}
		return rows, len(rest) == 0, err
	})
	return backend.WithCursors(page, walk), err
}

// beyond returns those of the sorted ids that come after one, or all if that is empty.
func beyond(ids []string, after string, descending bool) []string {
	i, found := slices.BinarySearch(ids, after)
	switch {
	case after == "":
		return ids
	case descending:
		return ids[:i]
	case found:
		return ids[i+1:]
	}
	return ids[i:]
}

// idsWithout returns, sorted, the ids of the rows that have no number in key, and perhaps of others.
func (c *collection) idsWithout(ctx context.Context, d *description, key string) (all []string, _ error) {
	for at := (cursor{}); ; {
		next, ids, err := c.advance(ctx, d, at, idsPerList)
		if err != nil {
			return nil, err
		}
		all = append(all, ids...)
		if len(ids) < idsPerList {
			break
		}
		at = next
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if len(all) == 0 || !d.Schema.numeric(key) {
		return all, nil
	}
	with, err := c.ids(ctx, d, read{Where: where{key: where{"$gte": int64(-end)}}, Limit: len(all)})
	slices.Sort(with)
	return slices.DeleteFunc(all, func(id string) bool { _, has := slices.BinarySearch(with, id); return has }), err
}
