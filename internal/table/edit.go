package table

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// An Edit is a change to one row. Where the backend can tell, it is made only
// if the row is still as the batch loaded it.
type Edit struct {
	kind     editKind
	row      driver.Row // whole for a put, and else the id, with any new vector
	patch    driver.Patch
	restated map[string]any // see [stamp.Update]
}

type editKind int

const (
	put editKind = iota
	remove
	purge
	patch
	setVector
)

// Put stores row in place of any other with its id.
func Put(row driver.Row) Edit { return Edit{kind: put, row: row} }

// Delete removes a row.
func Delete(rowID string) Edit { return Edit{kind: remove, row: driver.Row{ID: rowID}} }

// Purge removes a row whatever has become of it, so the batch need not have loaded it.
func Purge(rowID string) Edit { return Edit{kind: purge, row: driver.Row{ID: rowID}} }

// Patch changes some fields of a row, and keeps the rest.
func Patch(p driver.Patch) Edit { return Edit{kind: patch, row: driver.Row{ID: p.ID}, patch: p} }

// Update is a Patch of a row's metadata.
func Update(u stamp.Update) Edit {
	e := Patch(u.Patch)
	e.restated = u.Restated
	return e
}

// SetVector gives a row a new vector, and then applies p, which may be empty. In
// that order, an interrupted call leaves no old vector under a new model's name.
func SetVector(vector []float32, p driver.Patch) Edit {
	return Edit{kind: setVector, row: driver.Row{ID: p.ID, Vector: vector}, patch: p}
}

// RowID returns the id of the row.
func (e Edit) RowID() string { return e.row.ID }

// after returns the row as the edit leaves it, unless it leaves none.
func (e Edit) after() (_ driver.Row, exists bool) {
	switch e.kind {
	case remove, purge:
		return driver.Row{}, false
	case patch, setVector:
		return driver.Row{ID: e.row.ID, Fields: backend.Patched(e.patch, e.patch.Was)}, true
	default:
		return e.row, true
	}
}

func rowIDsOf(edits []Edit) []string {
	rowIDs := make([]string, len(edits))
	for i, e := range edits {
		rowIDs[i] = e.RowID()
	}
	return rowIDs
}

// dimensionOf returns the length of the vectors that edits write, or 0.
func dimensionOf(edits []Edit) int64 {
	for _, e := range edits {
		if len(e.row.Vector) > 0 {
			return int64(len(e.row.Vector))
		}
	}
	return 0
}

// requests is a plan's edits in the forms that a driver takes.
type requests struct {
	purges                 []string
	deletes, puts, vectors []driver.Swap
	patches                []driver.Patch
	vectorPatches          []driver.Patch            // those that follow a new vector
	restated               map[string]map[string]any // by row id
}

func (b *Batch) requestsFor(edits []Edit) (r requests) {
	for _, e := range edits {
		changesFields := len(e.patch.Fields) > 0
		switch e.kind {
		case purge:
			r.purges = append(r.purges, e.row.ID)
		case remove:
			r.deletes = append(r.deletes, b.swapFor(e))
		case put:
			r.puts = append(r.puts, b.swapFor(e))
		case setVector:
			r.vectors = append(r.vectors, b.swapFor(e))
			if changesFields {
				r.vectorPatches = append(r.vectorPatches, e.patch)
			}
		case patch:
			if changesFields {
				r.patches = append(r.patches, e.patch)
			}
			if e.restated != nil {
				if r.restated == nil {
					r.restated = map[string]map[string]any{}
				}
				r.restated[e.row.ID] = e.restated
			}
		}
	}
	return r
}

func (b *Batch) swapFor(e Edit) driver.Swap {
	if old := b.Stored[e.row.ID]; old != nil && e.kind == put {
		e.row.Takeover = policy.IsTakeover(&old.Stored, &b.Codec.Decode(e.row).Stored)
	}
	return driver.Swap{
		Row: e.row, Delete: e.kind == remove, Was: b.fields(e.row.ID),
		CompareKeys: b.Codec.CompareKeys(), Under: b.Codec.Layout.Metadata,
	}
}

// send makes edits, one kind after another, and returns how many are known to have been sent.
func (t *Table) send(ctx context.Context, b *Batch, edits []Edit) (done int, _ error) {
	r := b.requestsFor(edits)
	steps := []func() (int, error){
		func() (int, error) { return 0, t.rows.Delete(ctx, r.purges) },
		func() (int, error) { return t.rows.Swap(ctx, r.deletes) },
		func() (int, error) { return t.rows.Swap(ctx, r.puts) },
		func() (int, error) { return t.rows.PatchVectors(ctx, r.vectors) },
		func() (int, error) {
			_, err := t.rows.PatchIf(ctx, r.vectorPatches)
			return 0, err // they were counted with their vectors
		},
		func() (int, error) { return t.rows.PatchIfOrRestate(ctx, r.patches, r.restated) },
	}
	var skipped []string
	for _, step := range steps {
		n, err := step()
		done += n
		if ids := backend.Skipped(err); len(ids) > 0 {
			skipped = append(skipped, ids...)
		} else if err != nil {
			return done, AfterChanges(done, err)
		}
	}
	done = len(edits) - len(skipped)
	if len(skipped) > 0 {
		t.callOf(ctx).Count(done) // the call counts only a batch that has no error
	}
	return done, backend.Partial(skipped)
}
