// Package write is the changes that any holder may ask for: Put, Update, Delete
// and DeleteWhere. Each checks its input, and hands a job to [table.Table.Apply].
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/internal/uuid"
)

// run calls body between the hooks' Start and Done.
func run(ctx context.Context, h table.Handle, name string, body func(context.Context, *table.Call) error) (err error) {
	ctx, call := h.Begin(ctx, name, "")
	defer func() { call.End(ctx, err) }()
	return body(ctx, call)
}

// Put stamps and stores drafts, which it changes. It returns their ids, beside an error too.
func Put(ctx context.Context, h table.Handle, drafts []table.Draft) ([]string, error) {
	ids := make([]string, len(drafts))
	for i := range drafts {
		d := &drafts[i]
		if d.ID == "" {
			d.ID, d.Generated = uuid.New(), true
		}
		d.Origin = cmp.Or(h.View.Origin, d.Origin)
		ids[i] = d.ID
	}
	err := run(ctx, h, "put", func(ctx context.Context, _ *table.Call) error {
		caller, err := h.Writer(ctx, h.RefuseContent(drafts))
		if err != nil || len(drafts) == 0 {
			return err
		}
		rowIDs, err := checkDrafts(ctx, h, drafts)
		if err != nil {
			return err
		}
		if err := h.Embed(ctx, drafts); err != nil {
			return err
		}
		dimension, err := h.CheckVectors(ctx, drafts)
		if err != nil {
			return err
		}
		job := &putJob{Handle: h, caller: caller, drafts: drafts, dimension: dimension, amends: intent.IsAmending(ctx)}
		err = h.Apply(ctx, rowIDs, job)
		return job.explain(drafts, err)
	})
	return ids, h.Wrap("put into", err)
}

// checkDrafts validates a batch whole, before the embedder is paid for it.
func checkDrafts(ctx context.Context, h table.Handle, drafts []table.Draft) (rowIDs []string, _ error) {
	rowIDs = make([]string, len(drafts))
	taken := make(map[string]bool, len(drafts))
	for i := range drafts {
		d := &drafts[i]
		if err := h.CheckDraft(d); err != nil {
			return nil, h.RecordError(i, d.ID, err)
		}
		if intent.IsDerived(ctx) && policy.IsUnfounded(d.Trust, d.Sources, h.Memory != nil) {
			return nil, h.RecordError(i, d.ID, table.Invalid("nothing says what it was made from: give it Sources or a label, or write it in a Conversation"))
		}
		if taken[d.RowID] {
			return nil, h.RecordError(i, d.ID, table.Invalid("its id is a duplicate: give each record of a batch its own"))
		}
		taken[d.RowID] = true
		rowIDs[i] = d.RowID
	}
	_, err := h.CheckVectors(ctx, drafts)
	return rowIDs, err
}

type putJob struct {
	table.Handle
	caller    policy.Caller
	drafts    []table.Draft // those that are not yet known to be stored
	dimension int
	amends    bool
}

// Load reads the records that the drafts replace or cite.
func (j *putJob) Load(ctx context.Context) (*table.Batch, error) {
	var named []stamp.Source
	for _, d := range j.drafts {
		if !d.Generated {
			named = append(named, stamp.Source{ID: d.ID})
		}
	}
	for _, d := range j.drafts {
		for _, cited := range d.Sources {
			named = append(named, cited.Ref.Source)
		}
	}
	return j.LoadAs(ctx, j.caller, named)
}

// Decide stamps the drafts, and makes the collection ready for their rows.
func (j *putJob) Decide(ctx context.Context, b *table.Batch) (table.Plan, error) {
	records, from, err := j.stamp(b)
	if err != nil {
		return table.Plan{}, err
	}
	use, err := j.use()
	if err != nil {
		return table.Plan{}, err
	}
	declared, err := b.PrepareFor(ctx, records, j.dimension)
	if err != nil {
		return table.Plan{}, err
	}
	edits := make([]table.Edit, len(j.drafts))
	for i, d := range j.drafts {
		row := j.Codec.Encode(records[i], declared...)
		row.Vector, row.Fresh = d.Vector, d.Generated
		row.Rest = kept(b.Stored[d.RowID], records[i])
		if err := j.CheckRoom(row); err != nil {
			return table.Plan{}, j.RecordError(i, d.ID, err)
		}
		edits[i] = table.Put(row)
	}
	return linked(table.Plan{Edits: edits, Use: use}, j.Handle, b, records, from), nil
}

// kept returns what r keeps of what other programs have given the row that it replaces, if any.
func kept(old *stamp.Entry, r stamp.Record) driver.Rest {
	switch {
	case old == nil:
		return driver.Rest{}
	case old.Text != r.Text || policy.IsTakeover(&old.Stored, &policy.Record{Record: r, State: stamp.Intact}):
		return driver.Rest{OfID: old.Row.Rest.OfID}
	}
	return old.Row.Rest
}

// use returns how the drafts are found, if that is how the collection's records are.
func (j *putJob) use() (use settings.Use, _ error) {
	for i, d := range j.drafts {
		use.Model = cmp.Or(use.Model, d.Model)
		kind := j.KindOf(d.Vector)
		if kind == use.Kind {
			continue
		}
		err := j.Settings.Refuse(settings.Use{Kind: kind})
		if err == nil && use.Kind != "" {
			err = table.Invalid("a search by vector could not find the records with none: give a vector to all of a collection's records, or to none")
		}
		if err != nil {
			return use, j.RecordError(i, d.ID, err)
		}
		use.Kind = kind
	}
	return use, nil
}

// stamp returns the drafts with their stamps, and what each was made from, if the caller may write them all.
func (j *putJob) stamp(b *table.Batch) ([]stamp.Record, []stamp.Link, error) {
	records := make([]stamp.Record, len(j.drafts))
	from := make([]stamp.Link, len(j.drafts))
	writes := make([]policy.Write, len(j.drafts))
	now := time.Now().UnixMilli()
	for i, d := range j.drafts {
		writes[i] = policy.Write{ID: d.ID, Text: d.Text, Label: d.Trust, Origin: d.Origin, Metadata: d.Metadata, Sources: d.Sources, Fresh: fresh(j.Table, now)}
		writes[i].Amends = j.amends && len(d.Sources) > 0
		if !d.Expires.IsZero() {
			writes[i].Expires = d.Expires.UnixMilli()
		}
	}
	b.Rules.CiteWithinBatch(b.Caller, writes, b.Records)
	var refused []table.Refusal
	for i, d := range j.drafts {
		written, err := b.Rules.Stamp(b.Caller, writes[i], b.Records)
		if err != nil {
			refused = append(refused, table.Refusal{Index: i, ID: d.ID, Why: err})
		}
		records[i] = stamp.Record{ID: d.ID, Text: d.Text, Metadata: d.Metadata, Model: d.Model, Stamp: written.Stamp}
		from[i].From = written.From
	}
	return records, from, j.Refuse(refused...)
}

// Verify drops the drafts that are stored, and has those that lost a race judged again.
func (j *putJob) Verify(ctx context.Context, _ *table.Batch, r table.Result) (again bool, _ error) {
	if r.Err == nil {
		return false, nil
	}
	if skipped := r.Skipped(); len(skipped) > 0 {
		j.drafts = slices.DeleteFunc(slices.Clone(j.drafts), func(d table.Draft) bool { return !skipped[d.RowID] })
		return true, r.Err
	}
	if r.Done > 0 {
		j.drafts = j.drafts[r.Done:]
		return false, r.Err
	}
	// The batch agrees with itself, but its dimension may not be the collection's.
	withVector := slices.IndexFunc(j.drafts, func(d table.Draft) bool { return len(d.Vector) > 0 })
	if errors.Is(r.Err, driver.ErrInvalid) && withVector >= 0 && j.Dimension(ctx) == 0 {
		return false, j.RecordError(withVector, j.drafts[withVector].ID, r.Err)
	}
	return false, r.Err
}

// explain adds to the job's error which of all its drafts have been stored, if any have.
func (j *putJob) explain(all []table.Draft, err error) error {
	stored := len(all) - len(j.drafts)
	if err == nil || stored == 0 {
		return err
	}
	first := slices.IndexFunc(all, func(d table.Draft) bool { return d.RowID == j.drafts[0].RowID })
	cause := fmt.Errorf("the %d records before it were stored, and it and the rest may not be: %w", first, table.AfterChanges(stored, err))
	return j.RecordError(first, all[first].ID, cause)
}
