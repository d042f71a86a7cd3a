package memgate

import (
	"cmp"
	"context"
	"iter"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// A reading is one read's gate. Search, Get and List all go through it.
type reading struct {
	judge
	minimum      trust.Level
	scope, where filter.Expr
	vectors      bool
}

func (h handle) checkSelection(ctx context.Context, sel Selection) error {
	err := cmp.Or(h.usable(ctx), checkOptionalLevel("MinTrust", sel.MinTrust))
	if err == nil && sel.Where.Err() != nil {
		err = invalid("%w", sel.Where.Err())
	}
	return err
}

// newReading takes a selection that has been checked.
func (h handle) newReading(ctx context.Context, sel Selection) (reading, error) {
	j, err := h.newJudge(ctx)
	return reading{j, higher(sel.MinTrust, h.scope.MinTrust), h.scope.filter(), sel.Where, sel.Vectors}, err
}

// higher returns the stricter of two optional minimums.
func higher(a, b trust.Level) trust.Level {
	if b.Compare(a) > 0 {
		return b
	}
	return cmp.Or(a, trust.Untrusted)
}

// query returns the gate and the caller's filter as the backend gets them.
func (r reading) query(refill bool) driver.Query {
	q := driver.Query{Filter: r.gate(r.minimum, refill), Under: r.codec.Layout.Metadata, Vectors: r.vectors}
	if !r.scope.IsZero() || !r.where.IsZero() {
		q.Filter = filter.And(q.Filter, r.nativeWhere(r.scope, r.where))
	}
	return q
}

// admit judges a row again, whatever the native filter made of it.
func (r reading) admit(row driver.Row) (ranked, bool) {
	e := r.rank(row)
	return e, e.trust.AtLeast(r.minimum) && r.matches(r.scope, e) && r.matches(r.where, e)
}

// pages streams the eligible rows.
func (r reading) pages(ctx context.Context) iter.Seq2[[]ranked, error] {
	q := r.query(false)
	q.IDs = r.namedRows(r.where)
	return r.pagesOf(ctx, q)
}

func (r reading) pagesOf(ctx context.Context, q driver.Query) iter.Seq2[[]ranked, error] {
	return func(yield func([]ranked, error) bool) {
		for rows, err := range r.rows.Pages(ctx, q) {
			if err == nil {
				err = r.confirm(ctx, rows)
			}
			if err = cmp.Or(r.usable(ctx), err); err != nil {
				yield(nil, err)
				return
			}
			var page []ranked
			for _, row := range rows {
				if e, ok := r.admit(row); ok {
					page = append(page, e)
				}
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

// Get implements [TrustAwareStore].
func (h handle) Get(ctx context.Context, sel Selection, ids ...string) ([]Hit, error) {
	hits, err := h.get(ctx, sel, ids)
	h.remember(hits...)
	return hits, h.wrap("get from", err)
}

func (h handle) get(ctx context.Context, sel Selection, ids []string) ([]Hit, error) {
	rowIDs, err := h.rowIDs(ids)
	if err = cmp.Or(h.checkSelection(ctx, sel), err); err != nil || len(ids) == 0 {
		return nil, err
	}
	r, err := h.newReading(ctx, sel)
	if err != nil {
		return nil, err
	}
	q := r.query(false)
	q.IDs = rowIDs
	found := map[string]ranked{}
	for page, err := range r.pagesOf(ctx, q) {
		if err != nil {
			return nil, err
		}
		for _, e := range page {
			found[e.Row.ID] = e
		}
	}
	var hits []Hit
	for _, id := range rowIDs {
		if e, ok := found[id]; ok {
			hits = append(hits, r.hit(e))
		}
	}
	return hits, nil
}

// rowIDs checks ids and returns their rows' ids, once each.
func (c *core) rowIDs(ids []string) ([]string, error) {
	rowIDs := make([]string, len(ids))
	for i, id := range ids {
		if err := checkName("an id", id); err != nil {
			return nil, recordError(i, id, err)
		}
		rowIDs[i] = c.codec.RowID(id)
	}
	return distinct(rowIDs), nil
}

// List implements [TrustAwareStore].
func (h handle) List(ctx context.Context, sel Selection) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		if err := h.list(ctx, sel, func(hit Hit) bool { return yield(hit, nil) }); err != nil {
			yield(Hit{}, h.wrap("list", err))
		}
	}
}

func (h handle) list(ctx context.Context, sel Selection, yield func(Hit) bool) error {
	if err := h.checkSelection(ctx, sel); err != nil {
		return err
	}
	r, err := h.newReading(ctx, sel)
	if err != nil {
		return err
	}
	for page, err := range r.pages(ctx) {
		if err != nil {
			return err
		}
		for _, e := range page {
			hit := r.hit(e)
			h.remember(hit)
			if !yield(hit) {
				return nil
			}
		}
	}
	return nil
}
