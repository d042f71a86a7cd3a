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
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

// version is that of the saved form, which docs/contributing/format.md specifies.
const version = 1

type envelope struct {
	Version int             `json:"memgate_conversation"`
	State   json.RawMessage `json:"state"`
	Digest  string          `json:"digest"`
}

type state struct {
	Collection string                 `json:"collection"`
	ID         string                 `json:"id"`
	Level      trust.Level            `json:"level"`
	Tiers      map[string]trust.Level `json:"tiers,omitempty"`
	Authors    []string               `json:"authors,omitempty"`
	Read       []ref                  `json:"read,omitempty"`
	Written    []ref                  `json:"written,omitempty"`
	Lowest     trust.Level            `json:"lowest"`
	Causes     []stamp.Source         `json:"causes,omitempty"`
}

type ref struct {
	stamp.Source
	Time int64 `json:"time,omitempty"`
	N    int   `json:"n,omitempty"`
}

func signed(state []byte) []any { return []any{"memgate conversation", string(state)} }

// Save returns m, a memory of the named collection, in its saved form.
func (m *Memory) Save(collection string, by stamp.Signer) []byte {
	m.trim()
	s := state{
		Collection: collection, ID: m.id, Level: m.read.Level, Tiers: m.read.Tiers,
		Authors: slices.Sorted(maps.Keys(m.read.Authors)), Lowest: m.lowest, Causes: m.causes,
	}
	for _, r := range m.read.Refs {
		s.Read = append(s.Read, ref{Source: r.Source, Time: r.Time})
	}
	for _, w := range m.written[max(len(m.written)-policy.MaxSources, 0):] {
		s.Written = append(s.Written, ref{w.Source, w.Time, w.n})
	}
	data, _ := json.Marshal(s) // strings and integers always marshal
	data, _ = json.Marshal(envelope{version, data, by.Sign(signed(data))})
	return data
}

// Load returns a saved memory, as one of the named collection.
func Load(data []byte, collection string, keys stamp.Keyring, rules policy.Rules) (*Memory, error) {
	var e envelope
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, fmt.Errorf("it is not what Save returned: %w", err)
	}
	by, known := keys.Named(e.Digest)
	switch intact := known && by.Verify(e.Digest, signed(e.State)); {
	case e.Version != version:
		return nil, fmt.Errorf("it has version %d, and this memgate reads version %d", e.Version, version)
	case keys.Lacks(e.Digest):
		return nil, errors.New("it is sealed with a key that this store lacks")
	case !rules.Believes(intact, by.Keyed()):
		return nil, errors.New("it was changed after Save, or has no seal: keep it byte for byte")
	}
	var s state
	if err := json.Unmarshal(e.State, &s); err != nil {
		return nil, err
	}
	levels := slices.AppendSeq([]trust.Level{s.Level, s.Lowest}, maps.Values(s.Tiers))
	if s.ID == "" || slices.ContainsFunc(levels, func(l trust.Level) bool { return !l.Valid() }) {
		return nil, errors.New("it has no id, or an unknown level")
	}
	return s.memory(collection), nil
}

func (s state) memory(collection string) *Memory {
	here := func(source stamp.Source) stamp.Source {
		source.Collection = cmp.Or(source.Collection, s.Collection)
		if source.Collection == collection {
			source.Collection = ""
		}
		return source
	}
	m := &Memory{id: s.ID, read: &policy.Lineage{Level: s.Level, Tiers: s.Tiers, Authors: map[string]bool{}}, lowest: s.Lowest}
	if s.Collection != collection { // its notes are then sources like any others
		m.id = uuid.New()
		s.Read = append(s.Read, s.Written...)
		s.Written = nil
	}
	for _, author := range s.Authors {
		m.read.Authors[author] = true
	}
	for _, r := range s.Read {
		m.read.Refs = append(m.read.Refs, policy.Ref{Source: here(r.Source), Time: r.Time})
	}
	for _, w := range s.Written {
		m.note(note{policy.Ref{Source: w.Source, Time: w.Time}, w.N})
	}
	for _, source := range s.Causes {
		m.causes = append(m.causes, here(source))
	}
	return m
}
