package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Version is memgate.Version.
type Version struct {
	ID            string
	Trust         trust.Level
	Version       string
	Digest        string
	Author        string
	Sources       []stamp.Source
	SourceAuthors []string
}

// Change is memgate.Change.
type Change struct {
	Identities    string
	Containment   string
	Before, After *Version
	Row           []byte
}

// versionOf shares nothing with the hit, so that no hook can change what a conversation inherits.
func versionOf(h Hit, home stamp.Home) Version {
	return Version{
		ID: h.ID, Trust: h.Trust, Version: string(home.Version(&h.Stored)), Digest: h.Digest(), Author: h.StampedAuthor(),
		Sources: h.Sources(home.Collection), SourceAuthors: slices.Clone(h.Lineage.Authors),
	}
}

func versionsOf(hits []Hit, home stamp.Home) []Version {
	versions := make([]Version, len(hits))
	for i, h := range hits {
		versions[i] = versionOf(h, home)
	}
	return versions
}

// describe returns a plan's edits as the hooks are told of them.
func (b *Batch) describe(plan Plan) ([]Change, error) {
	version := func(e *stamp.Entry) *Version { return new(versionOf(b.Hit(e), b.Rules.Home)) }
	changes := make([]Change, len(plan.Edits))
	for i, e := range plan.Edits {
		if row, exists := e.after(); exists {
			after := b.DecodeRow(row)
			if plan.Lifts {
				b.Rules.Lift(&after.Stored)
			}
			changes[i].After = version(after)
		}
		old := b.Stored[e.RowID()]
		if old == nil {
			continue
		}
		packed, err := pack(old.Row)
		if err != nil {
			return nil, err
		}
		changes[i].Before, changes[i].Row = version(old), packed
	}
	return changes, nil
}

// sendTiers is the [identity.Sender]. Like Apply, it tells the hooks, and stops a dry run.
func (t *Table) sendTiers(ctx context.Context, swaps []driver.Swap, write func() error) error {
	if dryRunOf(ctx) != nil {
		return nil
	}
	var signers []string
	for _, s := range swaps {
		digest, _ := s.Row.Fields[stamp.KeyDigest].(string)
		signers = t.addSigner(signers, digest)
	}
	if err := t.Settings.CheckTiers(ctx, t.Settings.Known()); err != nil {
		return err
	}
	describe := func() ([]Change, error) { return t.describeTiers(ctx, swaps) }
	return t.callOf(ctx).change(ctx, len(swaps), describe, func() error {
		if err := t.Settings.NoteTiers(ctx, signers); err != nil {
			return err
		}
		return write()
	})
}

func (t *Table) describeTiers(ctx context.Context, swaps []driver.Swap) (changes []Change, _ error) {
	rowIDs := make([]string, len(swaps))
	for i, s := range swaps {
		rowIDs[i] = s.Row.ID
	}
	stored, err := t.Identities.Rows(ctx, rowIDs)
	if err != nil {
		return nil, err
	}
	for _, s := range swaps {
		change := Change{Identities: t.IdentityCollection}
		if !s.Delete {
			change.After = t.tierVersion(s.Row)
		}
		if old, exists := stored[s.Row.ID]; exists {
			change.Before = t.tierVersion(old)
			change.Before.ID = cmp.Or(change.After, change.Before).ID // a forged row may name anyone
			change.Row, err = pack(old)
			if err != nil {
				return nil, err
			}
		}
		if change.Before != nil || change.After != nil {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (t *Table) tierVersion(row driver.Row) *Version {
	author, tier := t.Identities.Read(row)
	return &Version{ID: author, Trust: tier, Digest: identity.Digest(row)}
}

// packedRow is the form of Change.Row, which the ledger stores.
type packedRow struct {
	ID     string       `json:"id"`
	Fields value.Object `json:"fields"`
	Vector []byte       `json:"vector,omitempty"`
	OfText []byte       `json:"of_text,omitempty"`
	OfID   []byte       `json:"of_id,omitempty"`
}

func pack(row driver.Row) ([]byte, error) {
	vector, _ := binary.Append(nil, binary.LittleEndian, row.Vector) // floats always fit
	data, err := json.Marshal(packedRow{row.ID, row.Fields, vector, row.Rest.OfText, row.Rest.OfID})
	if err != nil {
		return nil, Invalid("row %.64q cannot be kept for the hooks, so change it through a store with none: %w", row.ID, err)
	}
	return data, nil
}

// Unpack returns the row that a Change.Row holds.
func Unpack(data []byte) (driver.Row, error) {
	var p packedRow
	err := json.Unmarshal(data, &p)
	row := driver.Row{ID: p.ID, Fields: p.Fields, Rest: driver.Rest{OfText: p.OfText, OfID: p.OfID}}
	if err == nil && len(p.Vector) > 0 {
		row.Vector = make([]float32, len(p.Vector)/4)
		err = binary.Read(bytes.NewReader(p.Vector), binary.LittleEndian, row.Vector)
	}
	return row, err
}
