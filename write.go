package memgate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// Put implements [TrustAwareStore].
func (h handle) Put(ctx context.Context, records ...Record) ([]string, error) {
	ids := make([]string, len(records))
	for i, r := range records {
		if ids[i] = r.ID; r.ID == "" {
			ids[i] = uuid.New()
		}
	}
	return ids, h.wrap("put into", h.put(ctx, records, ids))
}

func (h handle) put(ctx context.Context, records []Record, ids []string) error {
	author, err := h.author(ctx)
	if err = cmp.Or(h.usable(ctx), err); err != nil || len(records) == 0 {
		return err
	}
	drafts, err := h.drafts(records, ids)
	if err != nil {
		return err
	}
	if err := h.embed(ctx, drafts); err != nil {
		return err
	}
	dimension, err := h.checkVectors(drafts)
	if err != nil {
		return err
	}

	var locked, needed []string
	for _, d := range drafts {
		if locked = append(locked, d.rowID); !d.fresh {
			needed = append(needed, d.rowID)
		}
		for _, source := range d.Sources {
			needed = append(needed, h.ownRow(Source{source.Provenance.Collection, source.ID})...)
		}
	}
	unlock, err := h.locks.Lock(ctx, locked)
	if err != nil {
		return err
	}
	defer unlock()
	w, err := h.newWriter(ctx, author, needed)
	if err != nil {
		return err
	}

	stamped := make([]stamp.Record, len(drafts))
	now := time.Now().UnixMilli()
	var refused refusals
	for i, d := range drafts {
		s, refusal, err := w.stamp(d)
		if err != nil {
			return recordError(i, d.ID, err)
		}
		refused.add(d.ID, refusal)
		s.Time = now
		stamped[i] = stamp.Record{ID: d.ID, Text: d.Text, Metadata: d.Metadata, Stamp: s}
	}
	if err := refused.err(); err != nil {
		return err
	}
	w.rememberWritten(stamped) // before sending: a write that fails may have been stored
	return h.send(ctx, drafts, stamped, dimension)
}

func (c *core) send(ctx context.Context, drafts []draft, stamped []stamp.Record, dimension int) error {
	// The schema comes first, because it decides which metadata fits.
	schema := c.codec.Schema(c.opts.Indexes, stamped)
	schema.Dimension = dimension
	err := c.rows.Prepare(ctx, schema)
	if err == nil {
		rows := make([]driver.Row, len(drafts))
		for i, d := range drafts {
			rows[i] = c.codec.Encode(stamped[i])
			rows[i].Vector, rows[i].Fresh = d.Vector, d.fresh
		}
		err = c.rows.Put(ctx, rows)
	}
	if errors.Is(err, ErrInvalid) {
		// The batch agrees with itself, so the backend objects to its first vector.
		i := max(0, slices.IndexFunc(drafts, func(d draft) bool { return len(d.Vector) > 0 }))
		return recordError(i, drafts[i].ID, err)
	}
	if err == nil {
		c.dimension.CompareAndSwap(0, int64(dimension))
	}
	return err
}

// Delete implements [TrustAwareStore]. On a [Store], with no author in the
// context, it is the operator's and can remove anything.
func (h handle) Delete(ctx context.Context, ids ...string) error {
	return h.wrap("delete from", h.delete(ctx, ids))
}

func (h handle) delete(ctx context.Context, ids []string) error {
	author, authorErr := h.author(ctx)
	rowIDs, err := h.rowIDs(ids)
	if err = cmp.Or(h.usable(ctx), authorErr, err); err != nil || len(ids) == 0 {
		return err
	}
	unlock, err := h.locks.Lock(ctx, rowIDs)
	if err != nil {
		return err
	}
	defer unlock()
	if h.bare && author == "" {
		return h.rows.Delete(ctx, rowIDs)
	}
	w, err := h.newWriter(ctx, author, rowIDs)
	if err != nil {
		return err
	}
	standing := w.standing("", w.seen)
	var refused refusals
	for _, id := range rowIDs {
		if old, exists := w.stored[id]; exists {
			refused.add(old.ID, w.mayReplace(old, standing))
		}
	}
	if err := refused.err(); err != nil {
		return err
	}
	return h.rows.Delete(ctx, rowIDs)
}

// author returns who is writing, or "" for nobody in particular.
func (h handle) author(ctx context.Context) (string, error) {
	if h.scope.Author != "" {
		return h.scope.Author, nil
	}
	if author, ok := AuthorFrom(ctx); ok {
		return author, checkName("the context's author", author)
	}
	return "", nil
}
