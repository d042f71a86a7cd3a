package lineage

import (
	"sync"

	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

// Memory is what a conversation has seen. It is safe for concurrent use. Outside
// a conversation it is nil, and then Read and Wrote do nothing, and Recall finds nothing.
type Memory struct {
	mu   sync.Mutex
	seen *recall.Memory
}

// NewMemory returns the memory of a conversation that has seen nothing.
func NewMemory() *Memory { return &Memory{seen: recall.New(uuid.New())} }

// Resume adds a saved state to m and returns it, or returns a new memory if m is nil.
func (m *Memory) Resume(state []byte, collection string, keys stamp.Keyring, rules policy.Rules) (*Memory, error) {
	saved, err := recall.Load(state, collection, keys, rules)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return &Memory{seen: saved}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.Merge(saved)
	return m, nil
}

// Save returns the state that Resume takes.
func (m *Memory) Save(collection string, by stamp.Signer) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen.Save(collection, by)
}

// Read adds a source that the conversation has been given.
func (m *Memory) Read(source policy.Citation) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.Read(source)
}

// Wrote adds records that have been stamped with a recalled lineage.
func (m *Memory) Wrote(rules policy.Rules, recalled *policy.Lineage, records []stamp.Record) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range records {
		m.seen.Wrote(rules, recalled, r)
	}
}

// Recall returns the lineage of the conversation's next write. It calls load, at
// least once, with the records that this cites. It looks further back only if
// the conversation's latest writes have gone or changed.
func (m *Memory) Recall(load func(cited []stamp.Source) (policy.Records, error)) (*policy.Lineage, error) {
	for calls := 1; ; calls *= 8 {
		seen, more := m.recall(calls)
		stored, err := load(seen.Reads())
		if err != nil || !more || recall.AnyUnchanged(seen, stored) {
			return seen, err
		}
	}
}

func (m *Memory) recall(calls int) (_ *policy.Lineage, more bool) {
	if m == nil {
		return policy.NewLineage(), false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen.Recall(calls)
}

// Causes returns the records that hold the conversation down to level.
func (m *Memory) Causes(rules policy.Rules, level trust.Level, stored policy.Records) []stamp.Source {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen.Causes(rules, level, stored)
}
