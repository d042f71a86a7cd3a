package identity

import (
	"context"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
)

// The identity collection also keeps the facts that every process must have in
// memory, and that no agent may write: the cases. They count once they are announced.

// factSchema is that of an identity collection with facts.
var factSchema = driver.Schema{Dimension: 1, Identities: true, Fields: slices.Concat(
	Schema.Fields, []driver.Field{{Name: stamp.KeyKind, Index: true}, {Name: stamp.KeyBody}, {Name: KeyFacts}},
)}

// Facts reads the facts of some kinds, announced or not.
func (d *Directory) Facts(ctx context.Context, kinds ...string) (facts []stamp.Fact, _ error) {
	for rows, err := range d.rows.Pages(ctx, driver.Query{Filter: filter.In(stamp.KeyKind, kinds...)}) {
		if err != nil {
			return nil, named(err)
		}
		facts = d.appendFacts(facts, rows)
	}
	return slices.DeleteFunc(facts, func(f stamp.Fact) bool { return !slices.Contains(kinds, f.Kind) }), nil
}

func (d *Directory) appendFacts(facts []stamp.Fact, rows []driver.Row) []stamp.Fact {
	for _, row := range rows {
		if stamp.IsFact(row) && row.Fields[stamp.KeyKind] != kindRemoved {
			facts = append(facts, stamp.ReadFact(row, d.keys))
		}
	}
	return facts
}

// PutFacts stores facts, signed with the first key.
func (d *Directory) PutFacts(ctx context.Context, facts []stamp.Fact) error {
	if len(facts) == 0 {
		return nil
	}
	rows := make([]driver.Row, len(facts))
	for i, f := range facts {
		rows[i] = f.Row(d.keys.Current())
	}
	if err := d.rows.Prepare(ctx, factSchema); err != nil {
		return named(err)
	}
	return named(d.rows.Put(ctx, rows))
}

// ResealFacts signs facts again with the first key. It brings back none that has been removed.
func (d *Directory) ResealFacts(ctx context.Context, facts []stamp.Fact) error {
	return named(d.rows.Patch(ctx, stamp.Resealed(facts, d.keys.Current())))
}

// RemoveFacts removes facts. Whatever takes their place must have been announced,
// or a process that is loading could miss both.
func (d *Directory) RemoveFacts(ctx context.Context, ids []string) error {
	return named(d.rows.Delete(ctx, ids))
}

// AnnounceFacts makes every process load the facts again, this one at its next call.
func (d *Directory) AnnounceFacts(ctx context.Context) error {
	return d.withTurn(ctx, func() error {
		defer d.cached.Store(nil)
		if err := d.rows.Prepare(ctx, factSchema); err != nil {
			return err
		}
		t, err := d.readToken(ctx)
		if err != nil {
			return err
		}
		// The epoch reaches a reader that does not know the other key's column yet.
		announcement := map[string]any{KeyFacts: newToken(), KeyEpoch: newToken()}
		if t.begun.Token != "" {
			return d.patchToken(ctx, announcement)
		}
		row := TokenRow()
		row.Fields[KeyFacts], row.Fields[KeyCount] = announcement[KeyFacts], t.count
		return d.putToken(ctx, row)
	})
}
