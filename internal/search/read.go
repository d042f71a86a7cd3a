// Package search is every read of records: Search, Get, List, Page, Count and Export.
//
// Each checks its input, takes a snapshot of the tiers, and calls the backend
// through a gate that asks the policy about every row. It then tells the hooks
// and the conversation of each record, before the caller has it.
package search

import (
	"context"
	"slices"
	"time"

	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// A read is one call in progress.
type read struct {
	table.Handle
	sel  table.Selection
	call *table.Call
}

// run checks sel, and calls body between the hooks' Start and Done.
func run(ctx context.Context, h table.Handle, name string, sel table.Selection, body func(context.Context, read) error) (err error) {
	ctx, call := h.Begin(ctx, name, h.View.Floor(sel.MinTrust))
	defer func() { call.End(ctx, err) }()
	if err := h.CheckSelection(ctx, sel); err != nil {
		return err
	}
	return body(ctx, read{h, sel, call})
}

// gate loads the tiers. Call it after any slow step, which would age them.
func (r read) gate(ctx context.Context) (table.Gate, error) {
	snap, err := r.Snapshot(ctx)
	if err == nil {
		snap, err = snap.Following(ctx, r.sel.Where)
	}
	return snap.Gate(r.View, r.sel), err
}

// serve tells the hooks and the conversation of hits that the caller gets all at once.
func (r read) serve(ctx context.Context, hits []table.Hit) error {
	if err := r.call.Serve(ctx, hits); err != nil {
		return err
	}
	return r.remember(ctx, hits...)
}

func (r read) remember(ctx context.Context, hits ...table.Hit) error {
	if r.Memory == nil || intent.IsPeeking(ctx) {
		return nil
	}
	sources := make([]policy.Citation, len(hits))
	for i, hit := range hits {
		sources[i] = hit.Citation(r.Rules.Home, time.Now().UnixMilli())
	}
	return r.Remember(ctx, sources...)
}

// Get returns the eligible records among ids, in the order asked.
func Get(ctx context.Context, h table.Handle, sel table.Selection, ids []string) ([]table.Hit, error) {
	var hits []table.Hit
	err := run(ctx, h, "get", sel, func(ctx context.Context, r read) error {
		rowIDs, err := r.RowIDs(ids)
		if err != nil || len(rowIDs) == 0 {
			return err
		}
		gate, err := r.gate(ctx)
		if err != nil {
			return err
		}
		hits, err = inOrder(ctx, gate, policy.Distinct(rowIDs))
		if err != nil {
			return err
		}
		return r.serve(ctx, hits)
	})
	if err != nil {
		return nil, h.Wrap("get from", err)
	}
	return hits, nil
}

func inOrder(ctx context.Context, gate table.Gate, rowIDs []string) (hits []table.Hit, _ error) {
	found := table.Entries{}
	for page, err := range gate.PagesAmong(ctx, rowIDs) {
		if err != nil {
			return nil, err
		}
		for _, e := range page {
			found[e.Row.ID] = e
		}
	}
	for _, id := range rowIDs {
		if e := found[id]; e != nil {
			hits = append(hits, gate.Hit(e))
		}
	}
	return hits, nil
}

// List calls yield with every eligible record, until it returns false.
func List(ctx context.Context, h table.Handle, sel table.Selection, yield func(table.Hit) bool) error {
	err := run(ctx, h, "list", sel, func(ctx context.Context, r read) error {
		gate, err := r.gate(ctx)
		if err != nil {
			return err
		}
		for page, err := range gate.Pages(ctx) {
			if err != nil {
				return err
			}
			hits := gate.Hits(page)
			if err := r.call.Serve(ctx, hits); err != nil {
				return err
			}
			if more, err := r.yieldEach(ctx, hits, yield); !more {
				return err
			}
		}
		return nil
	})
	return h.Wrap("list", err)
}

// yieldEach remembers each hit before it yields it. A named conversation takes the page at once, in one write.
func (r read) yieldEach(ctx context.Context, page []table.Hit, yield func(table.Hit) bool) (more bool, _ error) {
	step := 1
	if r.Named != nil {
		step = max(len(page), 1)
	}
	for hits := range slices.Chunk(page, step) {
		if err := r.remember(ctx, hits...); err != nil {
			return false, err
		}
		for _, hit := range hits {
			if !yield(hit) {
				return false, nil
			}
		}
	}
	return true, nil
}

// Count returns how many records List would give. None of them is served.
func Count(ctx context.Context, h table.Handle, sel table.Selection) (int, error) {
	n := 0
	sel.Vectors = false
	err := run(ctx, h, "count", sel, func(ctx context.Context, r read) error {
		gate, err := r.gate(ctx)
		if err != nil {
			return err
		}
		return gate.Each(ctx, func(page []*stamp.Entry) error {
			n += len(page)
			r.call.Count(len(page))
			return nil
		})
	})
	if err != nil {
		return 0, h.Wrap("count in", err)
	}
	return n, nil
}

// Explain returns the whole gate of a read with sel, as the backend's own filter.
func Explain(ctx context.Context, h table.Handle, sel table.Selection) (_ string, err error) {
	defer func() { err = h.Wrap("explain a read of", err) }()
	if err := h.CheckSelection(ctx, sel); err != nil {
		return "", err
	}
	gate, err := read{Handle: h, sel: sel}.gate(ctx)
	if err != nil {
		return "", err
	}
	return h.Rows.Explain(ctx, gate.Query(gate.WholeFilter()))
}
