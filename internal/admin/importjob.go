package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// An importJob stores those of a batch of lines whose ids are free, and that the
// policy allows. Each step drops the lines that it skips, refuses or stores.
type importJob struct {
	*importer
	lines     []importLine
	dimension int
}

func (j *importJob) run(ctx context.Context) error {
	lacksVector := func(l importLine) bool { return len(l.draft.Vector) == 0 }
	if j.Embedder != nil && slices.ContainsFunc(j.lines, lacksVector) {
		if err := j.embed(ctx); err != nil {
			return err
		}
	}
	j.dimension = j.Dimension(ctx)
	j.refuseIf(func(_ int, l importLine) error {
		if err := j.admitVector(l.draft); err != nil || lacksVector(l) {
			return err
		}
		j.dimension = cmp.Or(j.dimension, len(l.draft.Vector))
		return table.CheckVector(l.draft.Vector, j.dimension)
	})
	return j.Apply(ctx, j.rowIDs(), j)
}

// admitVector refuses a record that no search could find beside the others.
func (im *importer) admitVector(d table.Draft) error {
	kind := im.KindOf(d.Vector)
	switch want := cmp.Or(im.Settings.Model(), im.model); {
	case d.Model != "" && want != "" && d.Model != want:
		return backend.Mismatch("its vector is from the model %.64q, and the collection's are from %.64q: import with Reembed", d.Model, want)
	case im.Settings.Refuse(settings.Use{Kind: kind}) != nil:
		return backend.Mismatch("either all of a collection's records have a vector, or none: give an embedder, or import into another collection")
	}
	im.model, im.kinds[kind] = cmp.Or(im.model, d.Model), true
	return nil
}

// noteKind stores how the imported records are found, if they are all alike.
func (im *importer) noteKind(ctx context.Context) error {
	if len(im.kinds) != 1 || im.result.Imported == 0 || table.IsDryRun(ctx) {
		return nil
	}
	return im.Settings.Note(ctx, settings.Use{Kind: slices.Collect(maps.Keys(im.kinds))[0], Model: im.model, HasRows: true})
}

// embed gives the lines vectors, once it has skipped those that need none.
func (j *importJob) embed(ctx context.Context) error {
	stored, err := j.op.Load(ctx, j.rowIDs())
	if err != nil {
		return err
	}
	j.skipTaken(stored)
	drafts := make([]table.Draft, len(j.lines))
	for i, l := range j.lines {
		drafts[i] = l.draft
	}
	if err := j.Embed(ctx, drafts); err != nil {
		return err
	}
	for i, d := range drafts {
		j.lines[i].draft = d
	}
	return nil
}

// Load takes fresh tiers, since an import can take long.
func (j *importJob) Load(ctx context.Context) (*table.Batch, error) {
	if err := j.op.reloadTiers(ctx); err != nil {
		return nil, err
	}
	return j.op.LoadRows(ctx, j.rowIDs())
}

func (j *importJob) Decide(ctx context.Context, b *table.Batch) (plan table.Plan, _ error) {
	j.skipTaken(b.Stored)
	if len(j.lines) == 0 {
		return plan, nil
	}
	flagging, err := j.op.flagging(ctx)
	if err != nil {
		return plan, err
	}
	records := make([]stamp.Record, len(j.lines))
	for i, l := range j.lines {
		l.Record.Model = l.draft.Model
		if change := flagging.Flag(&l.Record.Stored); change.Kind != policy.Leave {
			l.Record.Stamp = change.Stamp
		}
		records[i] = l.Record.Record
	}
	declared, err := b.PrepareFor(ctx, records, j.dimension)
	if err != nil {
		return plan, err
	}
	plan.Use.Model = j.model
	var rows []driver.Row
	j.refuseIf(func(_ int, l importLine) error {
		row, err := j.Codec.Restore(&l.Record.Stored, l.Signer, declared...)
		row.Vector = l.draft.Vector
		if err := cmp.Or(err, j.CheckRoom(row)); err != nil {
			return err
		}
		rows = append(rows, row)
		return nil
	})

	// The policy judges each row as a later read will find it.
	entries, err := b.Decode(ctx, rows)
	if err != nil {
		return plan, err
	}
	j.refuseIf(func(i int, l importLine) error {
		if err := b.Rules.MayImport(&entries[i].Stored, l.Record.Rank); err != nil {
			return err
		}
		plan.Edits = append(plan.Edits, table.Put(rows[i]))
		return nil
	})
	return plan, nil
}

// Verify goes on with the rest if another process has taken one of their ids.
func (j *importJob) Verify(_ context.Context, _ *table.Batch, r table.Result) (again bool, _ error) {
	j.result.Imported += r.Done
	j.op.changed += r.Done
	if skipped := r.Skipped(); len(skipped) > 0 {
		j.lines = slices.DeleteFunc(j.lines, func(l importLine) bool { return !skipped[l.draft.RowID] })
	} else {
		j.lines = j.lines[r.Done:]
	}
	return errors.Is(r.Err, driver.ErrChanged), r.Err
}

// skipTaken drops the lines whose ids are stored, or are on an earlier line.
func (j *importJob) skipTaken(stored table.Entries) {
	seen := map[string]bool{}
	var free []importLine
	for _, l := range j.lines {
		rowID := l.draft.RowID
		if seen[rowID] || j.op.Unexpired(stored[rowID]) != nil {
			j.result.Skipped++
		} else {
			free = append(free, l)
		}
		seen[rowID] = true
	}
	j.lines = free
}

// refuseIf checks each line in order, and drops those that fail.
func (j *importJob) refuseIf(check func(i int, l importLine) error) {
	var kept []importLine
	for i, l := range j.lines {
		if err := check(i, l); err != nil {
			j.refuse(l.Line, err)
		} else {
			kept = append(kept, l)
		}
	}
	j.lines = kept
}

func (j *importJob) rowIDs() []string {
	rowIDs := make([]string, len(j.lines))
	for i, l := range j.lines {
		rowIDs[i] = l.draft.RowID
	}
	return rowIDs
}
