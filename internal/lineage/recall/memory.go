// Package recall keeps what a conversation has seen, and saves and restores it.
// What that does to a write is for the policy to say.
package recall

import (
	"slices"
	"sync"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

const (
	// maxCauses is the most records that are kept as the cause of the lowest trust.
	maxCauses = 32
	// maxRecent is the most versions that a write reads again, and that are kept once one has cited them.
	maxRecent = 1000
)

// Memory is what a conversation has seen. It is safe for concurrent use. Outside a
// conversation it is nil, and then Read and Wrote do nothing, and Recall finds nothing.
//
// A write cites all that no earlier write has, and that includes those writes. So
// the links lead from each write to all that came before, and the rest can be forgotten.
type Memory struct {
	mu      sync.Mutex
	seen    *policy.Lineage // the levels and the authors, which are never forgotten
	uncited []item          // oldest first
	recent  []item          // the latest that have been cited, oldest first
	own     map[stamp.Version]bool
	added   int            // to uncited, ever
	tidyAt  int            // the length at which uncited loses its repeats
	lowest  trust.Level    // of all that was read, as it ranked then
	causes  []stamp.Source // the first records that were read at that level
}

// An item is a version that the conversation has read or written.
type item struct {
	stamp.Ref
	Own bool `json:"own,omitempty"`
	// Untrusted marks an own write that ranked so. A release does not take that back.
	Untrusted bool `json:"untrusted,omitempty"`
	n         int  // the value of Memory.added with it
}

// New returns the memory of a conversation that has seen nothing.
func New() *Memory {
	return &Memory{seen: policy.NewLineage(), own: map[stamp.Version]bool{}, lowest: trust.System}
}

// Read adds a source that the conversation has been given.
func (m *Memory) Read(c policy.Citation) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.Inherit(c)
	if c.Ref.ID == "" || m.own[c.Ref.Version] {
		m.blame(c.Trust)
		return
	}
	m.blame(c.Trust, c.Ref.Source)
	m.add(item{Ref: c.Ref})
}

func (m *Memory) blame(level trust.Level, sources ...stamp.Source) {
	if !level.AtLeast(m.lowest) {
		m.lowest, m.causes = level, nil
	}
	for _, s := range sources {
		if m.lowest.AtLeast(level) && len(m.causes) < maxCauses && !slices.Contains(m.causes, s) {
			m.causes = append(m.causes, s)
		}
	}
}

func (m *Memory) add(it item) {
	m.added++
	it.n = m.added
	m.uncited = append(m.uncited, it)
	if it.Own {
		m.own[it.Version] = true
	}
	if len(m.uncited) > m.tidyAt {
		m.uncited = latest(m.uncited, len(m.uncited))
		m.tidyAt = 2*len(m.uncited) + maxRecent
	}
}

// latest returns the last n different versions of items, in their order.
func latest(items []item, n int) (kept []item) {
	type version struct {
		at      stamp.Key
		version stamp.Version
	}
	seen := map[version]bool{}
	for _, it := range slices.Backward(items) {
		if v := (version{it.At, it.Version}); !seen[v] && len(kept) < n {
			seen[v] = true
			kept = append(kept, it)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Recalled is a conversation's memory at one moment.
type Recalled struct {
	// Lineage is that of its next write.
	Lineage *policy.Lineage
	// Rereads are the sources to read again. Of its own writes only those that are
	// not cited yet are: whatever has reached an earlier one has reached them too.
	Rereads []stamp.Ref
	upTo    int
}

// Recall returns the memory as it is now.
func (m *Memory) Recall() Recalled {
	r := Recalled{Lineage: policy.NewLineage()}
	if m == nil {
		return r
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.Lineage.Merge(m.seen)
	r.upTo = m.added
	var reads []stamp.Ref
	for _, it := range slices.Backward(latest(m.uncited, len(m.uncited))) {
		if it.Own {
			r.Lineage.Refs = append(r.Lineage.Refs, it.Ref)
		} else {
			reads = append(reads, it.Ref)
		}
	}
	r.Lineage.Refs = append(r.Lineage.Refs, reads...)
	r.Rereads = slices.Clone(r.Lineage.Refs[:min(len(r.Lineage.Refs), maxRecent)])
	for _, it := range slices.Backward(m.recent) {
		r.Lineage.Earlier = append(r.Lineage.Earlier, it.Ref)
		if !it.Own && len(r.Rereads) < maxRecent {
			r.Rereads = append(r.Rereads, it.Ref)
		}
	}
	return r
}

// Wrote adds new versions, whose links to all that was recalled have been stored.
func (m *Memory) Wrote(recalled Recalled, versions []policy.Citation) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	cited := 0
	for cited < len(m.uncited) && m.uncited[cited].n <= recalled.upTo {
		cited++
	}
	m.recent = append(m.recent, m.uncited[:cited]...)
	m.uncited = slices.Clone(m.uncited[cited:])
	if len(m.recent) > 2*maxRecent {
		m.forget()
	}
	for _, c := range versions {
		m.seen.Inherit(c)
		m.add(item{Ref: c.Ref, Own: true, Untrusted: c.Trust == trust.Untrusted})
	}
}

// forget keeps only the latest of what has been cited.
func (m *Memory) forget() {
	m.recent = latest(m.recent, maxRecent)
	clear(m.own)
	for _, it := range slices.Concat(m.recent, m.uncited) {
		if it.Own {
			m.own[it.Version] = true
		}
	}
}

// Causes returns the records that ranked no higher than level when they were read,
// or do now. It names one of the conversation's own notes only if nothing else is known to.
func (m *Memory) Causes(p policy.Rules, level trust.Level, stored policy.Records) (causes []stamp.Source) {
	if level.AtLeast(trust.System) {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if level.AtLeast(m.lowest) {
		causes = slices.Clone(m.causes)
	}
	var note []stamp.Source
	for _, it := range slices.Backward(slices.Concat(m.recent, m.uncited)) {
		switch {
		case len(causes) >= maxRecent || it.Own && note != nil || !it.Untrusted && !level.AtLeast(p.TrustOf(it.Ref, stored)):
		case it.Own:
			note = []stamp.Source{it.Source}
		default:
			causes = append(causes, it.Source)
		}
	}
	if len(causes) == 0 && !level.AtLeast(m.lowest) {
		return note
	}
	return policy.Distinct(causes)
}

// merge adds all that other has seen. What only other has cited is reached through its uncited writes.
func (m *Memory) merge(other *Memory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.Merge(other.seen)
	m.blame(other.lowest, other.causes...)
	m.recent = append(m.recent, other.recent...)
	for _, it := range other.uncited {
		m.add(it)
	}
	m.forget()
}
