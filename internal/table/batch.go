package table

import (
	"context"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// A Batch is all that the policy needs to decide a change.
type Batch struct {
	Snapshot
	// Stored has the rows that the change replaces or cites, as they were loaded.
	Stored Entries
	// Records has the same, under each id by which the change names them, less those that have expired.
	Records policy.Records
	// Caller and seen are set by [Handle.LoadAs].
	Caller policy.Caller
	seen   Recollection
}

// LoadRows returns the batch of the rows with these ids. It has no Records.
func (s Snapshot) LoadRows(ctx context.Context, rowIDs []string) (*Batch, error) {
	stored, err := s.Load(ctx, rowIDs)
	return &Batch{Snapshot: s, Stored: stored}, err
}

// LoadNamed returns the batch of those of named that are in this collection.
func (s Snapshot) LoadNamed(ctx context.Context, named []stamp.Source) (*Batch, error) {
	ids := make([]string, 0, len(named))
	for _, source := range named {
		if source.ID != "" && (source.Collection == "" || s.Rules.Home.FullName(source.Collection) == s.Rules.Home.FullName(s.Name)) {
			ids = append(ids, source.ID)
		}
	}
	return s.LoadIDs(ctx, ids)
}

// LoadIDs returns the batch of the records with these ids.
func (s Snapshot) LoadIDs(ctx context.Context, ids []string) (*Batch, error) {
	rowIDs := make([]string, len(ids))
	for i, id := range ids {
		rowIDs[i] = s.Codec.RowID(id)
	}
	b, err := s.LoadRows(ctx, rowIDs)
	b.Records = make(policy.Records, len(b.Stored))
	for i, id := range ids {
		if e := s.Unexpired(b.Stored[rowIDs[i]]); e != nil {
			b.Records[id] = &e.Stored
		}
	}
	return b, err
}

// LoadAs returns the batch of a caller's change, with fresh tiers. It has the
// named records, and those that the caller's conversation reads again.
func (h Handle) LoadAs(ctx context.Context, caller policy.Caller, named []stamp.Source) (*Batch, error) {
	return h.loadAs(ctx, caller, named, false)
}

func (h Handle) loadAs(ctx context.Context, caller policy.Caller, named []stamp.Source, whole bool) (*Batch, error) {
	seen, err := h.Recollect(ctx, whole)
	if err != nil {
		return nil, err
	}
	snap, err := h.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for _, ref := range seen.recalled.Rereads {
		named = append(named, ref.Source)
	}
	b, err := snap.LoadNamed(ctx, named)
	if err != nil {
		return nil, err
	}
	if err := h.Identities.Confirm(ctx, snap.tiers, slices.Values([]string{caller.Author, caller.View.Through})); err != nil {
		return nil, err
	}
	caller.Seen, b.Rules.Citer = seen.recalled.Lineage, h.View
	b.Rules.Reread(caller.Seen, b.Records)
	b.Caller, b.seen = caller, seen
	return b, nil
}

// Find returns the loaded record with this id, or nil if there is none or it has expired.
func (b *Batch) Find(id string) *stamp.Entry { return b.Unexpired(b.Stored[b.Codec.RowID(id)]) }

// Unexpired returns e, which may be nil, or nil if it has expired.
func (s Snapshot) Unexpired(e *stamp.Entry) *stamp.Entry {
	if e == nil || s.Rules.Expired(&e.Stored) {
		return nil
	}
	return e
}

// fields returns a row as it was loaded, or nil if there was none.
func (b *Batch) fields(rowID string) map[string]any {
	switch e := b.Stored[rowID]; {
	case e == nil:
		return nil
	case e.Row.Fields == nil:
		return map[string]any{}
	default:
		return e.Row.Fields
	}
}
