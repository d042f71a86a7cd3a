package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/internal/uuid"
)

// An oldRecord has an id that a write names. It is zero if there is none in the key's scope.
type oldRecord struct {
	hit      memgate.Hit
	occupant policy.Occupant
}

func (a *access) Write(ctx context.Context, mode policy.WriteMode, ids []string, fill func(i int, r *memgate.Record) error) error {
	unlock, err := a.writing.Lock(ctx, ids)
	if err != nil {
		return err
	}
	defer unlock()
	leave, err := a.changing.Lock(ctx, []string{uuid.New()})
	if err != nil {
		return err
	}
	defer leave()
	found, err := a.current(ctx)
	if err == nil {
		err = a.checkWritable(ctx, found)
	}
	if err != nil {
		return err
	}
	keepsVectors := mode == policy.TakenIDs // only an update may leave its vectors out
	old, err := a.loadOld(intent.Peeking(ctx), ids, keepsVectors)
	if err != nil {
		return err
	}
	var records []memgate.Record
	for i, id := range ids {
		action := policy.KeyWrite(mode, a.narrowed.Author, a.narrowed.MaxTrust, old[id].occupant)
		record := memgate.Record{ID: id}
		switch action {
		case policy.RefuseRecord:
			return reply.Errorf(http.StatusConflict, "the id %.64q is taken by a record that this key cannot read: upsert it, or use another", id)
		case policy.MergeRecord:
			record = old[id].hit.Record()
			record.Sources[0].Vector = nil                    // as in Chroma, the client decides whether a new text has a new vector
			if mode != policy.TakenIDs && a.key.MaxAge != 0 { // an upsert starts its time again
				record.Expires = time.Now().Add(time.Duration(a.key.MaxAge))
			}
		case policy.ReplaceRecord:
			record.Trust = a.narrowed.MaxTrust // without a label, a replacement of a lower record is refused
		}
		// A record that is skipped is checked too, so that no refusal tells of a hidden one.
		if err := fill(i, &record); err != nil {
			return err
		}
		if err := a.checkSize(record); err != nil {
			return err
		}
		if action != policy.SkipRecord {
			records = append(records, record)
		} else if record.Vector != nil {
			if err := table.CheckVector(record.Vector, found.Stored.Dimension); err != nil {
				return reply.Invalid("the record %.64q: %v", id, err)
			}
		}
	}
	_, err = a.view.Put(intent.Amending(ctx), records...)
	return redactRefusal(err, func(id string) bool { return old[id].occupant.Readable })
}

func (a *access) checkSize(r memgate.Record) error {
	if reply.ContentSize(r.Text, r.Metadata) > a.limits.Record {
		return reply.TooLarge("the record %.64q is past the limit of %d bytes of text and metadata: split it", r.ID, a.limits.Record)
	}
	return nil
}

// checkWritable refuses a write to a collection that has been dropped. One that is yet to be made gets the distance that clients were told.
func (a *access) checkWritable(ctx context.Context, found admin.Found) error {
	switch {
	case !found.Exists:
		return chroma.NotFound(a.id)
	case found.Stored.Exists || found.Declared.Distance != "":
		return nil
	}
	return a.declare(ctx, func(d *settings.Declaration) error {
		d.Distance = cmp.Or(d.Distance, unnamedDistance)
		return nil
	})
}

func (a *access) loadOld(ctx context.Context, ids []string, vectors bool) (map[string]oldRecord, error) {
	old := map[string]oldRecord{}
	size := 0
	for h, err := range a.floorless.List(ctx, memgate.Selection{Where: memgate.ByID(ids...), Vectors: vectors}) {
		if err != nil {
			return nil, err
		}
		size += reply.Size(h)
		if size > 2*a.limits.Body {
			return nil, reply.TooLarge("the records to be changed are too large for one call: send smaller batches")
		}
		old[h.ID] = oldRecord{h, policy.Occupant{Exists: true, Author: h.Provenance.Author, Label: h.Provenance.Label}}
	}
	if len(old) == 0 {
		return old, nil
	}
	for h, err := range a.view.List(ctx, memgate.Selection{Where: memgate.ByID(ids...)}) {
		if err != nil {
			return nil, err
		}
		if o, found := old[h.ID]; found {
			o.occupant.Readable = true
			old[h.ID] = o
		}
	}
	return old, nil
}

// Put is the view's, and creates a missing collection if the key may.
func (a *access) Put(ctx context.Context, records []memgate.Record) ([]string, error) {
	for _, r := range records {
		if err := a.checkSize(r); err != nil {
			return nil, err
		}
	}
	leave, err := a.changing.Lock(ctx, []string{uuid.New()})
	if err != nil {
		return nil, err
	}
	defer leave()
	if _, err := a.current(ctx); err != nil {
		return nil, err
	}
	ids, err := a.view.Put(ctx, records...)
	return ids, redactRefusal(err, func(id string) bool {
		generated := !slices.ContainsFunc(records, func(r memgate.Record) bool { return r.ID == id })
		hits, _ := a.view.Get(intent.Peeking(ctx), memgate.Selection{}, id) // if that fails, the refusal says less
		return generated || len(hits) > 0
	})
}

// Update is the view's, within the limit on a record's size.
func (a *access) Update(ctx context.Context, id string, metadata map[string]any) error {
	unlock, err := a.writing.Lock(ctx, []string{id})
	if err != nil {
		return err
	}
	defer unlock()
	hits, err := a.view.Get(intent.Peeking(ctx), memgate.Selection{}, id)
	if err != nil {
		return err
	}
	for _, h := range hits {
		merged := map[string]any{}
		maps.Copy(merged, h.Metadata)
		maps.Copy(merged, metadata)
		if err := a.checkSize(memgate.Record{ID: id, Text: h.Text, Metadata: merged}); err != nil {
			return err
		}
	}
	return a.view.Update(ctx, id, metadata)
}

// redactRefusal tells of a refused write without a word about a record that the key cannot read.
func redactRefusal(err error, readable func(id string) bool) error {
	refused, ok := errors.AsType[*memgate.RecordError](err)
	switch {
	case errors.Is(err, policy.ErrMayNotCreate):
		return reply.Forbidden("%v. A key made with --may-create may write it", policy.ErrMayNotCreate)
	case !ok || !errors.Is(err, memgate.ErrProtected):
		return err
	case readable(refused.ID):
		return reply.Forbidden("the record %.64q: %v", refused.ID, refused.Err)
	}
	return reply.Forbidden("this key may not write %.64q: the id is taken, the metadata is outside the key's scope, or the trust is above its author's tier", refused.ID)
}

// DeleteHidden returns no count and no refusal, since either would tell of a hidden record.
func (a *access) DeleteHidden(ctx context.Context, where filter.Expr) error {
	own := filter.And(where, memgate.ByAuthor(a.narrowed.Author), filter.Not(memgate.Quarantined()), filter.Not(memgate.Broken()))
	_, err := a.floorless.DeleteWhere(ctx, own)
	if errors.Is(err, memgate.ErrProtected) {
		return nil
	}
	return err
}
