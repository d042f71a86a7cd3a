package write

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/internal/value"
)

// Update sets keys of a record's metadata, and removes those that are nil.
func Update(ctx context.Context, h table.Handle, id string, metadata map[string]any) error {
	err := run(ctx, h, "update", func(ctx context.Context, _ *table.Call) error {
		changes, err := h.CheckMetadata(metadata)
		if err != nil {
			return err
		}
		caller, err := h.Writer(ctx, h.RefuseContent(nil))
		if err != nil {
			return err
		}
		rowIDs, err := h.RowIDs([]string{id})
		if err != nil {
			return err
		}
		return h.Apply(ctx, rowIDs, &updateJob{Handle: h, caller: caller, id: id, changes: changes})
	})
	return h.Wrap("update in", err)
}

type updateJob struct {
	table.Handle
	caller  policy.Caller
	id      string
	changes map[string]any

	// What the latest try has sent, and the metadata that it should leave.
	patch driver.Patch
	want  map[string]any
}

func (j *updateJob) Load(ctx context.Context) (*table.Batch, error) {
	return j.LoadAs(ctx, j.caller, []stamp.Source{{ID: j.id}})
}

func (j *updateJob) Decide(ctx context.Context, b *table.Batch) (table.Plan, error) {
	old := b.Find(j.id)
	if old == nil || !b.Rules.MayRead(j.View, "", &old.Stored) {
		return table.Plan{}, j.notFound()
	}
	r, from, err := j.updated(b, old)
	if err != nil || reflect.DeepEqual(r.Metadata, old.Metadata) {
		return table.Plan{}, err
	}
	declared, err := b.PrepareFor(ctx, []stamp.Record{r}, 0)
	if err != nil {
		return table.Plan{}, err
	}
	stamped := len(from) > 0
	if stamped {
		if err := j.CheckRoom(j.Codec.Encode(r, declared...)); err != nil {
			return table.Plan{}, err
		}
	}
	update, err := j.Codec.Update(old, r)
	if err != nil {
		return table.Plan{}, table.Invalid("%w", err)
	}
	j.patch, j.want = update.Patch, r.Metadata
	plan := table.Plan{Edits: []table.Edit{table.Update(update)}, ReadBack: true}
	if stamped {
		plan = linked(plan, j.Handle, b, []stamp.Record{r}, []stamp.Link{{From: from, Update: true}})
	} else {
		plan.Linked = func(ctx context.Context) error {
			return j.Remember(ctx, b.Rules.Cite(&old.Stored, time.Now().UnixMilli()))
		}
	}
	return plan, nil
}

func (j *updateJob) Verify(_ context.Context, _ *table.Batch, r table.Result) (again bool, _ error) {
	switch now := r.After[j.patch.ID]; {
	case r.Err != nil:
		return false, r.Err
	case now == nil:
		return false, j.notFound()
	case now.State == stamp.Broken:
		return false, table.BrokenByRace(j.id)
	case !now.Shows(j.patch) && !reflect.DeepEqual(now.Metadata, j.want):
		return true, table.UnsettledByRace(j.id)
	}
	return false, nil
}

func (j *updateJob) notFound() error {
	return fmt.Errorf("%w: there is no record %.64q that this caller may read", table.ErrNotFound, j.id)
}

// updated returns old with the changes made, and what that is made from, if the caller may make them.
func (j *updateJob) updated(b *table.Batch, old *stamp.Entry) (r stamp.Record, from []stamp.Ref, _ error) {
	r = old.Record
	r.Metadata = merged(old.Metadata, j.changes, j.Layout().Defaults)
	written, err := b.Rules.Update(b.Caller, &old.Stored, r.Metadata, fresh(j.Table, time.Now().UnixMilli()))
	if err != nil {
		return r, nil, j.Refuse(table.Refusal{ID: old.ID, Why: err})
	}
	if old.Unstampable {
		return r, nil, table.Invalid("another program wrote %.64q in a form that a change would damage: replace it with Put", old.ID)
	}
	if _, err := value.Metadata(r.Metadata); err != nil {
		return r, nil, table.Invalid("metadata: %w", err)
	}
	r.Stamp = written.Stamp
	return r, written.From, nil
}

// merged returns a copy of metadata with changes made. A key that is removed goes back to its default, if it has one.
func merged(metadata, changes map[string]any, defaults map[string]string) map[string]any {
	out := map[string]any{}
	maps.Copy(out, metadata)
	for key, v := range changes {
		switch fallback, hasDefault := defaults[key]; {
		case v != nil:
			out[key] = v
		case hasDefault:
			out[key] = fallback
		default:
			delete(out, key)
		}
	}
	return out
}
