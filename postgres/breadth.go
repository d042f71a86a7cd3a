package postgres

import (
	"hash/maphash"
	"sync"
)

const (
	// fewRows is how many rows take as long to measure exactly as the graph takes to pass over the others.
	fewRows = 3000
	// recountEvery is the number of searches for which a filter's count stands.
	recountEvery = 256
	// maxFilters bounds the memory.
	maxFilters = 4096
)

// breadth remembers which filters select so few rows that the graph is no use to them. It goes by
// a count and not by the graph's failures, which a flood can cause. The zero value is ready to use.
type breadth struct {
	mu      sync.Mutex
	filters map[uint64]filterUse
}

type filterUse struct {
	searches int
	narrow   bool
}

var filterSeed = maphash.MakeSeed()

// isNarrow notes a search with a filter. It first counts the filter's rows at its second search, since many filters are used once.
func (b *breadth) isNarrow(filter string, count func(most int) (int, error)) (bool, error) {
	key := maphash.String(filterSeed, filter)
	use := b.update(key, func(use *filterUse) { use.searches++ })
	if use.searches%recountEvery != 2 {
		return use.narrow, nil
	}
	rows, err := count(fewRows)
	if err != nil {
		return false, err
	}
	return b.update(key, func(use *filterUse) { use.narrow = rows < fewRows }).narrow, nil
}

func (b *breadth) update(key uint64, change func(*filterUse)) filterUse {
	b.mu.Lock()
	defer b.mu.Unlock()
	use, known := b.filters[key]
	if b.filters == nil || !known && len(b.filters) == maxFilters {
		b.filters = map[uint64]filterUse{}
	}
	change(&use)
	b.filters[key] = use
	return use
}
