package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// A batch ends at whichever of these it reaches first.
const (
	BatchRecords = 1000
	batchBytes   = 4 << 20
)

// A batch is the lines that one call of Put stores.
type batch struct {
	lines []line
	bytes int
}

func (b *batch) add(l line) {
	b.lines = append(b.lines, l)
	b.bytes += l.bytes
}

func (b *batch) isFull() bool { return len(b.lines) >= BatchRecords || b.bytes >= batchBytes }

// put stores the batch. An error about one record names its line.
func (b *batch) put(ctx context.Context, s memgate.TrustAwareStore) ([]string, error) {
	records := make([]memgate.Record, len(b.lines))
	for i, l := range b.lines {
		records[i] = l.Record
	}
	ids, err := s.Put(ctx, records...)
	return ids, b.byLine(err)
}

// lowered counts the stored records that rank below the trust that their lines give.
func (b *batch) lowered(ctx context.Context, s memgate.TrustAwareStore) (n int, _ error) {
	claimed := map[string]trust.Level{}
	for _, l := range b.lines {
		if l.claimed != "" {
			claimed[l.ID] = l.claimed
		}
	}
	hits, err := s.Get(ctx, memgate.Selection{}, slices.Collect(maps.Keys(claimed))...)
	for _, h := range hits {
		if !h.Trust.AtLeast(claimed[h.ID]) {
			n++
		}
	}
	return n, err
}

// authored counts the lines that name an author.
func (b *batch) authored() (n int) {
	for _, l := range b.lines {
		if l.Sources[0].Provenance.Author != "" {
			n++
		}
	}
	return n
}

// byLine names the line of the record that err is about, if it is about one.
func (b *batch) byLine(err error) error {
	bad, ok := errors.AsType[*memgate.RecordError](err)
	switch {
	case !ok || bad.Index >= len(b.lines):
		return err
	case errors.Is(err, memgate.ErrProtected): // its message lists every refused id of the batch
		return fmt.Errorf("%v: %w", b.lines[bad.Index].place, err)
	}
	return fmt.Errorf("%v (id %.64q): %w", b.lines[bad.Index].place, bad.ID, bad.Err)
}
