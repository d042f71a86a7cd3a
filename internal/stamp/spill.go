package stamp

import (
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/value"
)

// placed is metadata, parted into what the backend holds and what is spilled as JSON.
type placed struct {
	fields map[string]any
	extra  value.Object
	spill  int64
	items  int // in the lists among fields
}

func (c *Codec) placeAll(metadata map[string]any, declared []string) *placed {
	m := &placed{fields: make(map[string]any, len(metadata)+len(c.fields)+1), extra: value.Object{}}
	crowdedOut := map[string]bool{}
	if most := c.info.MaxKeys; most > 0 && len(metadata) > most {
		for _, key := range inOrder(metadata, declared)[most:] {
			crowdedOut[key] = true
		}
	}
	for key, v := range metadata {
		c.place(m, key, v, crowdedOut[key])
	}
	return m
}

func (c *Codec) place(m *placed, key string, v any, crowdedOut bool) {
	native, exact := c.Fit(key, v)
	if list, isList := native.([]any); isList && c.info.MaxItems > 0 {
		if m.items+len(list) > c.info.MaxItems {
			native, exact = nil, false
		} else {
			m.items += len(list)
		}
		m.spill = max(m.spill, SpillComposites) // such a backend cannot make every test of a list
	}
	switch {
	case crowdedOut, !exact && native == nil && value.IsScalar(v) && c.info.MayFitLater != nil && c.info.MayFitLater(key):
		m.spill, exact = SpillKeys, false
	case exact || native != nil:
		m.fields[key] = native
	case value.IsScalar(v):
		m.spill = max(m.spill, SpillScalars)
	default:
		m.spill = max(m.spill, SpillComposites)
	}
	if !exact {
		m.extra[key] = v
	}
}

// spilled returns the value of KeyExtra.
func (m *placed) spilled() string {
	if len(m.extra) == 0 {
		return ""
	}
	return marshal(m.extra)
}

// needsNoStamp returns an error if a value would be lost from a row with no stamp.
func (m *placed) needsNoStamp() error {
	for _, key := range slices.Sorted(maps.Keys(m.extra)) {
		v := m.extra[key]
		if _, rounded := value.Rounded(v); rounded || m.fields[key] == nil && !value.IsEmpty(v) {
			return fmt.Errorf("the backend holds the value of %.64q only beside a stamp, and the record has none: relabel it first", key)
		}
	}
	return nil
}

// inOrder returns metadata's keys: the declared ones, and then the rest, each sorted.
func inOrder(metadata map[string]any, declared []string) []string {
	if len(metadata) == 0 {
		return nil
	}
	var first, rest []string
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if slices.Contains(declared, key) {
			first = append(first, key)
		} else {
			rest = append(rest, key)
		}
	}
	return append(first, rest...)
}
