package lineage

import (
	"sync"

	"github.com/memgate/memgate/internal/stamp"
)

// A Journal lists the derived records that a store writes while one of the
// operator's calls runs. Such a write may have read its sources just before the
// call reached them, so the call goes over these last. The zero value is stopped.
type Journal struct {
	mu     sync.Mutex
	rowIDs []string
	noted  map[string]bool // nil while it is stopped
}

// Start begins an empty list.
func (j *Journal) Start() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rowIDs, j.noted = nil, map[string]bool{}
}

// Add notes a record that is about to be written, if it has sources.
func (j *Journal) Add(rowID string, r stamp.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.noted != nil && len(r.Lineage.Sources) > 0 && !j.noted[rowID] {
		j.noted[rowID] = true
		j.rowIDs = append(j.rowIDs, rowID)
	}
}

// Stop returns the rows that have been written since Start.
func (j *Journal) Stop() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	rowIDs := j.rowIDs
	j.rowIDs, j.noted = nil, nil
	return rowIDs
}
