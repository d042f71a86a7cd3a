package table

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// The limits on input.
const (
	MaxTextBytes = 1 << 20
	MaxNameBytes = 1 << 10 // ids, origins and authors
	MaxDimension = 1 << 16
)

// CheckText refuses s if it is longer than limit, or not UTF-8. what names it in the error.
func CheckText(what, s string, limit int) error {
	if len(s) > limit {
		return Invalid("%s has %d bytes, past the limit of %d", what, len(s), limit)
	}
	if !utf8.ValidString(s) {
		return Invalid("%s is invalid UTF-8", what)
	}
	return nil
}

// CheckName is CheckText for a short text that must not be empty.
func CheckName(what, s string) error {
	if s == "" {
		return Invalid("%s is empty", what)
	}
	return CheckText(what, s, MaxNameBytes)
}

// CheckLevel refuses all but the ten levels.
func CheckLevel(what string, l trust.Level) error {
	if !l.Valid() {
		return Invalid("%s is the unknown level %.64q: use one of %v", what, l, trust.Levels())
	}
	return nil
}

// CheckOptionalLevel is CheckLevel for a level that may be empty.
func CheckOptionalLevel(what string, l trust.Level) error {
	if l == "" {
		return nil
	}
	return CheckLevel(what, l)
}

// CheckVector checks v, against the dimension too unless that is 0.
func CheckVector(v []float32, dimension int) error {
	switch {
	case len(v) == 0:
		return Invalid("the vector is empty")
	case len(v) > MaxDimension:
		return Invalid("the vector has dimension %d, past the limit of %d", len(v), MaxDimension)
	case dimension != 0 && len(v) != dimension:
		return Invalid("the vector has dimension %d, not %d", len(v), dimension)
	}
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return Invalid("the vector holds NaN or an infinity")
	}
	// Backends measure in float32. One distance that overflows can fail or
	// reorder every later search.
	if squares > math.MaxFloat32/4 {
		return Invalid("the vector is too long to measure in float32")
	}
	return nil
}

// CheckSource checks a hit that a caller has handed back as a source.
func CheckSource(c policy.Citation) error {
	names := append([]string{c.Ref.ID, c.Ref.Collection, c.Author}, c.Lineage.Authors...)
	for _, s := range c.Lineage.Sources {
		names = append(names, s.Collection, s.ID)
	}
	for _, name := range names {
		if err := CheckText("an id or author", name, MaxNameBytes); err != nil {
			return err
		}
	}
	if c.Ref.ID != "" && !c.Ref.Version.Valid() {
		return Invalid("%.64q is not a version: leave Provenance.Version as it was read", c.Ref.Version)
	}
	return CheckLevel("Trust", c.Trust)
}

func checkExpiry(t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year <= 1970 || year > 9999) {
		return Invalid("Expires is in the year %d: give one from 1971 to 9999, or the zero time for never", year)
	}
	return nil
}

func checkSources(sources []policy.Citation) error {
	if len(sources) > policy.MaxSources {
		return Invalid("it has %d sources, past the limit of %d", len(sources), policy.MaxSources)
	}
	for i, c := range sources {
		if err := CheckSource(c); err != nil {
			return fmt.Errorf("source %d: %w", i, err)
		}
	}
	return nil
}

// CheckMetadata returns a normal copy of metadata, which is never nil.
func (t *Table) CheckMetadata(metadata map[string]any) (map[string]any, error) {
	metadata, err := value.Metadata(metadata)
	if err != nil {
		return nil, Invalid("metadata: %w", err)
	}
	for key := range metadata {
		if err := t.CheckKey(key); err != nil {
			return nil, err
		}
	}
	return metadata, nil
}

// CheckKey refuses a metadata key that the stamp uses.
func (t *Table) CheckKey(key string) error {
	if t.Codec.Reserved(key) {
		return Invalid("the metadata key %.64q is reserved for the stamp: rename it", key)
	}
	return nil
}

// CheckRoom refuses a row that is too large for the backend.
func (t *Table) CheckRoom(row driver.Row) error {
	if t.Info.Check == nil {
		return nil
	}
	return t.Info.Check(row)
}

// RowIDs checks ids, and returns the id of each one's row.
func (t *Table) RowIDs(ids []string) ([]string, error) {
	rowIDs := make([]string, len(ids))
	for i, id := range ids {
		if err := CheckName("an id", id); err != nil {
			return nil, t.RecordError(i, id, err)
		}
		rowIDs[i] = t.Codec.RowID(id)
	}
	return rowIDs, nil
}
