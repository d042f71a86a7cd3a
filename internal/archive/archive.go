// Package archive is the format of an export, which docs/contributing/format.md specifies:
// JSON Lines that any backend can take in, each with a digest of its own.
package archive

import (
	"encoding/json"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

const version = 2

// The header is the first line.
type header struct {
	Version    int    `json:"memgate_export"`
	ID         string `json:"id"`
	Collection string `json:"collection"`
	Distance   string `json:"distance,omitempty"` // which no digest covers
}

// A line is any later one. It has one of Tier, Link, Root, Record and End.
type line struct {
	Tier   json.RawMessage `json:"tier,omitempty"`
	Link   json.RawMessage `json:"link,omitempty"`
	Root   json.RawMessage `json:"quarantine,omitempty"`
	Record json.RawMessage `json:"record,omitempty"`
	End    json.RawMessage `json:"end,omitempty"`
	Vector []float32       `json:"vector,omitempty"`
	Digest string          `json:"digest"`
}

// signed returns what a line's digest covers. The header is part of it, so that a
// line cannot be moved from an older export into a newer one.
func (h header) signed(l line) []any {
	values := []any{"memgate export", h.ID, h.Collection, string(l.Tier), string(l.Record), string(l.End)}
	if h.Version == 1 && l.Link == nil && l.Root == nil {
		return values
	}
	return append(values, string(l.Link), string(l.Root))
}

// Tier is an author's tier.
type Tier struct {
	Author string      `json:"author"`
	Level  trust.Level `json:"level"`
}

// Record is a record, and how it ranked where it was exported.
type Record struct {
	stamp.Stored
	At     stamp.Key // the key of its id there; 0 in an export of version 1
	Vector []float32
	Rank   trust.Level
}

type record struct {
	ID         string        `json:"id"`
	At         stamp.Key     `json:"at"`
	Text       string        `json:"text"`
	Metadata   value.Object  `json:"metadata,omitempty"`
	Rank       trust.Level   `json:"rank"`
	State      string        `json:"state"`
	Label      string        `json:"label,omitempty"`
	Origin     string        `json:"origin,omitempty"`
	Author     string        `json:"author,omitempty"`
	Time       int64         `json:"time,omitempty"`
	Endorsed   bool          `json:"endorsed,omitempty"`
	Lineage    stamp.Lineage `json:"lineage,omitzero"`
	Quarantine []string      `json:"quarantine,omitempty"`
	Model      string        `json:"model,omitempty"`
}

var states = []string{stamp.Broken: "broken", stamp.Unknown: "unknown", stamp.Legacy: "legacy", stamp.Labelled: "labelled", stamp.Intact: "intact"}

// The totals are the last line.
type totals struct {
	Tiers   int `json:"tiers"`
	Lineage int `json:"lineage"` // links and quarantines
	Records int `json:"records"`
}
