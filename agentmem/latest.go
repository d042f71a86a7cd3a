package agentmem

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/intent"
)

// Inbox returns all of a recipient's messages, oldest first. The sender is
// Provenance.Author. Where strangers can send, prefer [Memory.LatestMessages].
func (m *Memory) Inbox(ctx context.Context, recipient string, sel memgate.Selection) ([]memgate.Hit, error) {
	return m.LatestMessages(ctx, recipient, sel, math.MaxInt)
}

// LatestMessages returns the last limit messages of [Memory.Inbox], oldest first.
func (m *Memory) LatestMessages(ctx context.Context, recipient string, sel memgate.Selection, limit int) ([]memgate.Hit, error) {
	sel.Where = filter.And(OfKind(Message), filter.Eq(RecipientKey, recipient), sel.Where)
	return m.Latest(ctx, sel, limit)
}

type pager interface {
	Page(context.Context, memgate.Selection, memgate.PageOptions) ([]memgate.Hit, string, error)
}

const maxPage = 1000

// Latest returns the limit records of sel that were written last, oldest first. A
// [memgate.Conversation] counts only those as seen. It uses [memgate.Store.Page]. Through a
// wrapper that lacks that method it reads every record, and a batch has no order.
func (m *Memory) Latest(ctx context.Context, sel memgate.Selection, limit int) (latest []memgate.Hit, _ error) {
	if limit < 1 {
		return nil, fmt.Errorf("agentmem: %w: the limit is %d: use 1 or more", memgate.ErrInvalid, limit)
	}
	store, pages := m.store.(pager)
	if !pages {
		return m.skim(ctx, sel, limit)
	}
	for cursor, more := "", true; more && len(latest) < limit; more = cursor != "" {
		hits, next, err := store.Page(ctx, sel, memgate.PageOptions{Limit: min(limit-len(latest), maxPage), Cursor: cursor, NewestFirst: true})
		if err != nil {
			return nil, err
		}
		latest, cursor = append(latest, hits...), next
	}
	slices.Reverse(latest)
	return latest, nil
}

// skim is Latest by a List, and keeps only limit records in memory.
func (m *Memory) skim(ctx context.Context, sel memgate.Selection, limit int) (latest []memgate.Hit, _ error) {
	ctx, skim := intent.WithSkim[memgate.Hit](ctx)
	for h, err := range m.store.List(ctx, sel) {
		if err != nil {
			return nil, err
		}
		at := sort.Search(len(latest), func(i int) bool { return latest[i].Provenance.Time.After(h.Provenance.Time) })
		if len(latest) < limit {
			latest = slices.Insert(latest, at, h)
		} else if at > 0 {
			copy(latest, latest[1:at])
			latest[at-1] = h
		}
	}
	if err := skim.Keep(latest); err != nil {
		return nil, err
	}
	return latest, nil
}
