package admin

import (
	"bytes"
	"context"
	"slices"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// revert returns the edit that turns now, which may be nil, into old. It patches
// where it can, which undoes nothing that another program has done to the rest.
func revert(codec *stamp.Codec, now, old *stamp.Entry) table.Edit {
	row := old.Row
	if now == nil {
		return table.Put(row)
	}
	row.Rest.OfID = now.Row.Rest.OfID
	if row.Rest.OfText == nil && now.Text == old.Text {
		row.Rest.OfText = now.Row.Rest.OfText
	}
	switch p, patchable := codec.Revert(now, old); {
	case !patchable || !bytes.Equal(row.Rest.OfText, now.Row.Rest.OfText):
	case slices.Equal(now.Row.Vector, row.Vector):
		return table.Patch(p)
	// Two writes are safe only if the record is the same after each.
	case now.Digest() == old.Digest() && len(row.Vector) > 0:
		return table.SetVector(row.Vector, p)
	}
	return table.Put(row)
}

// leaveOrMend leaves the rows that cannot come back whole. It gives a new vector to
// those from before a change of model, which no search could find as they were.
func (j *undoJob) leaveOrMend(ctx context.Context, b *table.Batch) error {
	var drafts []table.Draft
	var stale []*stamp.Entry
	for _, r := range j.allowed {
		switch {
		case r.old == nil:
		case r.now == nil && r.old.Row.Rest.OfID == nil && b.Info.HasRest != nil && b.Info.HasRest():
			j.left[r.step] = errNotWhole
		case r.old.Text == "" || b.Settings.Refuse(settings.Use{Kind: b.KindOf(r.old.Row.Vector), Model: r.old.Model}) == nil:
		case b.Embedder == nil:
			j.left[r.step] = errOtherModel
		default:
			drafts, stale = append(drafts, table.Draft{ID: r.old.ID, Text: r.old.Text}), append(stale, r.old)
		}
	}
	j.allowed = slices.DeleteFunc(j.allowed, func(r restoration) bool { return j.left[r.step] != nil })
	if err := b.Embed(ctx, drafts); err != nil {
		return err
	}
	for i, old := range stale {
		row := old.Row
		row.Vector, row.Fields = drafts[i].Vector, backend.Patched(b.Codec.Remodel(old, b.Model), row.Fields)
		*old = *b.DecodeRow(row)
	}
	return nil
}
