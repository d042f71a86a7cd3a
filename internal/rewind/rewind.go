// Package rewind is how the ledger writes rows as they were. That goes round
// every stamp and protection, so no exported name does it.
package rewind

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Operate runs f as an operator's call on a *memgate.Store. Package memgate sets it.
var Operate func(ctx context.Context, store io.Closer, call string, f func(context.Context, Operator) error) error

// Operator is a store during such a call.
type Operator interface {
	Names() (backend, collection, identities string)
	// Now returns those of keys that exist, as they are.
	Now(ctx context.Context, keys []Key) (map[Key]Current, error)
	// Text returns the text of a packed row.
	Text(row []byte) (string, error)
	// Tainted returns the records that were made from the record id or, if that is
	// empty, those by author or made from that author's work.
	Tainted(ctx context.Context, id, author string) (map[Key]Current, error)
	// Restore takes the steps that the policy allows, in order. For each of the
	// others, left says why. The steps are all for records, or all for tiers.
	Restore(ctx context.Context, steps []Step, dryRun bool) (left []error, err error)
}

// Key names a record, or an author's tier.
type Key struct {
	ID   string
	Tier bool
}

// Current is a record or a tier as it is now.
type Current struct {
	Digest, Text string
	Trust        trust.Level
}

// Step takes back the latest changes to one record or tier.
type Step struct {
	Key
	// After is the digest that those changes left, or empty if they deleted it.
	After string
	// HoldsChanged says that it has been quarantined or released since.
	HoldsChanged bool
	// Row is packed, and is nil to remove it. Before and Trust are what it had then.
	Row    []byte
	Before string
	Trust  trust.Level
}

type packed struct {
	ID     string       `json:"id"`
	Fields value.Object `json:"fields"`
	Vector []byte       `json:"vector,omitempty"`
}

// Pack returns a row as JSON.
func Pack(row driver.Row) ([]byte, error) {
	vector, _ := binary.Append(nil, binary.LittleEndian, row.Vector) // floats always fit
	data, err := json.Marshal(packed{row.ID, row.Fields, vector})
	if err != nil {
		return nil, fmt.Errorf("%w: row %.64q cannot be kept for the hooks, so change it through a store with none: %w", driver.ErrInvalid, row.ID, err)
	}
	return data, nil
}

// Unpack undoes Pack.
func Unpack(data []byte) (driver.Row, error) {
	var p packed
	err := json.Unmarshal(data, &p)
	row := driver.Row{ID: p.ID, Fields: p.Fields}
	if err == nil && len(p.Vector) > 0 {
		row.Vector = make([]float32, len(p.Vector)/4)
		err = binary.Read(bytes.NewReader(p.Vector), binary.LittleEndian, row.Vector)
	}
	return row, err
}
