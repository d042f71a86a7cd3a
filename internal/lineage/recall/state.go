package recall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// version is that of the saved form, which docs/contributing/format.md specifies.
const version = 2

type envelope struct {
	Version int             `json:"memgate_conversation"`
	State   json.RawMessage `json:"state"`
	Digest  string          `json:"digest"`
}

type state struct {
	Level   trust.Level            `json:"level"`
	Tiers   map[string]trust.Level `json:"tiers,omitempty"`
	Authors []string               `json:"authors,omitempty"`
	Uncited []item                 `json:"uncited,omitempty"`
	Recent  []item                 `json:"recent,omitempty"`
	Lowest  trust.Level            `json:"lowest"`
	Causes  []stamp.Source         `json:"causes,omitempty"`

	// Only version 1 has these. Its sources leave out Collection.
	Collection string   `json:"collection,omitempty"`
	Read       []oldRef `json:"read,omitempty"`
	Written    []oldRef `json:"written,omitempty"`
}

type oldRef struct {
	stamp.Source
	Time int64 `json:"time"` // 0 for a row with no stamp
}

func signed(state []byte) []any { return []any{"memgate conversation", string(state)} }

// Save returns m in its saved form.
func (m *Memory) Save(by stamp.Signer) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, _ := json.Marshal(state{ // strings and integers always marshal
		Level: m.seen.Level, Tiers: m.seen.Tiers, Authors: slices.Sorted(maps.Keys(m.seen.Authors)),
		Uncited: latest(m.uncited, len(m.uncited)), Recent: latest(m.recent, maxRecent), Lowest: m.lowest, Causes: m.causes,
	})
	data, _ = json.Marshal(envelope{version, data, by.Sign(signed(data))})
	return data
}

// Resume adds a saved state to m and returns it. If m is nil, it starts from a new memory.
func (m *Memory) Resume(data []byte, keys stamp.Keyring, rules policy.Rules, now int64) (*Memory, error) {
	s, err := load(data, keys, rules)
	if err != nil {
		return nil, err
	}
	s.upgrade(rules.Home, now)
	saved := &Memory{
		seen:    &policy.Lineage{Level: s.Level, Tiers: s.Tiers, Authors: map[string]bool{}},
		uncited: s.Uncited, recent: s.Recent, lowest: s.Lowest, causes: s.Causes,
	}
	for _, author := range s.Authors {
		saved.seen.Authors[author] = true
	}
	if m == nil {
		m = New()
	}
	m.merge(saved)
	return m, nil
}

func load(data []byte, keys stamp.Keyring, rules policy.Rules) (s state, _ error) {
	var e envelope
	if err := json.Unmarshal(data, &e); err != nil {
		return s, fmt.Errorf("it is not what Save returned: %w", err)
	}
	by, known := keys.Named(e.Digest)
	switch intact := known && by.Verify(e.Digest, signed(e.State)); {
	case e.Version < 1 || e.Version > version:
		return s, fmt.Errorf("it has version %d, and this memgate reads versions 1 to %d", e.Version, version)
	case keys.Lacks(e.Digest):
		return s, errors.New("it is sealed with a key that this store lacks")
	case !rules.Believes(intact, by.Keyed()):
		return s, errors.New("it was changed after Save, or has no seal: keep it byte for byte")
	}
	if err := json.Unmarshal(e.State, &s); err != nil {
		return s, err
	}
	levels := slices.AppendSeq([]trust.Level{s.Level, s.Lowest}, maps.Values(s.Tiers))
	if slices.ContainsFunc(levels, func(l trust.Level) bool { return !l.Valid() }) {
		return s, errors.New("it has an unknown level")
	}
	return s, nil
}

// upgrade turns what only version 1 has into versions that the next write cites.
func (s *state) upgrade(home stamp.Home, now int64) {
	for i, old := range slices.Concat(s.Read, s.Written) {
		old.Collection = cmp.Or(old.Collection, s.Collection)
		ref := home.Unknown(old.Source, now)
		if old.Time != 0 {
			ref.Version, ref.Time = stamp.OldVersion(ref.At), old.Time
		}
		s.Uncited = append(s.Uncited, item{Ref: ref, Own: i >= len(s.Read)})
	}
	for i := range s.Causes {
		s.Causes[i].Collection = cmp.Or(s.Causes[i].Collection, s.Collection)
	}
}
