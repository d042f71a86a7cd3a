package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/policy"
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
	keepsVectors := mode == policy.TakenIDs // only an update may leave its vectors out
	old, err := a.loadOld(peeking(ctx), ids, keepsVectors)
	if err != nil {
		return err
	}
	var records []memgate.Record
	for i, id := range ids {
		action := policy.KeyWrite(mode, a.key.Author, a.key.MaxTrust, old[id].occupant)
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
			record.Trust = a.key.MaxTrust // without a label, a replacement of a lower record is refused
		}
		// A record that is skipped is checked too, so that no refusal tells of a hidden one.
		if err := fill(i, &record); err != nil {
			return err
		}
		if reply.ContentSize(record.Text, record.Metadata) > a.limits.Record {
			return reply.TooLarge("the record %.64q is past the limit of %d bytes of text and metadata: split it", id, a.limits.Record)
		}
		if action != policy.SkipRecord {
			records = append(records, record)
		}
	}
	_, err = a.view.Put(ctx, records...)
	return redactRefusal(err, old)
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

// redactRefusal tells of a refused write without a word about a record that the key cannot read.
func redactRefusal(err error, old map[string]oldRecord) error {
	refused, ok := errors.AsType[*memgate.RecordError](err)
	switch {
	case !ok || !errors.Is(err, memgate.ErrProtected):
		return err
	case old[refused.ID].occupant.Readable:
		return reply.Forbidden("the record %.64q: %v", refused.ID, refused.Err)
	}
	return reply.Forbidden("this key may not write %.64q: the id is taken, the metadata is outside the key's scope, or the trust is above its author's tier", refused.ID)
}

// DeleteHidden returns no count and no refusal, since either would tell of a hidden record.
func (a *access) DeleteHidden(ctx context.Context, where filter.Expr) error {
	own := filter.And(where, memgate.ByAuthor(a.key.Author), filter.Not(memgate.Quarantined()), filter.Not(memgate.Broken()))
	_, err := a.floorless.DeleteWhere(ctx, own)
	if errors.Is(err, memgate.ErrProtected) {
		return nil
	}
	return err
}
