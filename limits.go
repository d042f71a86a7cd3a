package memgate

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

const (
	maxTextBytes = 1 << 20
	maxNameBytes = 1 << 10 // ids, origins and authors
	maxDimension = 1 << 16
	maxLimit     = 1000
	maxScopeKeys = 32
	maxShared    = 1000
)

func checkText(what, s string, limit int) error {
	if len(s) > limit {
		return invalid("%s has %d bytes, past the limit of %d", what, len(s), limit)
	}
	if !utf8.ValidString(s) {
		return invalid("%s is invalid UTF-8", what)
	}
	return nil
}

func checkName(what, s string) error {
	if s == "" {
		return invalid("%s is empty", what)
	}
	return checkText(what, s, maxNameBytes)
}

func checkLevel(what string, l trust.Level) error {
	if !l.Valid() {
		return invalid("%s is the unknown level %.64q: use one of %v", what, l, trust.Levels())
	}
	return nil
}

func checkOptionalLevel(what string, l trust.Level) error {
	if l == "" {
		return nil
	}
	return checkLevel(what, l)
}

// checkVector checks v, against the dimension too unless that is 0.
func checkVector(v []float32, dimension int) error {
	switch {
	case len(v) == 0:
		return invalid("the vector is empty")
	case len(v) > maxDimension:
		return invalid("the vector has dimension %d, past the limit of %d", len(v), maxDimension)
	case dimension != 0 && len(v) != dimension:
		return invalid("the vector has dimension %d, not %d", len(v), dimension)
	}
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return invalid("the vector holds NaN or an infinity")
	}
	// Backends measure in float32. One distance that overflows can fail or
	// reorder every later search.
	if squares > math.MaxFloat32/4 {
		return invalid("the vector is too long to measure in float32")
	}
	return nil
}

// checkRoom refuses a row that is too large for the backend, or that could keep
// a quarantine from being stored: its own, or that of a record made from it.
func (c *collection) checkRoom(row driver.Row, r stamp.Record, declared []string) error {
	check := c.rows.Info.Check
	if check == nil {
		return nil
	}
	if err := check(row); err != nil {
		return err
	}
	r.Label, r.Lineage.HoldCount = string(trust.InternalAuthored), math.MaxInt32 // the longest of each
	r.Quarantine = append(slices.Repeat([]string{r.ID}, stamp.MaxHolds), stamp.MoreHolds)
	if err := check(c.codec.Encode(r, declared...)); err != nil {
		return fmt.Errorf("its id or its sources leave no room for a quarantine, so use a shorter id or fewer sources: %w", err)
	}
	return nil
}

func checkSources(sources []Hit) error {
	if len(sources) > policy.MaxSources {
		return invalid("it has %d sources, past the limit of %d", len(sources), policy.MaxSources)
	}
	for i, h := range sources {
		if err := checkSource(h); err != nil {
			return fmt.Errorf("source %d: %w", i, err)
		}
	}
	return nil
}

func checkSource(h Hit) error {
	p := h.Provenance
	names := append([]string{h.ID, p.Collection, p.Author}, p.SourceAuthors...)
	for _, s := range p.Sources {
		names = append(names, s.Collection, s.ID)
	}
	for _, name := range names {
		if err := checkText("an id or author", name, maxNameBytes); err != nil {
			return err
		}
	}
	return checkLevel("Trust", h.Trust)
}
